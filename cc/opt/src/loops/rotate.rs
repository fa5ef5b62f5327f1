//! Moves a loop's test from its top to its bottom, by copying the header in front of the loop.

use zsim_ir::{Function, Terminator};

use super::forest::Forest;
use crate::context::Context;
use crate::support::duplicate::{Duplicator, can_copy};

const MOST_SIZE: u32 = 24;
const MOST_SIZE_WHEN_SMALL: u32 = 2;

pub fn run(function: &mut Function, context: &Context) -> bool {
    let forest = Forest::new(function);
    let most = if context.wants_small_code() { MOST_SIZE_WHEN_SMALL } else { MOST_SIZE };
    let mut duplicator = Duplicator::default();
    for shape in forest.shapes() {
        let leaves = |block| forest.cfg.successors(block).iter().any(|&next| !forest.loops.contains(shape.id, next));
        if leaves(shape.header)
            && !leaves(shape.latch)
            && matches!(function.blocks[shape.header].terminator, Terminator::Branch { .. })
            && context.costs.block_size(function, shape.header) <= most
            && can_copy(function, context, shape.header)
        {
            let guard = duplicator.copy_block(function, shape.header);
            function.redirect(shape.preheader, shape.header, guard);
        }
    }
    duplicator.finish(function)
}
