//! Takes a branch that goes the same way in every iteration out of its loop, which then exists twice.
//!
//! That is done for innermost loops. On a machine with hardware loops it is also done for the test that guards an inner
//! loop, which would be a large part of what is left of the outer loop's overhead.

use cranelift_entity::SecondaryMap;
use zsim_ir::analysis::Loop;
use zsim_ir::{Block, Function, Terminator};

use super::counted::suits_hardware;
use super::forest::Forest;
use crate::context::Context;
use crate::support::duplicate::{Duplicator, can_copy};

const MOST_SIZE: u32 = 48;
const MOST_NEST_SIZE: u32 = 96;
/// The share of the iterations that must meet the branch.
const LEAST_SHARE: f32 = 0.4;

pub fn run(function: &mut Function, context: &Context) -> bool {
    let forest = Forest::new(function);
    let frequencies = context.frequencies(function, &forest.cfg, &forest.loops);
    let mut duplicator = Duplicator::default();
    let shapes = forest.shapes();
    let mut holds_copy: SecondaryMap<Loop, bool> = SecondaryMap::new();
    let mut opens_hardware_loop: SecondaryMap<Block, bool> = SecondaryMap::new();
    for &shape in &shapes {
        opens_hardware_loop[shape.preheader] = suits_hardware(function, context, &forest, shape);
    }
    for shape in shapes {
        let (blocks, is_nest) = (forest.blocks(shape), forest.loops.has_children(shape.id));
        if is_nest && (holds_copy[shape.id] || context.costs.loop_forms().is_empty()) {
            continue;
        }
        let found = blocks.iter().enumerate().find_map(|(position, &block)| match function.blocks[block].terminator {
            Terminator::Branch { condition, targets, hint } => {
                let is_frequent = frequencies.block(block) >= frequencies.block(shape.header) * LEAST_SHARE;
                let is_wanted = !is_nest || targets.iter().any(|&target| opens_hardware_loop[target]);
                (is_frequent && is_wanted && forest.is_invariant(shape, condition))
                    .then_some((position, condition, targets, hint))
            }
            _ => None,
        });
        let Some((position, condition, targets, hint)) = found else { continue };
        let most = if is_nest { context.room_to_grow(MOST_NEST_SIZE, 0) } else { MOST_SIZE };
        if context.costs.blocks_size(function, blocks) > most
            || !blocks.iter().all(|&block| can_copy(function, context, block))
        {
            continue;
        }
        for outer in std::iter::successors(forest.loops.parent(shape.id), |&inner| forest.loops.parent(inner)) {
            holds_copy[outer] = true;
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
