//! The worst-case depth of the stack from each of a program's entries. This is its JSON form too.

mod assumptions;
mod call_graph;
mod library;
mod longest_path;
mod text;

use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde::Serialize;
use zsim_asm::{Executable, LineTable, code_address};
use zsim_diag::{Result, ensure};

pub use assumptions::{Assumptions, Setting};

use crate::graph::postorder;
use call_graph::{CallGraph, Callee, NodeId};
use longest_path::{Link, LongestPaths};

const FORMAT: u32 = 1;

#[derive(Clone, Debug, Serialize)]
pub struct Depths {
    pub format: u32,
    pub program: String,
    pub machine: String,
    /// The size of the linker's stack, if the program uses it.
    pub stack_bytes: Option<u32>,
    /// The entry point, then the handlers, then the tasks.
    pub entries: Vec<Entry>,
    pub pointer_calls: Vec<PointerCalls>,
    pub unbounded: Vec<Unbounded>,
    /// All that the entries can reach.
    pub functions: Vec<Function>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum EntryKind {
    Start,
    Handler { line: u32 },
    Task,
}

#[derive(Clone, Debug, Serialize)]
pub struct Entry {
    pub name: String,
    #[serde(flatten)]
    pub kind: EntryKind,
    /// Its own deepest path, without whatever is unbounded.
    pub bytes: u64,
    /// Indices into [`Depths::unbounded`]: why that is no bound, if it is not.
    pub unbounded: Vec<usize>,
    /// Whether it is a handler that can be interrupted.
    pub nests: bool,
    /// What its stack needs: `bytes`, and for any but a handler what the handlers add. `None` if that has no bound.
    pub total: Option<u64>,
    pub path: Vec<PathStep>,
}

#[derive(Clone, Debug, Serialize)]
pub struct PathStep {
    pub function: String,
    pub bytes: u64,
    pub is_through_pointer: bool,
    /// Whether it stands for the rounds of a recursion.
    pub is_recursion: bool,
}

/// Functions that call through pointers, and all that they are taken to reach.
#[derive(Clone, Debug, Serialize)]
pub struct PointerCalls {
    pub callers: Vec<String>,
    pub targets: Vec<String>,
}

/// A reason why a depth has no bound.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "cause", rename_all = "snake_case")]
pub enum Unbounded {
    /// Each calls the next, and the last the first.
    Recursion {
        cycle: Vec<PathStep>,
    },
    Allocation {
        function: String,
        place: String,
    },
    /// A handler enables interrupts, so its own line can interrupt it.
    Nesting {
        function: String,
    },
    /// The executable does not list the addresses that it takes.
    UnknownPointer {
        function: String,
        place: String,
    },
}

#[derive(Clone, Debug, Serialize)]
pub struct Function {
    pub name: String,
    pub address: u32,
    pub frame: u64,
    /// The addresses of those that it calls or tail-calls by name.
    pub callees: Vec<u32>,
}

impl Depths {
    /// It fails if the assumptions name a function that is not there.
    pub fn of(executable: &Arc<Executable>, program: &str, assumptions: &Assumptions) -> Result<Depths> {
        // Stripping may leave a few symbols of code, but not the entry point's.
        let has_symbols =
            executable.symbols.iter().any(|it| it.is_code && it.address == code_address(executable.entry));
        ensure!(has_symbols, "{program} has been stripped of its symbols");
        let lines = executable.lines();
        let graph = CallGraph::new(executable, &lines, assumptions)?;
        let reporter = Reporter { executable, lines: &lines, graph: &graph, paths: LongestPaths::new(&graph) };
        let causes = reporter.causes();
        let mut entries: Vec<Entry> =
            graph.entries.iter().map(|&(node, kind)| reporter.entry(node, kind, &causes)).collect();
        add_handlers(&mut entries, &graph);

        let bound = |name: &str| executable.symbol(name).map(|symbol| symbol.address);
        Ok(Depths {
            format: FORMAT,
            program: program.to_owned(),
            machine: executable.machine.name.clone(),
            stack_bytes: bound("__stack_top").zip(bound("__stack_limit")).map(|(top, limit)| top.wrapping_sub(limit)),
            entries,
            pointer_calls: reporter.pointer_calls(),
            unbounded: causes.into_iter().map(|(_, cause)| cause).collect(),
            functions: reporter.functions(),
        })
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("all keys are text") + "\n"
    }
}

/// A handler runs on the stack that it finds. Those that nest can all be in progress at once, each as often as the user
/// allows, and the deepest of the others on top of them.
fn add_handlers(entries: &mut [Entry], graph: &CallGraph) {
    let handlers = || entries.iter().filter(|entry| matches!(entry.kind, EntryKind::Handler { .. }));
    let mut all = handlers().filter(|handler| !handler.nests).map(|handler| handler.bytes).max().unwrap_or(0);
    for (handler, &(node, _)) in entries.iter().zip(&graph.entries).filter(|(entry, _)| entry.nests) {
        all = all.saturating_add(handler.bytes.saturating_mul(graph.nodes[node].most_calls.unwrap_or(1).into()));
    }
    let are_bounded = handlers().all(|handler| handler.unbounded.is_empty());
    for entry in entries.iter_mut().filter(|entry| !matches!(entry.kind, EntryKind::Handler { .. })) {
        entry.total = entry.total.filter(|_| are_bounded).map(|own| own.saturating_add(all));
    }
}

/// Such as `filter`, or `filter+12` within it.
fn name_at(executable: &Executable, pc: u32) -> String {
    let address = code_address(pc);
    let Some(symbol) = executable.function_at(pc) else { return format!("{address:#x}") };
    if symbol.address == address {
        symbol.name.clone()
    } else {
        format!("{}+{}", symbol.name, address - symbol.address)
    }
}

/// Puts names to what has been found.
struct Reporter<'a> {
    executable: &'a Executable,
    lines: &'a LineTable,
    graph: &'a CallGraph,
    paths: LongestPaths<'a>,
}

impl Reporter<'_> {
    fn name(&self, node: NodeId) -> String {
        self.graph.name(self.executable, node)
    }

    fn is_pointer(&self, node: NodeId) -> bool {
        matches!(self.graph.nodes[node].callee, Callee::Pointers(_))
    }

    fn causes(&self) -> Vec<(NodeId, Unbounded)> {
        let place =
            |pc: u32| self.lines.line_at(pc).map_or(format!("{:#x}", code_address(pc)), |line| line.to_string());
        let mut causes = Vec::new();
        for &head in &self.paths.unbounded {
            let mut cycle = self.paths.cycle_through(head);
            // A step says whether a pointer leads to it, so a pointer goes first.
            if cycle.last().is_some_and(|&last| self.is_pointer(last)) {
                cycle.rotate_right(1);
            }
            let links = cycle.into_iter().map(|node| Link::Frame { node, bytes: self.graph.nodes[node].frame });
            causes.push((head, Unbounded::Recursion { cycle: self.steps(links) }));
        }
        for (id, node) in &self.graph.nodes {
            if let Some(pc) = node.allocates_at {
                causes.push((id, Unbounded::Allocation { function: self.name(id), place: place(pc) }));
            }
            if let Some(pc) = node.calls_blindly_at {
                causes.push((id, Unbounded::UnknownPointer { function: self.name(id), place: place(pc) }));
            }
        }
        for &(node, kind) in &self.graph.entries {
            let is_new =
                !causes.iter().any(|(other, cause)| *other == node && matches!(cause, Unbounded::Nesting { .. }));
            if is_new
                && self.nests(node, kind)
                && self.graph.nodes[node].most_calls.is_none()
                && self.paths.bytes(node) > 0
            {
                causes.push((node, Unbounded::Nesting { function: self.name(node) }));
            }
        }
        causes
    }

    fn reached_from(&self, node: NodeId) -> FxHashSet<NodeId> {
        let mut reached = FxHashSet::default();
        postorder([node], &mut reached, |caller| self.graph.callees(caller));
        reached
    }

    /// Whether an entry is a handler that may enable interrupts.
    fn nests(&self, node: NodeId, kind: EntryKind) -> bool {
        matches!(kind, EntryKind::Handler { .. })
            && self.reached_from(node).into_iter().any(|node| self.graph.nodes[node].enables_interrupts)
    }

    fn entry(&self, node: NodeId, kind: EntryKind, causes: &[(NodeId, Unbounded)]) -> Entry {
        let reached = self.reached_from(node);
        let unbounded: Vec<usize> = (0..causes.len()).filter(|&index| reached.contains(&causes[index].0)).collect();
        let mut links = if kind == EntryKind::Task { self.deepest_launch(node) } else { Vec::new() };
        let bytes = links.iter().map(Link::bytes).fold(self.paths.bytes(node), u64::saturating_add);
        links.extend(self.paths.chain_from(node));
        Entry {
            name: self.name(node),
            kind,
            bytes,
            total: unbounded.is_empty().then_some(bytes),
            unbounded,
            nests: self.nests(node, kind),
            path: self.steps(links),
        }
    }

    /// The frames that may lie below a task's own. A kernel can start its tasks in a function that never returns, and
    /// so looks like a task itself, and that calls each one through a pointer.
    fn deepest_launch(&self, task: NodeId) -> Vec<Link> {
        let others = self.graph.entries.iter().filter(|&&(node, kind)| kind == EntryKind::Task && node != task);
        let mut pending: Vec<(NodeId, Vec<Link>)> = others.map(|&(node, _)| (node, Vec::new())).collect();
        let (mut seen, mut launches) = (FxHashSet::default(), Vec::new());
        while let Some((node, links)) = pending.pop() {
            let caller = &self.graph.nodes[node];
            if caller.returns || !seen.insert(node) {
                continue;
            }
            for call in &caller.calls {
                let mut links = [&links[..], &[Link::Frame { node, bytes: call.depth }]].concat();
                if !self.is_pointer(call.callee) {
                    pending.push((call.callee, links));
                } else if caller.may_launch {
                    links.push(Link::Frame { node: call.callee, bytes: 0 });
                    launches.push(links);
                }
            }
        }
        launches.into_iter().max_by_key(|links| links.iter().map(Link::bytes).sum::<u64>()).unwrap_or_default()
    }

    fn steps(&self, links: impl IntoIterator<Item = Link>) -> Vec<PathStep> {
        let mut steps = Vec::new();
        let mut is_through_pointer = false;
        for link in links {
            let (node, bytes, is_recursion) = match link {
                Link::Frame { node, .. } if self.is_pointer(node) => {
                    is_through_pointer = true;
                    continue;
                }
                Link::Frame { node, bytes } => (node, bytes, false),
                Link::Rounds { head, bytes } => (head, bytes, true),
            };
            let is_through_pointer = std::mem::take(&mut is_through_pointer);
            steps.push(PathStep { function: self.name(node), bytes, is_through_pointer, is_recursion });
        }
        steps
    }

    fn pointer_calls(&self) -> Vec<PointerCalls> {
        let names = |nodes: Vec<NodeId>| {
            let mut names: Vec<String> = nodes.into_iter().map(|node| self.name(node)).collect();
            names.sort();
            names
        };
        let classes = self.graph.nodes.keys().filter(|&node| self.is_pointer(node));
        let described = classes.map(|class| {
            let callers = self.graph.nodes.keys().filter(|&caller| self.graph.callees(caller).contains(&class));
            PointerCalls { callers: names(callers.collect()), targets: names(self.graph.callees(class)) }
        });
        described.collect()
    }

    fn functions(&self) -> Vec<Function> {
        let mut functions = Vec::new();
        for (id, node) in &self.graph.nodes {
            let Some(address) = node.callee.address() else { continue };
            let callees = node.calls.iter().filter_map(|call| self.graph.nodes[call.callee].callee.address());
            let callees = callees.chain(node.holds_self_calls.then_some(address));
            functions.push(Function { name: self.name(id), address, frame: node.frame, callees: callees.collect() });
        }
        functions.sort_by_key(|function| function.address);
        functions
    }
}
