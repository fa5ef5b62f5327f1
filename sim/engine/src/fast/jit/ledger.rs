//! Exact counts from few counters.
//!
//! Each node picks one incoming edge, the busiest that does not close a loop, and these form a tree. Code on the
//! tree's edges does no accounting: a node's debt is what has run since the tree's root. Every other edge has a
//! counter, and settles the difference in debt with the fuel. The counts of the tree's edges, and so of every step,
//! follow from the counters, because what flows into a node flows out.

use std::ops::Range;

use super::flow::{Edge, EdgeId, FlowGraph, NodeId, Target};
use crate::Stall;
use crate::fast::graph::{Graph, Step, StepId};
use crate::slot::Slot;
use crate::tally::Tally;

/// The counters that a region may take, and has taken.
pub(super) struct Counters {
    pub(super) free: Range<usize>,
    pub(super) exhausted: bool,
}

impl Counters {
    pub(super) fn take(&mut self) -> usize {
        self.free.next().unwrap_or_else(|| {
            self.exhausted = true;
            0
        })
    }
}

impl FlowGraph {
    /// The debt of an edge's source, and what it costs to follow the edge.
    fn debt_through(&self, edge: &Edge) -> Tally {
        let Some(from) = edge.from.map(|from| &self.nodes[from]) else { return Tally::ZERO };
        let taken = if edge.taken { from.step.timing.taken } else { 0 };
        from.debt + Tally::of_instruction(from.step.timing.cost) + Tally::of_stall(Stall::Branch, taken)
    }

    /// What an edge with a counter must settle.
    pub(super) fn due(&self, edge: EdgeId) -> Tally {
        let owed = self.debt_through(&self.edges[edge]);
        match self.edges[edge].to {
            Target::Node(to) => owed - self.nodes[to].debt,
            _ => owed,
        }
    }

    /// Picks the tree, sets the debts, gives the other edges counters, and returns the cycles of the longest path.
    pub(super) fn place_counters(&mut self, worst_wait: u32, counters: &mut Counters) -> u64 {
        let mut longest: Vec<Option<u64>> = vec![None; self.nodes.len()];
        let mut on_tree = vec![false; self.edges.len()];
        for index in 0..self.order.len() {
            let node = self.order[index];
            let (incoming, follows_call) = (&self.nodes[node].incoming, self.nodes[node].follows_call);
            let before = |edge: &EdgeId| self.edges[*edge].from.map_or(Some(0), |from| longest[from]);
            let forward = incoming.iter().copied().filter(|edge| before(edge).is_some());
            let rank = |&edge: &EdgeId| (follows_call && self.edges[edge].from.is_none(), self.edges[edge].weight);
            let parent =
                forward.max_by_key(rank).expect("a node that only later ones reach is a header, with an entry");
            let own = self.nodes[node].step.timing.cost.cycles() + self.nodes[node].step.timing.taken + worst_wait;
            longest[node] = incoming.iter().filter_map(before).max().map(|path| path + u64::from(own));
            on_tree[parent] = true;
            self.nodes[node].debt = self.debt_through(&self.edges[parent]);
        }
        for (edge, on_tree) in self.edges.iter_mut().zip(on_tree) {
            if !on_tree && edge.to != Target::Cold && edge.from.is_none_or(|from| self.nodes[from].chosen) {
                edge.counter = Some(counters.take());
            }
        }
        longest.into_iter().flatten().max().unwrap_or(0)
    }
}

/// The start of an edge.
#[derive(Clone, Copy)]
struct Departure {
    account: u32,
    taken: bool,
    /// The parcel that it leads to, if it is a case of an indirect jump.
    case: Option<u32>,
}

/// What a region keeps of each node, in the graph's order.
#[derive(Clone, Copy)]
pub(super) struct Account {
    pub(super) step: StepId,
    pub(super) debt: Tally,
    /// The wait states that it pays each time.
    wait_states: u32,
    /// The other end of its tree edge.
    parent: Option<Departure>,
    /// The times that the region rolled back to just before it.
    rollbacks: u64,
}

/// A write to a slot that translated code put off, and that a rollback makes instead.
#[derive(Clone, Copy)]
pub(super) struct Repair {
    pub(super) slot: Slot,
    pub(super) keep: u32,
    pub(super) add: u32,
    pub(super) mask: u32,
}

/// A stretch of host code, as a trap finds it.
#[derive(Clone, Copy)]
pub(super) struct TrapSite {
    /// The account to roll back to.
    pub(super) account: u32,
    /// The account of an access whose address the host adds up without wrapping.
    pub(super) access: Option<u32>,
}

impl TrapSite {
    /// A region has fewer than 65,535 accounts.
    pub(super) fn bits(self) -> u32 {
        self.access.map_or(0, |access| access + 1) << 16 | self.account
    }

    pub(super) fn from_bits(bits: u32) -> TrapSite {
        TrapSite { account: bits & 0xffff, access: (bits >> 16).checked_sub(1) }
    }
}

struct Counted {
    word: u32,
    from: Option<Departure>,
    to: Option<u32>,
}

pub(super) struct Ledger {
    pub(super) accounts: Vec<Account>,
    counted: Vec<Counted>,
    /// The words that add up steps' varying wait states.
    pub(super) wait_counters: Vec<(StepId, usize)>,
    /// In order of the account that they belong to.
    pub(super) repairs: Vec<(u32, Repair)>,
}

impl Ledger {
    /// The ledger, and each node's account in it.
    pub(super) fn of(graph: &FlowGraph) -> (Ledger, Vec<u32>) {
        let mut numbers = vec![0; graph.nodes.len()];
        graph.order.iter().enumerate().for_each(|(number, &node)| numbers[node] = number as u32);
        let source = |edge: &Edge| {
            let from = edge.from?;
            let case = match edge.to {
                Target::Node(to) if edge.taken && !graph.nodes[from].cases.is_empty() => Some(graph.nodes[to].step.pc),
                _ => None,
            };
            Some(Departure { account: numbers[from], taken: edge.taken, case })
        };
        let account = |&node: &NodeId| {
            let node = &graph.nodes[node];
            let parent = node.incoming.iter().map(|&edge| &graph.edges[edge]).find(|edge| edge.counter.is_none());
            let wait_states = node.step.timing.cost.get(Stall::Memory);
            Account { step: node.id, debt: node.debt, wait_states, parent: parent.and_then(source), rollbacks: 0 }
        };
        let counted = graph.edges.iter().filter_map(|edge| {
            let to = if let Target::Node(to) = edge.to { Some(numbers[to]) } else { None };
            Some(Counted { word: edge.counter? as u32, from: source(edge), to })
        });
        let accounts = graph.order.iter().map(account).collect();
        (Ledger { accounts, counted: counted.collect(), wait_counters: Vec::new(), repairs: Vec::new() }, numbers)
    }

    /// Leaves the slots as they are just before an account's step, and counts the way there.
    pub(super) fn roll_back(&mut self, account: u32, words: &mut [u64]) -> &Account {
        let first = self.repairs.partition_point(|&(owner, _)| owner < account);
        for (_, repair) in self.repairs[first..].iter().take_while(|&&(owner, _)| owner == account) {
            let word = &mut words[usize::from(repair.slot)];
            *word = ((*word as u32 & repair.keep).wrapping_add(repair.add) & repair.mask).into();
        }
        let account = &mut self.accounts[account as usize];
        account.rollbacks += 1;
        account
    }

    /// Empties the counters into the steps' counts.
    pub(super) fn settle(&mut self, words: &mut [u64], graph: &mut Graph) {
        // For each account, what its tree edge must have brought.
        let mut needed: Vec<u64> =
            self.accounts.iter_mut().map(|account| std::mem::take(&mut account.rollbacks)).collect();
        let mut leave = |needed: &mut [u64], Departure { account, taken, case }, count: u64| {
            needed[account as usize] = needed[account as usize].wrapping_add(count);
            let Account { step, wait_states, .. } = self.accounts[account as usize];
            let Step { counts, timing, .. } = &mut graph.steps[step as usize];
            counts.executed += count;
            counts.taken += count * u64::from(taken);
            counts.wait_states += count * u64::from(wait_states - timing.cost.get(Stall::Memory));
            case.into_iter().for_each(|pc| *graph.cases.entry((step, pc)).or_default() += count);
        };
        for edge in &self.counted {
            let count = std::mem::take(&mut words[edge.word as usize]);
            edge.from.into_iter().for_each(|from| leave(&mut needed, from, count));
            edge.to.into_iter().for_each(|to| needed[to as usize] = needed[to as usize].wrapping_sub(count));
        }
        for (number, account) in self.accounts.iter().enumerate().rev() {
            let count = needed[number];
            account.parent.into_iter().for_each(|parent| leave(&mut needed, parent, count));
        }
        for &(step, word) in &self.wait_counters {
            graph.steps[step as usize].counts.wait_states += std::mem::take(&mut words[word]);
        }
    }
}
