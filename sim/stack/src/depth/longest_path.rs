//! The deepest chain of calls from each node of the call graph.
//!
//! Within a strongly connected component, some nodes are *heads*: those whose recursion the user has bounded, and
//! enough others that every cycle has one. Without the calls of heads the component has no cycle. A chain through it is
//! then a way to a head, some rounds from head to head, and a way on from the last head.

use std::collections::VecDeque;

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::call_graph::{Call, CallGraph, NodeId};
use crate::graph::{components, postorder};

/// The most bytes that some kind of chain from a node takes, and that chain's first call.
#[derive(Clone, Copy, Default)]
struct Chain {
    bytes: u64,
    first_call: Option<Call>,
}

#[derive(Clone, Default)]
struct Deepest {
    component: usize,
    is_head: bool,
    /// Of the chains that call no head of its component.
    onward: Chain,
    /// Of those that end as they call a head.
    to_head: Chain,
    /// If the deepest of all goes through heads: the bytes of its rounds, and its last head.
    rounds: Option<(u64, NodeId)>,
    bytes: u64,
}

/// A part of the deepest chain.
#[derive(Clone, Copy)]
pub(super) enum Link {
    Frame {
        node: NodeId,
        bytes: u64,
    },
    /// The rounds of a recursion that is entered at a head.
    Rounds {
        head: NodeId,
        bytes: u64,
    },
}

impl Link {
    pub(super) fn bytes(&self) -> u64 {
        let (Link::Frame { bytes, .. } | Link::Rounds { bytes, .. }) = *self;
        bytes
    }
}

pub(super) struct LongestPaths<'a> {
    graph: &'a CallGraph,
    deepest: SecondaryMap<NodeId, Deepest>,
    /// The heads of recursion that takes stack and has no bound. Their rounds count for nothing.
    pub unbounded: Vec<NodeId>,
}

impl<'a> LongestPaths<'a> {
    pub(super) fn new(graph: &'a CallGraph) -> LongestPaths<'a> {
        let mut callers: SecondaryMap<NodeId, Vec<NodeId>> = SecondaryMap::new();
        for (caller, node) in &graph.nodes {
            for call in &node.calls {
                callers[call.callee].push(caller);
            }
        }
        let mut paths = LongestPaths { graph, deepest: SecondaryMap::new(), unbounded: Vec::new() };
        let all = components(graph.nodes.keys(), |node| graph.callees(node), |node| callers[node].clone());
        for (members, number) in all.into_iter().zip(1..) {
            for &member in &members {
                paths.deepest[member].component = number;
            }
            let order = paths.choose_heads(members);
            for &member in &order {
                paths.measure_chains(member);
            }
            paths.add_rounds(&order);
        }
        paths
    }

    pub(super) fn bytes(&self, node: NodeId) -> u64 {
        self.deepest[node].bytes
    }

    fn are_together(&self, first: NodeId, second: NodeId) -> bool {
        self.deepest[first].component == self.deepest[second].component
    }

    fn callees_in_component(&self, caller: NodeId) -> Vec<NodeId> {
        self.graph.callees(caller).into_iter().filter(|&callee| self.are_together(caller, callee)).collect()
    }

    /// Gives the members in an order in which each comes after those of its callees that are not heads.
    fn choose_heads(&mut self, mut members: Vec<NodeId>) -> Vec<NodeId> {
        members.sort();
        let is_bounded = |node: NodeId| self.graph.nodes[node].most_calls.is_some();
        let order = postorder(members, &mut FxHashSet::default(), |caller| {
            self.callees_in_component(caller).into_iter().filter(|&callee| !is_bounded(callee)).collect()
        });
        let mut earlier = FxHashSet::default();
        for &caller in &order {
            for callee in self.callees_in_component(caller) {
                self.deepest[callee].is_head |=
                    !earlier.contains(&callee) || self.graph.nodes[callee].most_calls.is_some();
            }
            earlier.insert(caller);
        }
        order
    }

    fn measure_chains(&mut self, caller: NodeId) {
        let node = &self.graph.nodes[caller];
        let (mut onward, mut to_head) = (Chain { bytes: node.frame, first_call: None }, Chain::default());
        for &call in &node.calls {
            let consider = |chain: &mut Chain, beyond: u64| {
                let bytes = call.depth.saturating_add(beyond);
                if bytes > chain.bytes || (bytes == chain.bytes && chain.first_call.is_none() && call.depth == 0) {
                    *chain = Chain { bytes, first_call: Some(call) };
                }
            };
            let callee = &self.deepest[call.callee];
            if !self.are_together(caller, call.callee) {
                if callee.bytes > 0 {
                    consider(&mut onward, callee.bytes);
                }
            } else if callee.is_head {
                consider(&mut to_head, 0);
            } else {
                consider(&mut onward, callee.onward.bytes);
                consider(&mut to_head, callee.to_head.bytes);
            }
        }
        (self.deepest[caller].onward, self.deepest[caller].to_head) = (onward, to_head);
    }

    fn add_rounds(&mut self, members: &[NodeId]) {
        let heads: Vec<NodeId> = members.iter().copied().filter(|&member| self.deepest[member].is_head).collect();
        let mut all_rounds = 0u64;
        for &head in &heads {
            let round = self.deepest[head].to_head.bytes;
            match self.graph.nodes[head].most_calls {
                Some(times) => all_rounds = all_rounds.saturating_add(round.saturating_mul(times.into())),
                None if round > 0 => self.unbounded.push(head),
                None => {}
            }
        }
        // The last head's last call goes onward in place of a round.
        let endings = heads.iter().map(|&last| {
            let Deepest { to_head, onward, .. } = self.deepest[last];
            let rounds = all_rounds - self.graph.nodes[last].most_calls.map_or(0, |_| to_head.bytes);
            (rounds.saturating_add(onward.bytes), rounds, last)
        });
        let best = endings.max();

        for &member in members {
            let own = &mut self.deepest[member];
            own.bytes = own.onward.bytes;
            if let Some((bytes, rounds, last)) = best {
                let bytes = bytes.saturating_add(if own.is_head { 0 } else { own.to_head.bytes });
                if bytes > own.bytes {
                    (own.bytes, own.rounds) = (bytes, Some((rounds, last)));
                }
            }
        }
    }

    /// The deepest chain from a node. Its bytes add up to the node's.
    pub(super) fn chain_from(&self, mut node: NodeId) -> Vec<Link> {
        let mut links = Vec::new();
        let mut is_new_component = true;
        loop {
            if is_new_component && let Some((bytes, last)) = self.deepest[node].rounds {
                while !self.deepest[node].is_head
                    && let Some(call) = self.deepest[node].to_head.first_call
                {
                    links.push(Link::Frame { node, bytes: call.depth });
                    node = call.callee;
                }
                if bytes > 0 || node != last {
                    links.push(Link::Rounds { head: node, bytes });
                }
                node = last;
            }
            let Some(call) = self.deepest[node].onward.first_call else {
                links.push(Link::Frame { node, bytes: self.graph.nodes[node].frame });
                return links;
            };
            links.push(Link::Frame { node, bytes: call.depth });
            is_new_component = !self.are_together(node, call.callee);
            node = call.callee;
        }
    }

    /// The shortest cycle through a head, from the head on. It avoids the functions whose recursion is bounded.
    pub(super) fn cycle_through(&self, head: NodeId) -> Vec<NodeId> {
        let mut callers: FxHashMap<NodeId, NodeId> = FxHashMap::default();
        let mut pending = VecDeque::from([head]);
        while let Some(caller) = pending.pop_front() {
            for callee in self.callees_in_component(caller) {
                if callee == head {
                    let back = std::iter::successors(Some(caller), |node| callers.get(node).copied());
                    return back.collect::<Vec<_>>().into_iter().rev().collect();
                }
                if self.graph.nodes[callee].most_calls.is_none() && !callers.contains_key(&callee) {
                    callers.insert(callee, caller);
                    pending.push_back(callee);
                }
            }
        }
        vec![head]
    }
}
