//! A function's tree of blocks and inlined calls, with the variables and the statements in them.

use std::ops::Range;
use std::sync::Arc;

use gimli::AttributeValue;
use zsim_debuginfo::StatementKind;

use super::{DelayedStore, Die, Dwarf, Entry, Expression, Line, number, parcel, reference};
use crate::debug::{DW_AT_ONLY_IN_SEQUENCE, DW_AT_STATEMENT_CONDITION, DW_AT_STATEMENT_KIND};

pub struct Function {
    /// Parents come before their children.
    scopes: Vec<Scope>,
    /// In the order in which they begin. Code has none unless it was optimised and compiled from C with `-g`.
    pub statements: Vec<Statement>,
    pub delayed_stores: Vec<DelayedStore>,
    pub is_optimised: bool,
}

/// One of a function's scopes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScopeId(u32);

/// A function, a block or an inlined call.
pub struct Scope {
    pub die: Die,
    /// The name of the function, unless it is a block.
    pub function: Option<Arc<str>>,
    /// The place of the call, if it is inlined.
    pub call: Option<Line>,
    pub code: Vec<Range<u32>>,
    pub variables: Vec<Variable>,
    parent: Option<ScopeId>,
    children: Vec<ScopeId>,
}

#[derive(Clone)]
pub struct Variable {
    pub name: Arc<str>,
    pub die: Die,
    pub is_parameter: bool,
}

/// See [`crate::debug::Statement`].
#[derive(Clone)]
pub struct Statement {
    pub pc: u32,
    /// Its number among the statements at that parcel.
    pub view: u32,
    pub kind: StatementKind,
    pub line: Line,
    pub scope: ScopeId,
    pub condition: Option<Expression>,
    pub only_in_sequence: bool,
}

impl Scope {
    pub fn holds(&self, pc: u32) -> bool {
        self.code.iter().any(|code| code.contains(&pc))
    }
}

impl Function {
    /// The scope of the function itself.
    pub const ROOT: ScopeId = ScopeId(0);

    pub fn scope(&self, id: ScopeId) -> &Scope {
        &self.scopes[id.0 as usize]
    }

    /// The innermost scope that an instruction belongs to.
    pub fn scope_at(&self, pc: u32) -> ScopeId {
        let mut id = Function::ROOT;
        while let Some(&child) = self.scope(id).children.iter().find(|&&child| self.scope(child).holds(pc)) {
            id = child;
        }
        id
    }

    /// A scope and those around it, innermost first.
    pub fn enclosing(&self, id: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(id), |&id| self.scope(id).parent)
    }

    /// The statements that begin at a parcel.
    pub fn statements_at(&self, pc: u32) -> &[Statement] {
        let start = self.statements.partition_point(|statement| statement.pc < pc);
        let count = self.statements[start..].partition_point(|statement| statement.pc == pc);
        &self.statements[start..start + count]
    }
}

impl Dwarf {
    pub(super) fn read_function(&self, die: Die, is_optimised: bool) -> Option<Function> {
        let mut function =
            Function { scopes: Vec::new(), statements: Vec::new(), delayed_stores: Vec::new(), is_optimised };
        let mut entries = self.units[die.unit].entries.entries_at_offset(die.offset).ok()?;
        let root = entries.next_dfs().ok()??;
        function.scopes.push(self.read_scope(die, root, None));

        // By depth, the scopes that the walk is in.
        let mut open = vec![Function::ROOT];
        while let Ok(Some(entry)) = entries.next_dfs()
            && entry.depth() > 0
        {
            open.truncate(entry.depth() as usize);
            let parent = *open.last()?;
            let die = Die { offset: entry.offset(), ..die };
            match entry.tag() {
                gimli::DW_TAG_lexical_block | gimli::DW_TAG_inlined_subroutine => {
                    let id = ScopeId(function.scopes.len() as u32);
                    function.scopes.push(self.read_scope(die, entry, Some(parent)));
                    function.scopes[parent.0 as usize].children.push(id);
                    open.push(id);
                }
                tag @ (gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter) => match self.name(die.unit, entry) {
                    Some(name) => {
                        let is_parameter = tag == gimli::DW_TAG_formal_parameter;
                        function.scopes[parent.0 as usize].variables.push(Variable { name, die, is_parameter });
                    }
                    None => function.delayed_stores.extend(DelayedStore::read(die, entry)),
                },
                gimli::DW_TAG_label => function.statements.extend(self.read_statement(die, entry, parent)),
                _ => {}
            }
        }
        function.statements.sort_by_key(|statement| (statement.pc, statement.view));
        Some(function)
    }

    /// The name of a function or of an inlined call's callee, and where that is declared.
    pub fn declaration(&self, die: Die) -> Option<(Arc<str>, Line)> {
        let own = self.entry(die)?;
        let origin = reference(die.unit, &own, gimli::DW_AT_abstract_origin).and_then(|origin| self.entry(origin));
        let entry = origin.unwrap_or(own);
        self.name(die.unit, &entry).zip(self.line(die.unit, &entry, [gimli::DW_AT_decl_file, gimli::DW_AT_decl_line]))
    }

    fn read_scope(&self, die: Die, entry: &Entry, parent: Option<ScopeId>) -> Scope {
        let origin = reference(die.unit, entry, gimli::DW_AT_abstract_origin).and_then(|origin| self.entry(origin));
        Scope {
            die,
            function: self.name(die.unit, origin.as_ref().unwrap_or(entry)),
            call: self.line(die.unit, entry, [gimli::DW_AT_call_file, gimli::DW_AT_call_line]),
            code: self.code(die.unit, entry),
            variables: Vec::new(),
            parent,
            children: Vec::new(),
        }
    }

    fn read_statement(&self, die: Die, entry: &Entry, scope: ScopeId) -> Option<Statement> {
        let AttributeValue::Addr(address) = entry.attr_value(gimli::DW_AT_low_pc)? else { return None };
        let condition = match entry.attr_value(DW_AT_STATEMENT_CONDITION) {
            Some(condition) => Some(self.parse(die.unit, condition.exprloc_value()?)?),
            None => None,
        };
        Some(Statement {
            pc: parcel(address)?,
            view: number(entry, gimli::DW_AT_GNU_entry_view)?,
            kind: *StatementKind::ALL.get(number(entry, DW_AT_STATEMENT_KIND)? as usize)?,
            line: self.line(die.unit, entry, [gimli::DW_AT_decl_file, gimli::DW_AT_decl_line])?,
            scope,
            condition,
            only_in_sequence: entry.has_attr(DW_AT_ONLY_IN_SEQUENCE),
        })
    }
}
