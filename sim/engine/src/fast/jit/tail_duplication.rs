//! Tail duplication: longer extended basic blocks for the busiest paths.
//!
//! A join costs a commit and a counter, and forgets what the path knew. So each entry grows a tree of copies of the
//! nodes that follow it, along the busiest edges first. Passing through a loop's header in this way unrolls the loop.
//! The rarer edges lead back to the original nodes.

use std::collections::BinaryHeap;

use cranelift_entity::{PrimaryMap, SecondaryMap};

use super::flow::{Edge, EdgeId, EdgeTarget, FlowGraph, FlowNode, FlowNodeId};

/// An edge is busy if it is followed once in this many of the unit's steps.
const BUSY_STEPS: u64 = 1500;
/// How long a path may be and still run on through a loop's header, and through any other node.
const MAX_DEPTH_AT_HEADER: usize = 100;
const MAX_DEPTH: usize = 600;
/// An indirect jump with more cases than this is not worth copying.
const MAX_COPIED_CASES: usize = 8;

/// An edge whose target might be copied. The heaviest is the greatest.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    weight: u64,
    /// The size of the copies that lie between its entry and it.
    depth: usize,
    edge: EdgeId,
}

impl FlowGraph {
    pub(super) fn duplicate_tails(&mut self, most_copies: usize) {
        let work: u64 = self.order.iter().map(|&node| self.nodes[node].step.counts.executed).sum();
        let (original_edges, mut copied) = (self.edges.clone(), 0);
        let mut queue: BinaryHeap<_> = self.entries.iter().flat_map(|&node| self.candidates_from(node, 0)).collect();
        while let Some(Candidate { weight, depth, edge }) = queue.pop() {
            if weight < work / BUSY_STEPS || copied >= most_copies {
                break;
            }
            let EdgeTarget::Node(to) = self.edges[edge].to else { continue };
            let max_depth = if self.nodes[to].is_header { MAX_DEPTH_AT_HEADER } else { MAX_DEPTH };
            if depth < max_depth && self.nodes[to].cases.len() <= MAX_COPIED_CASES {
                let copy = self.copy_for(edge, to, &original_edges);
                // A bundle takes as much host code as its parts would alone.
                let size = self.nodes[copy].profiles.len().max(1);
                copied += size;
                queue.extend(self.candidates_from(copy, depth + size));
            }
        }
        self.find_order(&self.entries.clone());
        self.drop_unreachable();
    }

    fn candidates_from(&self, node: FlowNodeId, depth: usize) -> impl Iterator<Item = Candidate> {
        self.nodes[node].outgoing().map(move |edge| Candidate { weight: self.edges[edge].weight, depth, edge })
    }

    /// Leads an edge to a new copy of its node, with counts in proportion to the edge's. The copy's own edges lead to
    /// where the node's did at first, even if those have since been given copies.
    fn copy_for(
        &mut self,
        edge: EdgeId,
        original: FlowNodeId,
        original_edges: &PrimaryMap<EdgeId, Edge>,
    ) -> FlowNodeId {
        let (copy, weight) = (self.nodes.next_key(), self.edges[edge].weight);
        let source = &mut self.nodes[original];
        let whole = source.step.counts.executed.max(weight).max(1);
        let share = |count: u64| (u128::from(count) * u128::from(weight) / u128::from(whole)) as u64;
        source.incoming.retain(|other| *other != edge);

        let mut node = FlowNode { incoming: [edge][..].into(), entry: None, follows_call: false, ..source.clone() };
        node.step.counts.executed = weight;
        node.step.counts.taken = share(node.step.counts.taken);
        for outgoing in node.next.iter_mut().chain(&mut node.taken).chain(&mut node.cases) {
            let Edge { to, taken, weight, .. } = original_edges[*outgoing];
            *outgoing = self.add_edge(Some(copy), to, taken, share(weight));
            if let EdgeTarget::Node(next) = to {
                self.nodes[next].incoming.push(*outgoing);
            }
        }
        self.edges[edge].to = EdgeTarget::Node(copy);
        self.nodes.push(node)
    }

    fn drop_unreachable(&mut self) {
        let mut is_reached: SecondaryMap<FlowNodeId, bool> = SecondaryMap::with_capacity(self.nodes.len());
        for &node in &self.order {
            is_reached[node] = true;
        }
        for (id, node) in &mut self.nodes {
            node.chosen = is_reached[id];
            node.incoming.retain(|edge| self.edges[*edge].from.is_none_or(|from| is_reached[from]));
        }
    }
}
