//! A region's control-flow graph, with one node for each step.
//!
//! All indirect jumps in one timing state lead to a switch node, whose cases are the steps that ran more often than
//! the direct edges explain. A call leaves the graph, and its return comes back in through an entry.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::emit::is_translatable;
use super::layout::{Tally, place};
use super::plan::Plan;
use crate::TransferKind;
use crate::decode::Decoded;
use crate::fast::graph::{Flow, NO_STEP, Step, StepId};
use crate::fast::timing::StateId;

pub(super) type NodeId = usize;
pub(super) type EdgeId = usize;

pub(super) struct Node {
    /// `NO_STEP` for a switch.
    pub(super) id: StepId,
    pub(super) step: Step,
    pub(super) state: StateId,
    pub(super) decoded: Option<Decoded>,
    pub(super) chosen: bool,
    /// The edge to the next instruction, or a switch's for when no case matches.
    pub(super) next: Option<EdgeId>,
    pub(super) taken: Option<EdgeId>,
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
            debt: Tally::default(),
        }
    }

    pub(super) fn is_switch(&self) -> bool {
        self.id == NO_STEP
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
    /// The graph of all the plan's steps, chosen or not.
    pub(super) fn of(plan: &Plan) -> FlowGraph {
        let machine = &plan.executable.machine;
        let nodes = plan.steps.iter().map(|planned| {
            let decoded = Decoded::at(&plan.executable, planned.step.pc);
            let mut step = planned.step;
            if !decoded.as_ref().is_some_and(|decoded| is_translatable(decoded.form(machine))) {
                step.flow = Flow::Plain;
            }
            Node::new(planned.id, step, planned.state, decoded, planned.chosen && step.flow != Flow::Plain)
        });
        let mut graph = FlowGraph { nodes: nodes.collect(), edges: Vec::new(), order: Vec::new(), entries: Vec::new() };
        let mut at: FxHashMap<u32, SmallVec<[NodeId; 2]>> = FxHashMap::default();
        graph.nodes.iter().enumerate().for_each(|(index, node)| at.entry(node.step.pc).or_default().push(index));
        (0..graph.nodes.len()).for_each(|node| graph.connect(plan, &at, node));
        graph.add_cases(plan);
        graph
    }

    fn add_edge(&mut self, from: Option<NodeId>, to: Target, taken: bool, weight: u64) -> EdgeId {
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
        let to = match (kind, pc) {
            (TransferKind::Return, _) => Target::Leave(destination),
            (TransferKind::Jump, Some(pc)) => direct(self, pc, destination.state, destination.step),
            (TransferKind::Jump, None) => Target::Node(self.switch_for(destination, node, plan.steps.len())),
            (TransferKind::Call, _) => {
                self.nodes[node].returns_to = nodes_at(step.next_pc).collect();
                nodes_at(step.next_pc).for_each(|next| self.nodes[next].follows_call = true);
                Target::Call(destination)
            }
        };
        self.nodes[node].taken = Some(self.add_edge(Some(node), to, true, step.counts.taken));
    }

    /// The switch that an indirect jump leads to. Switches come after the first `steps` nodes.
    fn switch_for(&mut self, destination: Destination, jump: NodeId, steps: usize) -> NodeId {
        let known = (steps..self.nodes.len()).find(|&node| self.nodes[node].state == destination.state);
        let switch = known.unwrap_or_else(|| {
            let next = Some(self.add_edge(Some(self.nodes.len()), Target::Tail(destination), false, 0));
            self.nodes.push(Node { next, ..Node::new(NO_STEP, Step::default(), destination.state, None, false) });
            self.nodes.len() - 1
        });
        self.nodes[switch].chosen |= self.nodes[jump].chosen;
        self.nodes[switch].step.counts.executed += self.nodes[jump].step.counts.taken;
        switch
    }

    fn add_cases(&mut self, plan: &Plan) {
        let mut unexplained: Vec<u64> = self.nodes.iter().map(|node| node.step.counts.executed).collect();
        let mut explain = |node: NodeId, count: u64| unexplained[node] = unexplained[node].saturating_sub(count);
        for edge in &self.edges {
            match (edge.to, edge.from) {
                (Target::Node(node), _) => explain(node, edge.weight),
                (Target::Call(_), Some(call)) => {
                    self.nodes[call].returns_to.iter().for_each(|&node| explain(node, edge.weight))
                }
                _ => {}
            }
        }
        for switch in plan.steps.len()..self.nodes.len() {
            for (node, &weight) in unexplained.iter().enumerate().take(plan.steps.len()) {
                let Node { state, step, chosen, .. } = self.nodes[node];
                if weight > 0 && chosen && state == self.nodes[switch].state && step.pc != plan.parcels.start {
                    let edge = self.add_edge(Some(switch), Target::Node(node), false, weight);
                    self.nodes[switch].cases.push(edge);
                }
            }
            let (edges, cases) = (&self.edges, &mut self.nodes[switch].cases);
            cases.sort_by_key(|&edge| std::cmp::Reverse(edges[edge].weight));
        }
    }

    /// Cuts the graph down to its chosen nodes, and gives it entries and an order.
    pub(super) fn restrict(&mut self, plan: &Plan) {
        for id in 0..self.edges.len() {
            let Edge { from: Some(from), to: Target::Node(to), .. } = self.edges[id] else { continue };
            let Node { id: step_id, step, state, chosen, .. } = self.nodes[to];
            if !chosen && (step.flow == Flow::Plain || step.breakpoint) {
                self.edges[id].to = Target::Leave(Destination { pc: Some(step.pc), state, step: step_id });
            } else if !chosen {
                self.edges[id].to = Target::Cold;
            } else if self.nodes[from].chosen {
                self.nodes[to].incoming.push(id);
            }
        }
        let mut chosen: Vec<NodeId> = (0..self.nodes.len()).filter(|&node| self.nodes[node].chosen).collect();
        chosen.sort_by_key(|&node| (self.nodes[node].is_switch(), self.nodes[node].step.pc));
        self.find_order(&chosen);
        for node in chosen {
            let Node { id, step, follows_call, is_header, ref incoming, .. } = self.nodes[node];
            let from_within: u64 = incoming.iter().map(|&edge| self.edges[edge].weight).sum();
            let from_outside = step.counts.executed.saturating_sub(from_within);
            let is_wanted = id == plan.wanted_entry || id == NO_STEP || step.pc == plan.parcels.start;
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
    fn find_order(&mut self, roots: &[NodeId]) {
        #[derive(Clone, Copy, PartialEq)]
        enum Visit {
            New,
            Open,
            Done,
        }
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

    pub(super) fn successors(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        self.nodes[node].outgoing().filter_map(|edge| match self.edges[edge].to {
            Target::Node(next) => Some(next),
            _ => None,
        })
    }
}
