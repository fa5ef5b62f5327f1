//! A region's control-flow graph, with one node for each step.
//!
//! An indirect jump has a case for each place in the unit that it has gone to. A call leaves the graph, and its return
//! comes back in through an entry.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::emit::is_translatable;
use super::layout::place;
use super::plan::Plan;
use crate::decode::Decoded;
use crate::fast::graph::{Flow, NO_STEP, Step, StepId};
use crate::fast::timing::StateId;
use crate::tally::Tally;
use crate::{Stall, TransferKind};

const MAX_CASES: usize = 1024;

pub(super) type NodeId = usize;
pub(super) type EdgeId = usize;

#[derive(Clone)]
pub(super) struct Node {
    pub(super) id: StepId,
    /// Its cost includes the wait states of any region that it is assumed to access.
    pub(super) step: Step,
    pub(super) state: StateId,
    pub(super) decoded: Option<Decoded>,
    pub(super) chosen: bool,
    /// The edge to the next instruction.
    pub(super) next: Option<EdgeId>,
    /// The edge for a transfer that matches no case.
    pub(super) taken: Option<EdgeId>,
    /// The busiest comes first.
    pub(super) cases: Vec<EdgeId>,
    /// The nodes at which a call has returned.
    pub(super) returns_to: SmallVec<[NodeId; 2]>,
    /// The edges that lead here from chosen nodes, and from outside.
    pub(super) incoming: SmallVec<[EdgeId; 2]>,
    pub(super) entry: Option<EdgeId>,
    pub(super) follows_call: bool,
    /// Whether a loop closes here. Every cycle of the graph has such a node.
    pub(super) is_header: bool,
    /// What has run, on the way here, and has yet to be taken from the fuel.
    pub(super) debt: Tally,
}

impl Node {
    fn new(id: StepId, step: Step, state: StateId, decoded: Option<Decoded>, chosen: bool) -> Node {
        Node {
            id,
            step,
            state,
            decoded,
            chosen,
            next: None,
            taken: None,
            cases: Vec::new(),
            returns_to: SmallVec::new(),
            incoming: SmallVec::new(),
            entry: None,
            follows_call: false,
            is_header: false,
            debt: Tally::ZERO,
        }
    }

    pub(super) fn outgoing(&self) -> impl Iterator<Item = EdgeId> {
        self.next.into_iter().chain(self.taken).chain(self.cases.iter().copied())
    }

    pub(super) fn place(&self) -> u64 {
        place(self.step.pc, self.state)
    }
}

/// Where an edge that leaves the region goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Destination {
    /// `None` if it is in a register.
    pub(super) pc: Option<u32>,
    pub(super) state: StateId,
    /// Its step, if that is known.
    pub(super) step: StepId,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Target {
    Node(NodeId),
    /// Code that is rarely reached. The region rolls back, and the interpreter goes that way.
    Cold,
    /// Back to the caller: a return, or a step for the plain path.
    Leave(Destination),
    Call(Destination),
    /// Into another unit, whose result is this region's.
    Tail(Destination),
}

#[derive(Clone, Copy)]
pub(super) struct Edge {
    /// `None` for an entry.
    pub(super) from: Option<NodeId>,
    pub(super) to: Target,
    pub(super) taken: bool,
    /// How often it has been followed.
    pub(super) weight: u64,
    /// The word that counts it, unless its count follows from the others'.
    pub(super) counter: Option<usize>,
}

pub(super) struct FlowGraph {
    pub(super) nodes: Vec<Node>,
    pub(super) edges: Vec<Edge>,
    /// The chosen nodes, in reverse postorder.
    pub(super) order: Vec<NodeId>,
    /// The busiest comes first.
    pub(super) entries: Vec<NodeId>,
}

impl FlowGraph {
    pub(super) fn of(plan: &Plan) -> FlowGraph {
        let machine = &plan.executable.machine;
        let nodes = plan.steps.iter().map(|planned| {
            let decoded = Decoded::at(&plan.executable, planned.step.pc);
            let mut step = planned.step;
            if !decoded.as_ref().is_some_and(|decoded| is_translatable(decoded.form(machine))) {
                step.flow = Flow::Plain;
            }
            if let Some(access) = decoded.as_ref().and_then(|decoded| decoded.form(machine).effects.access)
                && let Some(region) = plan.assumed_region(&step, access.access).filter(|_| !step.guarded)
            {
                step.timing.cost.set(Stall::Memory, region.wait_states);
            }
            Node::new(planned.id, step, planned.state, decoded, planned.chosen && step.flow != Flow::Plain)
        });
        let mut graph = FlowGraph { nodes: nodes.collect(), edges: Vec::new(), order: Vec::new(), entries: Vec::new() };
        let mut at: FxHashMap<u32, SmallVec<[NodeId; 2]>> = FxHashMap::default();
        graph.nodes.iter().enumerate().for_each(|(index, node)| at.entry(node.step.pc).or_default().push(index));
        (0..graph.nodes.len()).for_each(|node| graph.connect(plan, &at, node));
        graph.restrict(plan);
        if plan.most_copies > 0 {
            graph.grow_traces(plan.most_copies);
        }
        graph
    }

    pub(super) fn add_edge(&mut self, from: Option<NodeId>, to: Target, taken: bool, weight: u64) -> EdgeId {
        self.edges.push(Edge { from, to, taken, weight, counter: None });
        self.edges.len() - 1
    }

    fn connect(&mut self, plan: &Plan, at: &FxHashMap<u32, SmallVec<[NodeId; 2]>>, node: NodeId) {
        let step = self.nodes[node].step;
        let nodes_at = |pc: u32| at.get(&pc).into_iter().flatten().copied();
        let direct = |graph: &FlowGraph, pc: u32, state: StateId, step: StepId| match nodes_at(pc)
            .find(|&node| graph.nodes[node].state == state)
        {
            Some(node) => Target::Node(node),
            None if plan.parcels.contains(&pc) => Target::Cold,
            None if step == NO_STEP => Target::Leave(Destination { pc: Some(pc), state, step }),
            None => Target::Tail(Destination { pc: Some(pc), state, step }),
        };
        if step.falls_through() {
            let to = direct(self, step.next_pc, step.timing.state_after, NO_STEP);
            self.nodes[node].next =
                Some(self.add_edge(Some(node), to, false, step.counts.executed - step.counts.taken));
        }
        let Flow::Transfer(kind, pc) = step.flow else { return };
        let destination = Destination { pc, state: step.timing.state_taken, step: plan.steps[node].target };
        let mut weight = step.counts.taken;
        let to = match (kind, pc) {
            (TransferKind::Return, _) => Target::Leave(destination),
            (TransferKind::Jump, Some(pc)) => direct(self, pc, destination.state, destination.step),
            (TransferKind::Jump, None) => {
                let id = self.nodes[node].id;
                let first = plan.cases.partition_point(|&((jump, _), _)| jump < id);
                let mut cases: Vec<_> = plan.cases[first..].iter().take_while(|((jump, _), _)| *jump == id).collect();
                cases.sort_by_key(|&&(_, count)| std::cmp::Reverse(count));
                for &&((_, pc), count) in cases.iter().take(MAX_CASES) {
                    if let to @ Target::Node(_) = direct(self, pc, destination.state, NO_STEP) {
                        let edge = self.add_edge(Some(node), to, true, count);
                        self.nodes[node].cases.push(edge);
                        weight = weight.saturating_sub(count);
                    }
                }
                // After a rollback the interpreter learns the new case. A tail call has no end of them.
                let leaves = cases.iter().any(|((_, pc), _)| !plan.parcels.contains(pc));
                if leaves { Target::Tail(destination) } else { Target::Cold }
            }
            (TransferKind::Call, _) => {
                self.nodes[node].returns_to = nodes_at(step.next_pc).collect();
                nodes_at(step.next_pc).for_each(|next| self.nodes[next].follows_call = true);
                Target::Call(destination)
            }
        };
        self.nodes[node].taken = Some(self.add_edge(Some(node), to, true, weight));
    }

    /// Cuts the graph down to its chosen nodes, and gives it entries and an order.
    fn restrict(&mut self, plan: &Plan) {
        for id in 0..self.edges.len() {
            let Edge { from: Some(from), to: Target::Node(to), .. } = self.edges[id] else { continue };
            let Node { id: step_id, step, state, chosen, .. } = self.nodes[to];
            if !chosen && (step.flow == Flow::Plain || step.breakpoint) && !self.nodes[from].cases.contains(&id) {
                self.edges[id].to = Target::Leave(Destination { pc: Some(step.pc), state, step: step_id });
            } else if !chosen {
                self.edges[id].to = Target::Cold;
            } else if self.nodes[from].chosen {
                self.nodes[to].incoming.push(id);
            }
        }
        let mut chosen: Vec<NodeId> = (0..self.nodes.len()).filter(|&node| self.nodes[node].chosen).collect();
        chosen.sort_by_key(|&node| self.nodes[node].step.pc);
        for &node in &chosen {
            self.nodes[node].cases.retain(|&edge| matches!(self.edges[edge].to, Target::Node(_)));
            // There may be no rolling back over a store.
            let Node { step, next, ref decoded, .. } = self.nodes[node];
            let stores =
                decoded.as_ref().is_some_and(|decoded| decoded.form(&plan.executable.machine).effects.is_store());
            if let Some(edge) = next.filter(|&edge| stores && self.edges[edge].to == Target::Cold) {
                self.edges[edge].to = Target::Leave(Destination {
                    pc: Some(step.next_pc),
                    state: step.timing.state_after,
                    step: NO_STEP,
                });
            }
        }
        self.find_order(&chosen);
        for node in chosen {
            let Node { id, step, follows_call, is_header, ref incoming, .. } = self.nodes[node];
            let from_within: u64 = incoming.iter().map(|&edge| self.edges[edge].weight).sum();
            let from_outside = step.counts.executed.saturating_sub(from_within);
            let is_wanted = id == plan.wanted_entry || step.pc == plan.parcels.start;
            if is_wanted || follows_call || is_header || incoming.is_empty() || from_outside > step.counts.executed / 8
            {
                let edge = self.add_edge(None, Target::Node(node), false, from_outside);
                self.nodes[node].incoming.push(edge);
                self.nodes[node].entry = Some(edge);
                self.entries.push(node);
            }
        }
        let calls = |node: &Node| node.entry.filter(|_| !node.follows_call).map(|edge| self.edges[edge].weight);
        self.entries.sort_by_key(|&node| std::cmp::Reverse(calls(&self.nodes[node])));
    }

    /// Searches depth first, through calls too, from each of `roots` in turn. An edge to an open node closes a loop.
    pub(super) fn find_order(&mut self, roots: &[NodeId]) {
        #[derive(Clone, Copy, PartialEq)]
        enum Visit {
            New,
            Open,
            Done,
        }
        self.order.clear();
        self.nodes.iter_mut().for_each(|node| node.is_header = false);
        let mut visits = vec![Visit::New; self.nodes.len()];
        let mut stack: Vec<(NodeId, bool)> = roots.iter().rev().map(|&root| (root, false)).collect();
        while let Some((node, finished)) = stack.pop() {
            if finished {
                visits[node] = Visit::Done;
                self.order.push(node);
            } else if visits[node] == Visit::New {
                visits[node] = Visit::Open;
                stack.push((node, true));
                let returns = self.nodes[node].returns_to.iter().copied().filter(|&next| self.nodes[next].chosen);
                for next in self.successors(node).chain(returns).collect::<SmallVec<[NodeId; 4]>>() {
                    self.nodes[next].is_header |= visits[next] == Visit::Open;
                    stack.push((next, false));
                }
            }
        }
        self.order.reverse();
    }

    fn successors(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        self.nodes[node].outgoing().filter_map(|edge| match self.edges[edge].to {
            Target::Node(next) => Some(next),
            _ => None,
        })
    }
}
