//! Where an inlined call begins, in code that does not say where its statements do.
//!
//! Its lowest address will not do: blocks are laid out in any order, and parts of the call move out of loops and above
//! branches. Stores, calls and jumps stay where they are, so it starts in the block of the first of those to be reached.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;

use zsim_isa::{Bundle, TransferKind};

use super::Program;

/// A basic block. Blocks are ordered so that each comes after any that it can only be reached through.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Block {
    rank: usize,
    start: u32,
}

impl Program {
    /// `code` is the call's parcels.
    pub(super) fn inlined_entry(&self, code: &[Range<u32>]) -> Option<u32> {
        let ranks = self.block_ranks(self.function_code(code.first()?.start));
        let mut own: Vec<(Block, u32, Bundle)> = Vec::new();
        for (pc, instruction) in
            code.iter().flat_map(|range| self.instructions(self.bundle_around(range.start)..range.end))
        {
            if let Some((&start, &rank)) = ranks.range(..=pc).next_back() {
                own.push((Block { rank, start }, pc, instruction));
            }
        }
        own.sort_by_key(|&(block, pc, _)| (block, pc));

        let stays_put = |instruction: &Bundle| {
            self.effects(instruction).any(|effects| effects.transfer.is_some() || effects.is_store())
        };
        let &(mut block, ..) = own.iter().find(|(_, _, instruction)| stays_put(instruction)).or(own.last())?;
        let first_in = |block: Block| own.partition_point(|&(other, ..)| other < block);

        // A loop of its own is entered from what sets it up.
        let is_loop = own.iter().any(|(_, _, instruction)| self.target(instruction) == Some(block.start));
        if is_loop && let Some(&(before, ..)) = own[..first_in(block)].last() {
            block = before;
        }
        Some(own[first_in(block)].1)
    }

    /// Numbers a function's blocks breadth first, by their starts.
    fn block_ranks(&self, code: Range<u32>) -> BTreeMap<u32, usize> {
        // By the parcel after each jump or return, where that may go.
        let mut successors: BTreeMap<u32, Vec<u32>> = BTreeMap::new();
        for (pc, instruction) in self.instructions(code.clone()) {
            if let (Some(TransferKind::Jump | TransferKind::Return), next) = self.transfer(pc) {
                let target = self.target(&instruction).filter(|target| code.contains(target));
                successors.insert(
                    next,
                    target.into_iter().chain(self.is_conditional(&instruction).then_some(next)).collect(),
                );
            }
        }
        let entered: BTreeSet<u32> = successors.values().flatten().copied().collect();
        let starts: BTreeSet<u32> = entered.iter().chain(successors.keys()).copied().collect();

        let mut ranks = BTreeMap::new();
        // A block that no jump names is reached through a table.
        for root in [code.start].into_iter().chain(starts.difference(&entered).copied()) {
            let mut pending = VecDeque::from([root]);
            while let Some(start) = pending.pop_front() {
                if ranks.contains_key(&start) {
                    continue;
                }
                ranks.insert(start, ranks.len());
                if let Some(&end) = starts.range(start + 1..).next() {
                    pending.extend(successors.get(&end).cloned().unwrap_or(vec![end]));
                }
            }
        }
        ranks
    }
}
