//! The edges between the reachable blocks, and their depth-first orders.

use crate::{Block, Function};

/// Blocks numbered from zero, entered at block zero.
pub trait Graph {
    fn block_count(&self) -> usize;

    /// A block may appear more than once.
    fn successors(&self, block: Block) -> impl Iterator<Item = Block>;
}

impl Graph for Function {
    fn block_count(&self) -> usize {
        self.blocks.len()
    }

    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.blocks[block].terminator.successors().iter().copied()
    }
}

pub(super) const NONE: u32 = u32::MAX;

pub(super) fn index(block: Block) -> usize {
    block.as_u32() as usize
}

/// A list of blocks for each block, in one allocation.
#[derive(Clone, Debug)]
pub(super) struct Lists {
    starts: Vec<u32>,
    items: Vec<Block>,
}

impl Lists {
    /// Groups `(owner, item)` pairs by owner, keeping their order.
    pub(super) fn group(count: usize, pairs: impl Iterator<Item = (Block, Block)> + Clone) -> Lists {
        let mut starts = vec![0u32; count + 2];
        for (owner, _) in pairs.clone() {
            starts[index(owner) + 2] += 1;
        }
        for position in 2..starts.len() {
            starts[position] += starts[position - 1];
        }
        let mut items = vec![Function::ENTRY; starts[count + 1] as usize];
        pairs.for_each(|(owner, item)| {
            let cursor = &mut starts[index(owner) + 1];
            items[*cursor as usize] = item;
            *cursor += 1;
        });
        Lists { starts, items }
    }

    pub(super) fn of(&self, block: Block) -> &[Block] {
        match self.starts.get(index(block)..index(block) + 2) {
            Some(&[start, end]) if start <= end => &self.items[start as usize..end as usize],
            _ => &[],
        }
    }
}

/// Blocks added after it was built count as unreachable.
#[derive(Clone, Debug)]
pub struct Cfg {
    successors: Lists,
    predecessors: Lists,
    reverse_postorder: Vec<Block>,
    positions: Vec<u32>,
    /// The blocks in preorder, each with the preorder number of its parent in the search.
    pub(super) preorder: Vec<(Block, u32)>,
}

impl Cfg {
    pub fn new(graph: &impl Graph) -> Cfg {
        let count = graph.block_count();
        let successors = distinct_successors(graph);
        let mut positions = vec![NONE; count];
        let mut preorder = Vec::with_capacity(count);
        let mut order = Vec::with_capacity(count);
        // Last successors are searched first, so that first ones come first in reverse postorder.
        let mut stack = vec![(Function::ENTRY, 0u32, successors.of(Function::ENTRY))];
        preorder.push((Function::ENTRY, 0));
        positions[0] = 0;
        while let Some((block, number, remaining)) = stack.last_mut() {
            let Some((&next, rest)) = remaining.split_last() else {
                order.push(*block);
                stack.pop();
                continue;
            };
            *remaining = rest;
            if positions[index(next)] == NONE {
                positions[index(next)] = 0;
                preorder.push((next, *number));
                stack.push((next, preorder.len() as u32 - 1, successors.of(next)));
            }
        }
        order.reverse();
        for (position, &block) in order.iter().enumerate() {
            positions[index(block)] = position as u32;
        }
        let edges = order.iter().flat_map(|&from| successors.of(from).iter().map(move |&to| (to, from)));
        let predecessors = Lists::group(count, edges);
        Cfg { successors, predecessors, reverse_postorder: order, positions, preorder }
    }

    /// The number of blocks in the graph, reachable or not.
    pub fn block_count(&self) -> usize {
        self.positions.len()
    }

    /// Distinct, in the order of their first mention.
    pub fn successors(&self, block: Block) -> &[Block] {
        self.successors.of(block)
    }

    /// Distinct and reachable, in reverse postorder.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        self.predecessors.of(block)
    }

    /// The reachable blocks. Each comes before its successors, except around cycles.
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.reverse_postorder
    }

    /// A block's index in `reverse_postorder`, or `u32::MAX` if it is unreachable.
    pub fn position(&self, block: Block) -> u32 {
        self.positions.get(index(block)).copied().unwrap_or(NONE)
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.position(block) != NONE
    }
}

fn distinct_successors(graph: &impl Graph) -> Lists {
    let count = graph.block_count();
    let mut lists = Lists { starts: Vec::with_capacity(count + 1), items: Vec::with_capacity(count * 2) };
    let mut last_source = vec![NONE; count];
    for source in 0..count as u32 {
        lists.starts.push(lists.items.len() as u32);
        for target in graph.successors(Block::from_u32(source)) {
            if std::mem::replace(&mut last_source[index(target)], source) != source {
                lists.items.push(target);
            }
        }
    }
    lists.starts.push(lists.items.len() as u32);
    lists
}
