//! Builds the tree of blocks and inlined calls from the places of a function's instructions.

use rustc_hash::FxHashMap;
use zsim_asm::Symbol;
use zsim_asm::debug::{self as dwarf, Declaration, Range};
use zsim_ir::debug::{DebugInfo, InlineSite, Loc, NO_SCOPE, NOT_INLINED, Scope, ScopeInfo, TypeInfo};

use super::source_line;

/// One copy of a scope.
pub type Instance = (InlineSite, Scope);

/// Deeper scopes are merged into their ancestors, so that readers of the tree can recurse.
const MAX_DEPTH: usize = 200;

pub struct Scopes<'a> {
    info: &'a DebugInfo,
    /// The root is the function, and parents come before their children.
    nodes: Vec<Node>,
    by_instance: FxHashMap<Instance, usize>,
}

struct Node {
    instance: Instance,
    parent: usize,
    depth: usize,
    code: Vec<Range>,
    statements: Vec<dwarf::Statement>,
}

impl Node {
    fn new(instance: Instance, parent: usize, depth: usize) -> Node {
        Node { instance, parent, depth, code: Vec::new(), statements: Vec::new() }
    }
}

pub fn declaration(info: &DebugInfo, scope: Scope) -> Option<Declaration> {
    let ScopeInfo::Function { name, loc, ty, external } = info.scopes.get(scope)? else { return None };
    let result = ty.and_then(|ty| match info.types[ty] {
        TypeInfo::Function { result, .. } => result,
        _ => None,
    });
    Some(Declaration { name: name.clone(), source: source_line(*loc), result, external: *external })
}

impl<'a> Scopes<'a> {
    pub fn new(info: &'a DebugInfo, function: Option<Scope>) -> Scopes<'a> {
        let root = Node::new((NOT_INLINED, function.unwrap_or(NO_SCOPE)), 0, 0);
        Scopes { info, nodes: vec![root], by_instance: FxHashMap::default() }
    }

    fn enclosing(&self, (site, scope): Instance) -> Option<Instance> {
        match self.info.scopes.get(scope) {
            Some(&ScopeInfo::Block { parent }) => Some((site, parent)),
            _ => self.info.sites.get(site).map(|call| (call.site, call.scope)),
        }
    }

    fn node(&mut self, mut instance: Instance) -> usize {
        let mut missing = Vec::new();
        let mut parent = loop {
            match (self.by_instance.get(&instance), self.enclosing(instance)) {
                (Some(&node), _) => break node,
                (None, None) => break 0,
                (None, Some(outer)) => missing.push(std::mem::replace(&mut instance, outer)),
            }
        };
        for instance in missing.into_iter().rev() {
            if self.nodes[parent].depth < MAX_DEPTH {
                self.nodes.push(Node::new(instance, parent, self.nodes[parent].depth + 1));
                parent = self.nodes.len() - 1;
            }
            self.by_instance.insert(instance, parent);
        }
        parent
    }

    /// Adds the code between two labels, which follows all that was added before.
    pub fn cover(&mut self, loc: Loc, start: Symbol, end: Symbol) {
        let mut node = self.node((loc.site, loc.scope));
        while node != 0 {
            match self.nodes[node].code.last_mut() {
                Some(last) if last.end == start => last.end = end,
                _ => self.nodes[node].code.push(Range { start, end }),
            }
            node = self.nodes[node].parent;
        }
    }

    pub fn add_statement(&mut self, loc: Loc, statement: dwarf::Statement) {
        let node = self.node((loc.site, loc.scope));
        self.nodes[node].statements.push(statement);
    }

    /// A block that declares nothing is left out, and its contents go to its parent.
    pub fn into_tree(mut self, mut variables: impl FnMut(Instance) -> Vec<dwarf::Variable>) -> dwarf::Scope {
        let mut bodies = Vec::new();
        for node in &mut self.nodes {
            let statements = std::mem::take(&mut node.statements);
            bodies.push(dwarf::Scope { variables: variables(node.instance), statements, blocks: Vec::new() });
        }

        // Children go last first, so each list of blocks is built in reverse.
        for Node { instance: (site, scope), parent, code, .. } in self.nodes.into_iter().skip(1).rev() {
            let mut body = bodies.pop().unwrap_or_default();
            let inlined = declaration(self.info, scope).zip(self.info.sites.get(site).map(|&call| source_line(call)));
            if inlined.is_none() && body.variables.is_empty() {
                bodies[parent].statements.append(&mut body.statements);
                bodies[parent].blocks.append(&mut body.blocks);
            } else {
                body.blocks.reverse();
                bodies[parent].blocks.push(dwarf::Block { code, inlined, body });
            }
        }
        let mut root = bodies.pop().unwrap_or_default();
        root.blocks.reverse();
        root
    }
}
