//! The cycles of each chain of calls, for the flame graph.
//!
//! A call of a function that is already in the chain goes back to that function's node, so recursion adds no depth.

use rustc_hash::FxHashMap;

/// Beyond this many nodes, a new callee's cycles stay with its caller.
const MOST_NODES: usize = 200_000;
/// The same holds beyond this depth.
const MOST_DEPTH: usize = 500;

pub(crate) struct Node {
    pub parent: Option<u32>,
    pub function: u32,
    pub cycles: u64,
}

pub(crate) struct CallTree {
    pub nodes: Vec<Node>,
    /// From a node and a callee.
    successors: FxHashMap<(u32, u32), u32>,
}

impl CallTree {
    pub(crate) fn new(root: u32) -> CallTree {
        CallTree { nodes: vec![Node { parent: None, function: root, cycles: 0 }], successors: FxHashMap::default() }
    }

    /// A node with no parent, for a handler or a task.
    pub(super) fn add_root(&mut self, function: u32) -> u32 {
        self.nodes.push(Node { parent: None, function, cycles: 0 });
        self.nodes.len() as u32 - 1
    }

    /// For each node, its children.
    pub(crate) fn children(&self) -> Vec<Vec<u32>> {
        let mut children = vec![Vec::new(); self.nodes.len()];
        for (node, number) in self.nodes.iter().zip(0..) {
            if let Some(parent) = node.parent {
                children[parent as usize].push(number);
            }
        }
        children
    }

    /// The node that a call leads to.
    #[inline]
    pub(crate) fn enter(&mut self, from: u32, callee: u32) -> u32 {
        self.successors.get(&(from, callee)).copied().unwrap_or_else(|| self.add_successor(from, callee))
    }

    #[cold]
    fn add_successor(&mut self, from: u32, callee: u32) -> u32 {
        let chain = || std::iter::successors(Some(from), |&node| self.nodes[node as usize].parent);
        let earlier = chain().find(|&node| self.nodes[node as usize].function == callee);
        let has_room = self.nodes.len() < MOST_NODES && chain().count() < MOST_DEPTH;
        let node = earlier.or((!has_room).then_some(from)).unwrap_or_else(|| {
            self.nodes.push(Node { parent: Some(from), function: callee, cycles: 0 });
            self.nodes.len() as u32 - 1
        });
        self.successors.insert((from, callee), node);
        node
    }
}
