//! A unit's control-flow graph, with one node for each step.
//!
//! An indirect jump has a case for each parcel in the unit that it has gone to. A call leaves the graph, and its return
//! comes back in through an entry.

use std::cmp::Reverse;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::emit::is_translatable;
use super::layout::program_point;
use super::plan::{Plan, PlannedStep};
use crate::decode::Decoded;
use crate::fast::step::{PartProfile, RegionsUsed, StepId, StepKind, TimedStep};
use crate::fast::timing::{Loops, StateId};
use crate::memory::wait_states;
use crate::tally::Tally;
use crate::{Stall, TransferKind};

const MAX_CASES: usize = 1024;
/// A node gets an entry if more than one in this many of its executions began outside the compiled code.
const OUTSIDE_ODDS: u64 = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct FlowNodeId(u32);
entity_impl!(FlowNodeId);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct EdgeId(u32);
entity_impl!(EdgeId);

#[derive(Clone)]
pub(super) struct FlowNode {
    pub(super) id: StepId,
    /// Its cost includes the wait states of any region of memory that it is assumed to access.
    pub(super) step: TimedStep,
    pub(super) profiles: SmallVec<[PartProfile; 1]>,
    pub(super) state: StateId,
    pub(super) loops: Loops,
    /// The end of a loop has none.
    pub(super) decoded: Option<Decoded>,
    /// Whether any part of it is a store.
    pub(super) stores: bool,
    /// Whether it is compiled.
    pub(super) chosen: bool,
    /// The edge to the next instruction.
    pub(super) next: Option<EdgeId>,
    /// The edge for a transfer that matches no case.
    pub(super) taken: Option<EdgeId>,
    /// The busiest comes first.
    pub(super) cases: Vec<EdgeId>,
    /// The nodes at which a call has returned.
    pub(super) returns_to: SmallVec<[FlowNodeId; 2]>,
    /// The edges that lead here from chosen nodes, and from outside.
    pub(super) incoming: SmallVec<[EdgeId; 2]>,
    pub(super) entry: Option<EdgeId>,
    pub(super) follows_call: bool,
    /// Whether a loop closes here. Every cycle of the graph has such a node.
    pub(super) is_header: bool,
    /// The cost of the path to it through the spanning tree of `edge_profile`.
    pub(super) path_cost: Tally,
    /// In punctual code, the cycles that the budget must cover if it is checked here.
    pub(super) checked_reach: Option<u32>,
}

impl FlowNode {
    /// A node with no edges yet.
    fn new(plan: &Plan, planned: &PlannedStep) -> FlowNode {
        let (mut step, mut profiles, mut stores) = (planned.step, planned.profiles.clone(), false);
        let decoded = if profiles.is_empty() { None } else { Decoded::at(&plan.executable, step.pc) };
        let forms = decoded.iter().flat_map(|decoded| decoded.forms(&plan.executable.machine));
        for (form, profile) in forms.zip(&mut profiles) {
            // Compiled code would roll back each time that an instruction which polls goes to memory.
            let also_uses_memory = !matches!(profile.regions, RegionsUsed::Guess(_));
            if !is_translatable(form) || step.needs_plain_path() || (step.mirror().is_some() && also_uses_memory) {
                step.kind = StepKind::Plain;
            }
            if let Some(mirror) = step.mirror() {
                step.timing.cost[Stall::Memory] += mirror.wait_states as u16;
            } else if let Some(memory) = form.effects.access
                && !profile.guarded
                && let Some(region) = plan.assumed_region(profile, memory.access)
            {
                let assumed = wait_states(region, memory.is_store);
                step.timing.cost[Stall::Memory] += (assumed - profile.wait_states) as u16;
                profile.wait_states = assumed;
            }
            stores |= form.effects.is_store();
        }
        FlowNode {
            id: planned.id,
            step,
            profiles,
            state: planned.state,
            loops: planned.loops.clone(),
            decoded,
            stores,
            chosen: planned.chosen && step.kind != StepKind::Plain,
            next: None,
            taken: None,
            cases: Vec::new(),
            returns_to: SmallVec::new(),
            incoming: SmallVec::new(),
            entry: None,
            follows_call: false,
            is_header: false,
            path_cost: Tally::ZERO,
            checked_reach: None,
        }
    }

    pub(super) fn outgoing(&self) -> impl Iterator<Item = EdgeId> {
        self.next.into_iter().chain(self.taken).chain(self.cases.iter().copied())
    }

    pub(super) fn program_point(&self) -> u64 {
        program_point(self.step.pc, self.state)
    }
}

/// Where an edge that leaves the unit's code goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Destination {
    /// `None` if it is in a register.
    pub(super) pc: Option<u32>,
    pub(super) state: StateId,
    /// Its step, if that is known.
    pub(super) step: StepId,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum EdgeTarget {
    Node(FlowNodeId),
    /// Code that is rarely reached. The compiled code rolls back, and the interpreter goes that way.
    Cold,
    /// Back to the caller: a return, or a step for the plain path.
    Leave(Destination),
    Call(Destination),
    /// Into another unit, whose result is this one's.
    Tail(Destination),
}

#[derive(Clone, Copy)]
pub(super) struct Edge {
    /// `None` for an entry.
    pub(super) from: Option<FlowNodeId>,
    pub(super) to: EdgeTarget,
    pub(super) taken: bool,
    /// How often it has been followed.
    pub(super) weight: u64,
    /// The word that counts it, unless its count follows from the others'.
    pub(super) counter: Option<usize>,
}

pub(super) struct FlowGraph {
    pub(super) nodes: PrimaryMap<FlowNodeId, FlowNode>,
    pub(super) edges: PrimaryMap<EdgeId, Edge>,
    /// The chosen nodes, in reverse postorder.
    pub(super) order: Vec<FlowNodeId>,
    /// The busiest comes first.
    pub(super) entries: Vec<FlowNodeId>,
}

/// A graph that is being given its edges.
struct Builder<'a> {
    plan: &'a Plan,
    graph: FlowGraph,
    nodes_by_parcel: FxHashMap<u32, SmallVec<[FlowNodeId; 2]>>,
}

impl FlowGraph {
    pub(super) fn of(plan: &Plan) -> FlowGraph {
        let nodes = plan.steps.iter().map(|planned| FlowNode::new(plan, planned)).collect();
        let graph = FlowGraph { nodes, edges: PrimaryMap::new(), order: Vec::new(), entries: Vec::new() };
        let mut builder = Builder { plan, graph, nodes_by_parcel: FxHashMap::default() };
        for (id, node) in &builder.graph.nodes {
            builder.nodes_by_parcel.entry(node.step.pc).or_default().push(id);
        }
        for id in builder.graph.nodes.keys() {
            builder.add_outgoing_edges(id);
        }

        let mut graph = builder.graph;
        let mut chosen: Vec<_> = graph.nodes.keys().filter(|&node| graph.nodes[node].chosen).collect();
        chosen.sort_by_key(|&node| graph.nodes[node].step.pc);
        graph.cut_edges_to_unchosen_nodes();
        for &node in &chosen {
            graph.tidy_exits(node);
        }
        graph.find_order(&chosen);
        graph.add_entries(plan, &chosen);
        if plan.most_copies > 0 {
            graph.duplicate_tails(plan.most_copies);
        }
        graph
    }

    pub(super) fn add_edge(&mut self, from: Option<FlowNodeId>, to: EdgeTarget, taken: bool, weight: u64) -> EdgeId {
        self.edges.push(Edge { from, to, taken, weight, counter: None })
    }

    /// Leads each edge to a node that is not compiled out of the code instead, and notes all others as incoming.
    fn cut_edges_to_unchosen_nodes(&mut self) {
        for (id, edge) in &mut self.edges {
            let (Some(from), EdgeTarget::Node(to)) = (edge.from, edge.to) else { continue };
            let FlowNode { id: step_id, step, state, chosen, .. } = self.nodes[to];
            if chosen {
                if self.nodes[from].chosen {
                    self.nodes[to].incoming.push(id);
                }
            } else if (step.kind == StepKind::Plain || step.breakpoint) && !self.nodes[from].cases.contains(&id) {
                // It may well be busy, and a rollback would do the work before it twice.
                edge.to = EdgeTarget::Leave(Destination { pc: Some(step.pc), state, step: step_id });
            } else {
                edge.to = EdgeTarget::Cold;
            }
        }
    }

    /// Drops a node's cold cases, and keeps it from rolling back once it has stored.
    fn tidy_exits(&mut self, id: FlowNodeId) {
        let node = &mut self.nodes[id];
        node.cases.retain(|&edge| matches!(self.edges[edge].to, EdgeTarget::Node(_)));
        if !node.stores {
            return;
        }
        let timing = node.step.timing;
        let exits = [
            (node.next, Some(node.step.next_pc), timing.state_after),
            (node.taken, node.step.direct_target(), timing.state_taken),
        ];
        for (edge, pc, state) in exits {
            if let Some(edge) = edge.filter(|&edge| self.edges[edge].to == EdgeTarget::Cold) {
                self.edges[edge].to = EdgeTarget::Leave(Destination { pc, state, step: StepId::NONE });
            }
        }
    }

    /// Gives an entry to each node at which the engine or another unit is likely to want one.
    fn add_entries(&mut self, plan: &Plan, chosen: &[FlowNodeId]) {
        for &id in chosen {
            let node = &self.nodes[id];
            let from_within: u64 = node.incoming.iter().map(|&edge| self.edges[edge].weight).sum();
            let from_outside = node.step.counts.executed.saturating_sub(from_within);
            let needs_entry = node.id == plan.wanted_entry
                || node.step.pc == plan.parcels.start
                || node.follows_call
                || node.is_header
                || node.incoming.is_empty()
                || from_outside > node.step.counts.executed / OUTSIDE_ODDS;
            if needs_entry {
                let edge = self.add_edge(None, EdgeTarget::Node(id), false, from_outside);
                self.nodes[id].incoming.push(edge);
                self.nodes[id].entry = Some(edge);
                self.entries.push(id);
            }
        }
        // The first entry is the cheapest to reach, and a return does not come through the prologue at all.
        let calls = |node: &FlowNode| node.entry.filter(|_| !node.follows_call).map(|edge| self.edges[edge].weight);
        self.entries.sort_by_key(|&node| Reverse(calls(&self.nodes[node])));
    }

    /// Finds the reverse postorder and the loop headers by a depth-first search, through calls too, from each of
    /// `roots` in turn. An edge to a node that is still open closes a loop.
    pub(super) fn find_order(&mut self, roots: &[FlowNodeId]) {
        #[derive(Clone, Copy, Default, PartialEq)]
        enum Visit {
            #[default]
            New,
            Open,
            Done,
        }
        enum Task {
            Enter(FlowNodeId),
            Leave(FlowNodeId),
        }

        self.order.clear();
        for node in self.nodes.values_mut() {
            node.is_header = false;
        }
        let mut visits: SecondaryMap<FlowNodeId, Visit> = SecondaryMap::with_capacity(self.nodes.len());
        let mut tasks: Vec<Task> = roots.iter().rev().map(|&root| Task::Enter(root)).collect();
        while let Some(task) = tasks.pop() {
            match task {
                Task::Enter(node) if visits[node] == Visit::New => {
                    visits[node] = Visit::Open;
                    tasks.push(Task::Leave(node));
                    for next in self.successors(node) {
                        self.nodes[next].is_header |= visits[next] == Visit::Open;
                        tasks.push(Task::Enter(next));
                    }
                }
                Task::Enter(_) => {}
                Task::Leave(node) => {
                    visits[node] = Visit::Done;
                    self.order.push(node);
                }
            }
        }
        self.order.reverse();
    }

    /// The chosen nodes that can follow a node, directly or after a call.
    fn successors(&self, node: FlowNodeId) -> SmallVec<[FlowNodeId; 4]> {
        let mut successors = SmallVec::new();
        for edge in self.nodes[node].outgoing() {
            if let EdgeTarget::Node(next) = self.edges[edge].to {
                successors.push(next);
            }
        }
        successors.extend(self.nodes[node].returns_to.iter().copied().filter(|&next| self.nodes[next].chosen));
        successors
    }
}

impl Builder<'_> {
    fn nodes_at(&self, pc: u32) -> &[FlowNodeId] {
        self.nodes_by_parcel.get(&pc).map_or(&[], |nodes| nodes)
    }

    /// Where an edge to a known parcel and state leads. `step` is the step there, if that is known.
    fn target_at(&self, pc: u32, state: StateId, step: StepId) -> EdgeTarget {
        let destination = Destination { pc: Some(pc), state, step };
        match self.nodes_at(pc).iter().find(|&&node| self.graph.nodes[node].state == state) {
            Some(&node) => EdgeTarget::Node(node),
            None if self.plan.parcels.contains(&pc) => EdgeTarget::Cold,
            None if step == StepId::NONE => EdgeTarget::Leave(destination),
            None => EdgeTarget::Tail(destination),
        }
    }

    fn add_outgoing_edges(&mut self, node: FlowNodeId) {
        let step = self.graph.nodes[node].step;
        if step.falls_through() {
            let to = self.target_at(step.next_pc, step.timing.state_after, StepId::NONE);
            let edge = self.graph.add_edge(Some(node), to, false, step.counts.executed - step.counts.taken);
            self.graph.nodes[node].next = Some(edge);
        }

        let (kind, pc) = match step.kind {
            StepKind::Transfer(kind, pc) => (kind, pc),
            StepKind::LoopEnd(start) => (TransferKind::Jump, Some(start)),
            StepKind::Straight | StepKind::Plain => return,
        };
        let destination =
            Destination { pc, state: step.timing.state_taken, step: self.plan.steps[node.index()].target };
        let mut weight = step.counts.taken;
        let to = match (kind, pc) {
            (TransferKind::Return | TransferKind::Resume, _) => EdgeTarget::Leave(destination),
            (TransferKind::Jump, Some(pc)) => self.target_at(pc, destination.state, destination.step),
            (TransferKind::Jump, None) => {
                weight = weight.saturating_sub(self.add_cases(node, destination.state));
                // After a rollback the interpreter learns the new case. A tail call has no end of them.
                let cases = self.plan.cases_of(self.graph.nodes[node].id);
                let leaves_unit = cases.iter().any(|case| !self.plan.parcels.contains(&case.pc));
                if leaves_unit { EdgeTarget::Tail(destination) } else { EdgeTarget::Cold }
            }
            (TransferKind::Call, _) => {
                let returns_to = SmallVec::from_slice(self.nodes_at(step.next_pc));
                for &next in &returns_to {
                    self.graph.nodes[next].follows_call = true;
                }
                self.graph.nodes[node].returns_to = returns_to;
                EdgeTarget::Call(destination)
            }
        };
        let edge = self.graph.add_edge(Some(node), to, true, weight);
        self.graph.nodes[node].taken = Some(edge);
    }

    /// Gives an indirect jump an edge to each of its busiest cases, and tells how often it has taken those.
    fn add_cases(&mut self, node: FlowNodeId, state: StateId) -> u64 {
        let mut cases = self.plan.cases_of(self.graph.nodes[node].id).to_vec();
        cases.sort_by_key(|case| Reverse(case.count));
        let mut covered = 0;
        for case in cases.into_iter().take(MAX_CASES) {
            if let to @ EdgeTarget::Node(_) = self.target_at(case.pc, state, StepId::NONE) {
                let edge = self.graph.add_edge(Some(node), to, true, case.count);
                self.graph.nodes[node].cases.push(edge);
                covered += case.count;
            }
        }
        covered
    }
}
