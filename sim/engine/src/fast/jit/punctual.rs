//! Places the checks of *punctual* code, which never runs beyond its budget.
//!
//! Ordinary code only asks now and then whether its budget has run out, so the engine must keep a wide margin. That is
//! too slow when interrupts are frequent. Punctual code asks instead whether the budget covers a node's *reach*: the
//! longest way from there to the next check. If it does not, the interpreter runs the few cycles that are left.

use cranelift_entity::SecondaryMap;

use super::flow::{EdgeTarget, FlowGraph, FlowNodeId};

/// A longer reach gets a check of its own. At a join that is a comparison, and elsewhere it takes a commit too.
const REACH_AT_JOINS: u32 = 16;
pub(super) const LONGEST_REACH: u32 = 32;

impl FlowGraph {
    /// Sets `checked_reach` in every entry and loop header, and in enough other nodes to keep each reach short.
    pub(super) fn place_budget_checks(&mut self) {
        // What a node adds to the reach of those before it.
        let mut unchecked: SecondaryMap<FlowNodeId, u32> = SecondaryMap::with_capacity(self.nodes.len());
        for &id in self.order.iter().rev() {
            let node = &self.nodes[id];
            let mut onward = 0;
            for edge in node.outgoing() {
                if let EdgeTarget::Node(next) = self.edges[edge].to {
                    onward = onward.max(unchecked[next]);
                }
            }
            let reach = node.step.timing.cycles() + node.step.timing.taken + node.step.worst_delay + onward;
            let longest = if node.incoming.len() > 1 { REACH_AT_JOINS } else { LONGEST_REACH };
            if node.is_header || node.entry.is_some() || reach > longest {
                self.nodes[id].checked_reach = Some(reach);
            } else {
                unchecked[id] = reach;
            }
        }
    }
}
