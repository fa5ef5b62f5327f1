//! The routines that a program's entries lead to, joined by their calls.
//!
//! A call through a pointer leads to a node that stands for a whole class of pointers, and that to each function in
//! the class. So the edges do not number callers times callees.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use zsim_asm::{Executable, LineTable, code_address};
use zsim_diag::{Result, ensure};

use super::assumptions::{Assumptions, Setting, functions_named};
use super::library::Library;
use super::{EntryKind, name_at};
use crate::Flow;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct NodeId(u32);
entity_impl!(NodeId);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Callee {
    /// By its entry.
    Routine(u32),
    Pointers(PointerClass),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum PointerClass {
    /// Every function whose address the program can have.
    Program,
    /// The C library's static functions whose addresses it takes.
    Library,
    /// Constructors and destructors.
    Constructors,
    /// What the user has listed for the routine with this entry.
    ListedFor(u32),
}

#[derive(Clone, Copy)]
pub(super) struct Call {
    pub callee: NodeId,
    /// The bytes that the caller holds meanwhile.
    pub depth: u64,
}

pub(super) struct Node {
    pub callee: Callee,
    pub frame: u64,
    /// Whether that includes its calls of itself, which are then not among the others.
    pub holds_self_calls: bool,
    pub calls: Vec<Call>,
    /// How many calls of it can be in progress at once, if the user has said.
    pub most_calls: Option<u32>,
    pub enables_interrupts: bool,
    pub returns: bool,
    /// Whether it calls through a pointer outside any loop, as a kernel does to start a task.
    pub may_launch: bool,
    /// An instruction that allocates an amount which nobody has bounded.
    pub allocates_at: Option<u32>,
    /// An instruction that calls through a pointer which may lead anywhere.
    pub calls_blindly_at: Option<u32>,
}

pub(super) struct CallGraph {
    pub nodes: PrimaryMap<NodeId, Node>,
    pub entries: Vec<(NodeId, EntryKind)>,
}

struct Builder<'a> {
    executable: &'a Executable,
    flow: Flow,
    library: Library<'a>,
    assumptions: &'a Assumptions,
    recursion: FxHashMap<u32, u32>,
    allocations: FxHashMap<u32, u32>,
    listed_calls: FxHashMap<u32, BTreeSet<u32>>,
    entries: Vec<(u32, EntryKind)>,
    /// What no pointer is taken to call: the entry point, the handlers, and the tasks that the user has named.
    never_called: BTreeSet<u32>,
    ids: FxHashMap<Callee, NodeId>,
    callees: PrimaryMap<NodeId, Callee>,
}

impl CallGraph {
    pub(super) fn new(executable: &Arc<Executable>, lines: &LineTable, assumptions: &Assumptions) -> Result<CallGraph> {
        let by_entry = |settings: &[Setting<u32>]| -> Result<FxHashMap<u32, u32>> {
            let mut values = FxHashMap::default();
            for Setting { function, value } in settings {
                values.extend(functions_named(executable, function)?.into_iter().map(|entry| (entry, *value)));
            }
            Ok(values)
        };
        for Setting { function, value } in &assumptions.recursion {
            ensure!(*value > 0, "the calls of '{function}' that are in progress at once must number at least 1");
        }
        let mut builder = Builder {
            executable,
            flow: Flow::new(Arc::clone(executable)),
            library: Library::new(executable, lines),
            assumptions,
            recursion: by_entry(&assumptions.recursion)?,
            allocations: by_entry(&assumptions.allocations)?,
            listed_calls: listed_calls(executable, &assumptions.calls)?,
            entries: Vec::new(),
            never_called: BTreeSet::new(),
            ids: FxHashMap::default(),
            callees: PrimaryMap::new(),
        };
        builder.find_entries()?;

        let entries = builder.entries.clone().into_iter();
        let entries = entries.map(|(entry, kind)| (builder.id(Callee::Routine(entry)), kind)).collect();
        let mut nodes = PrimaryMap::new();
        while let Some(&callee) = builder.callees.get(nodes.next_key()) {
            nodes.push(builder.node(callee));
        }
        Ok(CallGraph { nodes, entries })
    }

    pub(super) fn callees(&self, caller: NodeId) -> Vec<NodeId> {
        self.nodes[caller].calls.iter().map(|call| call.callee).collect()
    }

    pub(super) fn name(&self, executable: &Executable, node: NodeId) -> String {
        match self.nodes[node].callee {
            Callee::Routine(entry) => name_at(executable, entry),
            Callee::Pointers(_) => "(pointer)".to_owned(),
        }
    }
}

fn listed_calls(executable: &Executable, settings: &[Setting<String>]) -> Result<FxHashMap<u32, BTreeSet<u32>>> {
    let mut listed: FxHashMap<u32, BTreeSet<u32>> = FxHashMap::default();
    for Setting { function, value } in settings {
        for caller in functions_named(executable, function)? {
            let callees = listed.entry(caller).or_default();
            for name in value.split(',').map(str::trim).filter(|name| !name.is_empty()) {
                callees.extend(functions_named(executable, name)?);
            }
        }
    }
    Ok(listed)
}

impl Builder<'_> {
    fn find_entries(&mut self) -> Result<()> {
        let executable = self.executable;
        self.entries.push((executable.entry, EntryKind::Start));
        self.entries.extend(self.flow.handlers().map(|(line, entry)| (entry, EntryKind::Handler { line })));

        let mut tasks = BTreeSet::new();
        for name in &self.assumptions.tasks {
            tasks.extend(functions_named(executable, name)?);
        }
        self.never_called = self.entries.iter().map(|&(entry, _)| entry).chain(tasks.iter().copied()).collect();
        // In a program that switches stacks, an endless function whose address is taken may be a task. It may as well
        // be a hook for fatal errors, so pointers can still call it.
        if self.switches_stacks() {
            for entry in self.targets_of(PointerClass::Program) {
                if !self.library.holds(entry) && self.flow.routine(entry).stack_change.is_none() {
                    tasks.insert(entry);
                }
            }
        }
        self.entries.extend(tasks.into_iter().map(|entry| (entry, EntryKind::Task)));
        Ok(())
    }

    /// Whether the program's own code goes to another stack after it has started.
    fn switches_stacks(&mut self) -> bool {
        let roots = self.entries.iter().map(|&(entry, _)| entry).chain(self.targets_of(PointerClass::Program));
        let roots: Vec<u32> = roots.collect();
        let callees = |entry| self.flow.routine(entry).calls.keys().copied().collect();
        let reached = crate::graph::postorder(roots, &mut Default::default(), callees);
        reached.into_iter().any(|entry| {
            let is_own = entry != self.executable.entry && !self.library.holds(entry);
            is_own && self.flow.routine(entry).switches_at.is_some()
        })
    }

    fn id(&mut self, callee: Callee) -> NodeId {
        *self.ids.entry(callee).or_insert_with(|| self.callees.push(callee))
    }

    fn node(&mut self, callee: Callee) -> Node {
        let mut node = Node {
            callee,
            frame: 0,
            holds_self_calls: false,
            calls: Vec::new(),
            most_calls: None,
            enables_interrupts: false,
            returns: true,
            may_launch: false,
            allocates_at: None,
            calls_blindly_at: None,
        };
        match callee {
            Callee::Routine(entry) => self.describe_routine(entry, &mut node),
            Callee::Pointers(class) => {
                for target in self.targets_of(class) {
                    node.calls.push(Call { callee: self.id(Callee::Routine(target)), depth: 0 });
                }
            }
        }
        node
    }

    fn describe_routine(&mut self, entry: u32, node: &mut Node) {
        let mut routine = self.flow.routine(entry).clone();
        let mut extra = 0;
        if routine.allocates_at.is_some() {
            let stated = self.allocations.get(&entry).map(|&bytes| bytes.into());
            match stated.or_else(|| self.library.allocation(entry, &self.assumptions.argument_lengths)) {
                Some(bytes) => extra = bytes,
                None => node.allocates_at = routine.allocates_at,
            }
        }
        if let Some(times) = self.library.self_calls(entry)
            && let Some(depth) = routine.calls.remove(&entry)
        {
            extra += u64::from(times) * u64::from(depth);
            node.holds_self_calls = true;
        }

        let mut depths: BTreeMap<NodeId, u32> = BTreeMap::new();
        for (&target, &depth) in &routine.calls {
            depths.insert(self.id(Callee::Routine(target)), depth);
        }
        for (&pc, &depth) in &routine.indirect_calls {
            let class = if self.listed_calls.contains_key(&entry) {
                PointerClass::ListedFor(entry)
            } else if self.flow.pointers().is_some() {
                self.library.pointers_called_at(pc)
            } else {
                node.calls_blindly_at = Some(pc);
                continue;
            };
            let greatest = depths.entry(self.id(Callee::Pointers(class))).or_default();
            *greatest = depth.max(*greatest);
        }
        node.calls =
            depths.into_iter().map(|(callee, depth)| Call { callee, depth: u64::from(depth) + extra }).collect();
        node.frame = u64::from(routine.frame) + extra;
        node.most_calls = self.recursion.get(&entry).copied();
        node.enables_interrupts = routine.enables_interrupts;
        node.returns = routine.stack_change.is_some();
        node.may_launch = routine.has_single_indirect_call && !self.library.holds(entry);
    }

    fn targets_of(&self, class: PointerClass) -> BTreeSet<u32> {
        if let PointerClass::ListedFor(entry) = class {
            return self.listed_calls[&entry].clone();
        }
        let array = |name: &str| {
            let bound = |end: &str| self.executable.symbol(&format!("__{name}_array_{end}")).map_or(0, |it| it.address);
            bound("start")..bound("end")
        };
        let arrays = [array("init"), array("fini")];
        let mut targets = BTreeSet::new();
        for pointer in self.flow.pointers().unwrap_or_default() {
            let target = pointer.target;
            let is_in_class = match class {
                PointerClass::Constructors => {
                    pointer.held_at.is_some_and(|at| arrays.iter().any(|it| it.contains(&at)))
                }
                PointerClass::Library => self.library.is_private(target),
                _ if self.library.is_optional_part(target) => false,
                _ => !self.library.is_private(target) && !self.never_called.contains(&target),
            };
            if is_in_class && self.flow.is_callable(target) {
                targets.insert(target);
            }
        }
        targets
    }
}

impl Callee {
    pub(super) fn address(self) -> Option<u32> {
        if let Callee::Routine(entry) = self { Some(code_address(entry)) } else { None }
    }
}
