//! Takes a branch that goes the same way in every iteration out of its loop, which then exists twice.

use zsim_ir::{Function, Terminator};

use super::forest::Forest;
use crate::context::Context;
use crate::support::duplicate::{Duplicator, can_copy};

const MOST_SIZE: u32 = 48;
/// The share of the iterations that must meet the branch.
const LEAST_SHARE: f32 = 0.4;

pub fn run(function: &mut Function, context: &Context) -> bool {
    let forest = Forest::new(function);
    let frequencies = context.frequencies(function, &forest.cfg, &forest.loops);
    let mut duplicator = Duplicator::default();
    for shape in forest.innermost_shapes() {
        let blocks = forest.blocks(shape);
        let found = blocks.iter().enumerate().find_map(|(position, &block)| match function.blocks[block].terminator {
            Terminator::Branch { condition, targets, hint } => {
                let is_frequent = frequencies.block(block) >= frequencies.block(shape.header) * LEAST_SHARE;
                (is_frequent && forest.is_invariant(shape, condition)).then_some((position, condition, targets, hint))
            }
            _ => None,
        });
        let Some((position, condition, targets, hint)) = found else { continue };
        if context.costs.blocks_size(function, blocks) > MOST_SIZE
            || !blocks.iter().all(|&block| can_copy(function, context, block))
        {
            continue;
        }
        let copies = duplicator.copy_region(function, blocks);
        let taken = function.blocks[copies[position]].terminator.successors()[0];
        function.blocks[copies[position]].terminator = Terminator::Jump(taken);
        function.blocks[blocks[position]].terminator = Terminator::Jump(targets[1]);
        function.blocks[shape.preheader].terminator =
            Terminator::Branch { condition, targets: [copies[0], shape.header], hint };
    }
    duplicator.finish(function)
}
