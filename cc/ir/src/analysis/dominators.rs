//! The dominator tree, by semidominators and nearest common ancestors (Georgiadis's Semi-NCA).

use super::cfg::{Cfg, Lists, NONE, index};
use crate::{Block, Function};

#[derive(Clone, Debug)]
pub struct Dominators {
    nodes: Vec<Node>,
    children: Lists,
    preorder: Vec<Block>,
}

/// A block dominates those whose `number` is in its `number..number + size`.
#[derive(Clone, Copy, Debug)]
struct Node {
    parent: Block,
    number: u32,
    size: u32,
    depth: u32,
}

const UNREACHABLE: Node = Node { parent: Function::ENTRY, number: NONE, size: 0, depth: 0 };

impl Dominators {
    pub fn new(cfg: &Cfg) -> Dominators {
        let mut nodes = vec![UNREACHABLE; cfg.block_count()];
        for (&(block, _), parent) in cfg.preorder.iter().zip(immediate_dominators(cfg)) {
            nodes[index(block)] = Node { parent: cfg.preorder[parent as usize].0, number: 0, size: 1, depth: 0 };
        }
        let below_entry = &cfg.reverse_postorder()[1..];
        for &block in below_entry.iter().rev() {
            let node = nodes[index(block)];
            nodes[index(node.parent)].size += node.size;
        }
        let children = Lists::group(nodes.len(), below_entry.iter().map(|&block| (nodes[index(block)].parent, block)));
        let mut preorder = vec![Function::ENTRY; below_entry.len() + 1];
        for &block in cfg.reverse_postorder() {
            let Node { number, depth, .. } = nodes[index(block)];
            preorder[number as usize] = block;
            let mut next = number + 1;
            for &child in children.of(block) {
                let node = &mut nodes[index(child)];
                (node.number, node.depth) = (next, depth + 1);
                next += node.size;
            }
        }
        Dominators { nodes, children, preorder }
    }

    fn node(&self, block: Block) -> Node {
        self.nodes.get(index(block)).copied().unwrap_or(UNREACHABLE)
    }

    /// The immediate dominator. The entry and unreachable blocks have none.
    pub fn parent(&self, block: Block) -> Option<Block> {
        let node = self.node(block);
        (node.depth > 0).then_some(node.parent)
    }

    /// In reverse postorder.
    pub fn children(&self, block: Block) -> &[Block] {
        self.children.of(block)
    }

    /// The entry's is 0.
    pub fn depth(&self, block: Block) -> u32 {
        self.node(block).depth
    }

    /// The reachable blocks, each followed directly by all those that it dominates.
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// The part of `preorder` that a reachable block dominates.
    pub fn span(&self, block: Block) -> std::ops::Range<u32> {
        let Node { number, size, .. } = self.node(block);
        number..number + size
    }

    /// A reachable block dominates itself. An unreachable one neither dominates nor is dominated.
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let (above, below) = (self.node(above), self.node(below));
        below.number.wrapping_sub(above.number) < above.size
    }

    /// The nearest block that dominates both of two reachable blocks.
    pub fn common(&self, mut first: Block, mut second: Block) -> Block {
        if self.depth(first) > self.depth(second) {
            (first, second) = (second, first);
        }
        while !self.dominates(first, second)
            && let Some(parent) = self.parent(first)
        {
            first = parent;
        }
        first
    }
}

/// Each block's immediate dominator, with blocks named by their preorder numbers.
fn immediate_dominators(cfg: &Cfg) -> Vec<u32> {
    let count = cfg.preorder.len();
    let mut numbers = vec![0u32; cfg.block_count()];
    for (number, &(block, _)) in cfg.preorder.iter().enumerate() {
        numbers[index(block)] = number as u32;
    }
    let mut parents: Vec<u32> = cfg.preorder.iter().map(|&(_, parent)| parent).collect();
    let mut ancestors = parents.clone();
    let mut semi: Vec<u32> = (0..count as u32).collect();
    // The least semidominator on the compressed path from a block up to its entry in `ancestors`.
    let mut least = semi.clone();
    let mut path = Vec::new();
    for current in (1..count).rev() {
        for &predecessor in cfg.predecessors(cfg.preorder[current].0) {
            let start = numbers[index(predecessor)] as usize;
            let mut top = start;
            while top > current && ancestors[top] as usize > current {
                path.push(top);
                top = ancestors[top] as usize;
            }
            while let Some(below) = path.pop() {
                least[below] = least[below].min(least[top]);
                ancestors[below] = ancestors[top];
                top = below;
            }
            semi[current] = semi[current].min(least[start]);
        }
        least[current] = semi[current];
    }
    for current in 1..count {
        while parents[current] > semi[current] {
            parents[current] = parents[parents[current] as usize];
        }
    }
    parents
}
