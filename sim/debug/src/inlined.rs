//! Where an inlined call begins.
//!
//! Its lowest address will not do: blocks are laid out in any order, and parts of the call move out of loops and above
//! branches. Stores, calls and jumps stay where they are, so it starts in the block of the first of those to be reached.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;

use crate::program::{Flow, Program};

impl Program<'_> {
    /// `code` is the call's parcels.
    pub(crate) fn inlined_entry(&self, code: &[Range<u32>]) -> Option<u32> {
        let ranks = self.block_ranks(self.function_code(code.first()?.start));
        let block_of = |pc: u32| ranks.range(..=pc).next_back().map(|(&start, &rank)| (rank, start));
        let own = code.iter().flat_map(|range| self.instructions(range.clone()));
        let mut own: Vec<_> = own.filter_map(|(pc, instruction)| Some((block_of(pc)?, pc, instruction))).collect();
        own.sort_by_key(|&(block, pc, _)| (block, pc));
        let anchor = own.iter().find(|(_, pc, instruction)| {
            self.flow(*pc).0 != Flow::Onward || self.machine().form(instruction.form).effects.is_store()
        });
        let (block @ (_, start), ..) = *anchor.or(own.last())?;
        let first_in = |block| own.partition_point(|it| it.0 < block);
        // A loop of its own is entered from what sets it up.
        let is_loop = own.iter().any(|(_, _, instruction)| self.target(instruction) == Some(start));
        let before = own[..first_in(block)].last().filter(|_| is_loop);
        Some(own[first_in(before.map_or(block, |it| it.0))].1)
    }

    /// Numbers a function's blocks, by their starts, so that each comes after any that it can only be reached through.
    fn block_ranks(&self, code: Range<u32>) -> BTreeMap<u32, usize> {
        let mut jumps = BTreeMap::new();
        for (pc, instruction) in self.instructions(code.clone()) {
            if let (Flow::Jump | Flow::Return, next) = self.flow(pc) {
                let target = self.target(&instruction).filter(|target| code.contains(target));
                jumps.insert(next, [target, instruction.guard.map(|_| next)]);
            }
        }
        let entered: BTreeSet<u32> = jumps.values().flatten().flatten().copied().collect();
        let starts: BTreeSet<u32> = entered.iter().chain(jumps.keys()).copied().collect();
        let mut ranks = BTreeMap::new();
        // A block that no jump names is reached through a table.
        for root in [code.start].into_iter().chain(starts.difference(&entered).copied()) {
            let mut pending = VecDeque::from([root]);
            while let Some(start) = pending.pop_front() {
                if !ranks.contains_key(&start) {
                    ranks.insert(start, ranks.len());
                    let Some(end) = starts.range(start + 1..).next() else { continue };
                    pending.extend(jumps.get(end).unwrap_or(&[Some(*end), None]).iter().flatten());
                }
            }
        }
        ranks
    }
}
