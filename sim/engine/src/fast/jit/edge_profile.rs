//! Exact counts from few counters, by spanning-tree edge profiling (Knuth; Ball and Larus, "Optimally Profiling and
//! Tracing Programs").
//!
//! Each node picks one incoming edge, the busiest that does not close a loop, and these form a spanning tree. Only the
//! other edges, the *chords*, have counters. The counts of the tree's edges, and so of every step, follow from those,
//! because what flows into a node flows out of it.
//!
//! Time is kept in the same way. A node's *path cost* is what runs on the way to it from the root of the tree. Code on
//! the tree's edges leaves the cycle budget alone, and a chord charges the difference between the cost of the way that
//! it came and the path cost of the node that it leads to.

use std::ops::Range;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};

use super::flow::{Edge, EdgeId, EdgeTarget, FlowGraph, FlowNodeId};
use crate::Stall;
use crate::fast::graph::Graph;
use crate::fast::step::{StepId, TimedStep};
use crate::slot::Slot;
use crate::tally::Tally;

/// The words that are still free to serve as counters.
pub(super) struct Counters {
    pub(super) free: Range<usize>,
    pub(super) exhausted: bool,
}

impl Counters {
    /// A new counter. If there is none, the word is of no use, and the translation must be thrown away.
    pub(super) fn take(&mut self) -> usize {
        let word = self.free.next();
        self.exhausted |= word.is_none();
        word.unwrap_or(0)
    }
}

impl FlowGraph {
    /// The path cost of an edge's source, with that node itself and any jump that the edge takes.
    fn cost_through(&self, edge: &Edge) -> Tally {
        let Some(from) = edge.from else { return Tally::ZERO };
        let (from, timing) = (&self.nodes[from], self.nodes[from].step.timing);
        let taken = if edge.taken { timing.taken } else { 0 };
        from.path_cost + timing.tally() + Tally::of_stall(Stall::Branch, taken)
    }

    /// What a chord charges. It can be negative.
    pub(super) fn charge(&self, edge: EdgeId) -> Tally {
        let cost = self.cost_through(&self.edges[edge]);
        match self.edges[edge].to {
            EdgeTarget::Node(to) => cost - self.nodes[to].path_cost,
            _ => cost,
        }
    }

    /// Picks the spanning tree, sets the path costs, and gives each chord a counter. It returns the cycles of the
    /// longest path that closes no loop, if memory and the caches are at their slowest.
    pub(super) fn place_counters(&mut self, counters: &mut Counters) -> u64 {
        // The longest path to the end of each node that has been passed, so an edge from any other closes a loop.
        let mut longest: SecondaryMap<FlowNodeId, Option<u64>> = SecondaryMap::with_capacity(self.nodes.len());
        let mut is_on_tree: SecondaryMap<EdgeId, bool> = SecondaryMap::with_capacity(self.edges.len());
        for &id in &self.order {
            let node = &self.nodes[id];
            let longest_before = |edge: EdgeId| self.edges[edge].from.map_or(Some(0), |from| longest[from]);
            let forward = || node.incoming.iter().copied().filter(|&edge| longest_before(edge).is_some());

            // A return costs least if its entry is on the tree.
            let rank = |&edge: &EdgeId| (node.follows_call && self.edges[edge].from.is_none(), self.edges[edge].weight);
            let parent = forward().max_by_key(rank).expect("a node that only later ones reach has an entry");
            let own = node.step.timing.cycles() + node.step.timing.taken + node.step.worst_delay;
            let path = forward().filter_map(longest_before).max();

            longest[id] = path.map(|path| path + u64::from(own));
            is_on_tree[parent] = true;
            self.nodes[id].path_cost = self.cost_through(&self.edges[parent]);
        }

        for (id, edge) in &mut self.edges {
            let is_compiled = edge.from.is_none_or(|from| self.nodes[from].chosen);
            if is_compiled && !is_on_tree[id] && edge.to != EdgeTarget::Cold {
                edge.counter = Some(counters.take());
            }
        }
        longest.values().flatten().copied().max().unwrap_or(0)
    }
}

/// A compiled node, numbered in the graph's order. There are fewer than 65,535 in a unit.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RecordId(u32);
entity_impl!(RecordId);

/// The start of an edge.
#[derive(Clone, Copy)]
struct Departure {
    from: RecordId,
    taken: bool,
    /// The parcel that it leads to, if it is a case of an indirect jump.
    case: Option<u32>,
}

/// What is kept of a node once its code has been compiled.
#[derive(Clone, Copy)]
pub(super) struct NodeRecord {
    pub(super) step: StepId,
    pub(super) path_cost: Tally,
    /// The wait states that it pays each time.
    wait_states: u32,
    /// The other end of its tree edge.
    parent: Option<Departure>,
    /// The times that the code rolled back to just before it.
    rollbacks: u64,
}

/// A write to a slot that compiled code put off, and that a rollback makes instead: `(slot & keep) + add & mask`.
#[derive(Clone, Copy)]
pub(super) struct Repair {
    pub(super) slot: Slot,
    pub(super) keep: u32,
    pub(super) add: u32,
    pub(super) mask: u32,
}

/// A word that adds up the stalls of a step that vary: its wait states, or its misses in a cache.
pub(super) struct StallCounter {
    pub(super) step: StepId,
    pub(super) stall: Stall,
    pub(super) word: usize,
}

/// An edge with a counter.
struct Chord {
    word: u32,
    from: Option<Departure>,
    to: Option<RecordId>,
}

/// All that it takes to turn a compiled unit's counters into counts of its steps.
pub(super) struct EdgeProfile {
    pub(super) records: PrimaryMap<RecordId, NodeRecord>,
    chords: Vec<Chord>,
    pub(super) stall_counters: Vec<StallCounter>,
    /// In order of the node that they belong to.
    pub(super) repairs: Vec<(RecordId, Repair)>,
}

impl EdgeProfile {
    /// The profile of a graph whose counters have been placed, and each node's record in it.
    pub(super) fn of(graph: &FlowGraph) -> (EdgeProfile, SecondaryMap<FlowNodeId, RecordId>) {
        let mut record_ids = SecondaryMap::with_capacity(graph.nodes.len());
        for (&node, number) in graph.order.iter().zip(0..) {
            record_ids[node] = RecordId(number);
        }
        let departure = |edge: &Edge| {
            let from = edge.from?;
            let is_case = edge.taken && !graph.nodes[from].cases.is_empty();
            let case = match edge.to {
                EdgeTarget::Node(to) if is_case => Some(graph.nodes[to].step.pc),
                _ => None,
            };
            Some(Departure { from: record_ids[from], taken: edge.taken, case })
        };

        let mut records = PrimaryMap::with_capacity(graph.order.len());
        for node in graph.order.iter().map(|&id| &graph.nodes[id]) {
            let tree_edge = node.incoming.iter().map(|&edge| &graph.edges[edge]).find(|edge| edge.counter.is_none());
            records.push(NodeRecord {
                step: node.id,
                path_cost: node.path_cost,
                wait_states: node.step.timing.cost.get(Stall::Memory),
                parent: tree_edge.and_then(departure),
                rollbacks: 0,
            });
        }

        let mut chords = Vec::new();
        for edge in graph.edges.values() {
            let Some(word) = edge.counter else { continue };
            let to = if let EdgeTarget::Node(to) = edge.to { Some(record_ids[to]) } else { None };
            chords.push(Chord { word: word as u32, from: departure(edge), to });
        }
        (EdgeProfile { records, chords, stall_counters: Vec::new(), repairs: Vec::new() }, record_ids)
    }

    /// Leaves the slots as they are just before a node, and counts the way there.
    pub(super) fn roll_back(&mut self, node: RecordId, words: &mut [u64]) -> &NodeRecord {
        let first = self.repairs.partition_point(|&(owner, _)| owner < node);
        for (_, repair) in self.repairs[first..].iter().take_while(|&&(owner, _)| owner == node) {
            let word = &mut words[usize::from(repair.slot)];
            *word = ((*word as u32 & repair.keep).wrapping_add(repair.add) & repair.mask).into();
        }
        self.records[node].rollbacks += 1;
        &self.records[node]
    }

    /// Empties the counters into the steps' counts.
    pub(super) fn collect_counts(&mut self, words: &mut [u64], graph: &mut Graph) {
        // For each node, the flow that its tree edge must have brought: all that left it, less what chords brought.
        let mut balance: PrimaryMap<RecordId, u64> =
            self.records.values_mut().map(|record| std::mem::take(&mut record.rollbacks)).collect();
        for chord in &self.chords {
            let count = std::mem::take(&mut words[chord.word as usize]);
            if let Some(departure) = chord.from {
                self.count_departures(departure, count, &mut balance, graph);
            }
            if let Some(to) = chord.to {
                balance[to] = balance[to].wrapping_sub(count);
            }
        }

        // A node comes after its parent, so going backwards finds each balance complete.
        for (id, record) in self.records.iter().rev() {
            if let Some(parent) = record.parent {
                self.count_departures(parent, balance[id], &mut balance, graph);
            }
        }

        for &StallCounter { step, stall, word } in &self.stall_counters {
            let counts = &mut graph.steps[step].counts;
            let count = if stall == Stall::Fetch { &mut counts.fetch } else { &mut counts.wait_states };
            *count += std::mem::take(&mut words[word]);
        }
    }

    /// Notes that a node ran, and was left in one way, so many times.
    fn count_departures(&self, way: Departure, count: u64, balance: &mut PrimaryMap<RecordId, u64>, graph: &mut Graph) {
        balance[way.from] = balance[way.from].wrapping_add(count);
        let NodeRecord { step, wait_states, .. } = self.records[way.from];
        let TimedStep { counts, timing, .. } = &mut graph.steps[step];
        counts.executed += count;
        counts.taken += count * u64::from(way.taken);
        counts.wait_states += count * u64::from(wait_states - timing.cost.get(Stall::Memory));
        if let Some(pc) = way.case {
            *graph.cases.entry((step, pc)).or_default() += count;
        }
    }
}
