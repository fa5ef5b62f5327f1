//! Longer trees for the busiest paths.
//!
//! A join costs a commit and a counter, and forgets what the path knew. So each entry grows a tree of copies of the
//! nodes that follow it, along the busiest edges first. Passing through a loop's header in this way unrolls the loop.
//! The rarer edges lead back to the original nodes.

use std::collections::BinaryHeap;

use super::flow::{Edge, EdgeId, FlowGraph, Node, NodeId, Target};

/// An edge is busy if it is followed once in this many of the region's steps.
const BUSY_STEPS: u64 = 1500;
/// How long a path may be and still run on through a loop's header, and through any other node.
const MAX_DEPTHS: [usize; 2] = [100, 600];
/// An indirect jump with more cases than this is not worth copying.
const MAX_COPIED_CASES: usize = 8;

impl FlowGraph {
    pub(super) fn grow_traces(&mut self, most_copies: usize) {
        let least_weight =
            self.order.iter().map(|&node| self.nodes[node].step.counts.executed).sum::<u64>() / BUSY_STEPS;
        let (originals, most_nodes) = (self.edges.clone(), self.nodes.len() + most_copies);
        let roots = self.entries.iter().flat_map(|&node| self.nodes[node].outgoing());
        let mut queue: BinaryHeap<(u64, usize, EdgeId)> =
            roots.map(|edge| (self.edges[edge].weight, 0, edge)).collect();
        while let Some((weight, depth, edge)) = queue.pop()
            && weight >= least_weight
            && self.nodes.len() < most_nodes
        {
            if let Target::Node(to) = self.edges[edge].to
                && self.nodes[to].cases.len() <= MAX_COPIED_CASES
                && depth < MAX_DEPTHS[usize::from(!self.nodes[to].is_header)]
            {
                let copy = self.copy_for(edge, to, &originals);
                queue.extend(self.nodes[copy].outgoing().map(|edge| (self.edges[edge].weight, depth + 1, edge)));
            }
        }
        self.find_order(&self.entries.clone());
        self.drop_unreachable();
    }

    /// Leads an edge to a new copy of its node, with counts in proportion to the edge's.
    fn copy_for(&mut self, edge: EdgeId, original: NodeId, originals: &[Edge]) -> NodeId {
        let (copy, weight, source) = (self.nodes.len(), self.edges[edge].weight, &mut self.nodes[original]);
        let whole = source.step.counts.executed.max(weight).max(1);
        let share = |count: u64| (u128::from(count) * u128::from(weight) / u128::from(whole)) as u64;
        source.incoming.retain(|other| *other != edge);
        let mut node = Node { incoming: [edge][..].into(), entry: None, follows_call: false, ..source.clone() };
        (node.step.counts.executed, node.step.counts.taken) = (weight, share(node.step.counts.taken));
        for outgoing in node.next.iter_mut().chain(&mut node.taken).chain(&mut node.cases) {
            let Edge { to, taken, weight, .. } = originals[*outgoing];
            *outgoing = self.add_edge(Some(copy), to, taken, share(weight));
            if let Target::Node(next) = to {
                self.nodes[next].incoming.push(*outgoing);
            }
        }
        self.nodes.push(node);
        self.edges[edge].to = Target::Node(copy);
        copy
    }

    fn drop_unreachable(&mut self) {
        let mut is_reached = vec![false; self.nodes.len()];
        self.order.iter().for_each(|&node| is_reached[node] = true);
        for (node, &reached) in self.nodes.iter_mut().zip(&is_reached) {
            node.chosen = reached;
            node.incoming.retain(|edge| self.edges[*edge].from.is_none_or(|from| is_reached[from]));
        }
    }
}
