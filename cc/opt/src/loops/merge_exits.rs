//! Makes one test of `i < a && i < b` in a loop, against the lesser bound, which is found before the loop.

use zsim_ir::{Block, Function, Kind, Terminator};

use super::forest::{Forest, Shape};
use crate::context::Context;
use crate::fold::Folder;
use crate::support::values::incoming;

pub fn run(function: &mut Function, context: &Context) -> bool {
    let forest = Forest::new(function);
    let mut changed = false;
    for shape in forest.shapes() {
        for block in forest.own_blocks(shape) {
            changed |= merge(function, context, &forest, shape, block).is_some();
        }
    }
    changed
}

fn merge(function: &mut Function, context: &Context, forest: &Forest, shape: Shape, block: Block) -> Option<()> {
    let first = forest.limit(function, shape, block).filter(|limit| !limit.op.commutes())?;
    let (next, exit) = (first.inside, first.outside);
    let second = forest.limit(function, shape, next).filter(|_| forest.cfg.predecessors(next) == [block])?;
    let only_tests =
        function.blocks[next].body.iter().all(|&value| value == second.condition || function.is_bind(value));
    let arrive_alike =
        function.phis(exit).iter().all(|&phi| incoming(function, phi, block) == incoming(function, phi, next));
    if (first.op, first.value, exit) != (second.op, second.value, second.outside) || !only_tests || !arrive_alike {
        return None;
    }
    let mut folder = Folder::at_end_of(function, context, shape.preheader);
    let is_tighter = folder.binary(first.op, first.bound, second.bound);
    let bound = folder.select(is_tighter, first.bound, second.bound);
    folder.append_to(shape.preheader);
    let condition =
        function.add_inst(Kind::op(first.op, &[first.value, bound]), zsim_ir::Type::BOOL, function.blocks[block].loc);
    function.blocks[block].body.push(condition);
    function.blocks[block].terminator =
        Terminator::Branch { condition, targets: [next, exit], hint: zsim_ir::Hint::None };
    function.blocks[next].terminator = Terminator::Jump(second.inside);
    function.edit_phis(exit, |_, entries| entries.retain(|entry| entry.0 != next));
    crate::support::binds::forget_at(function, &[next], exit);
    Some(())
}
