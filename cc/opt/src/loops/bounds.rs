//! Makes one test of `i < a && i < b` in a loop, against the lesser bound, which is found before the loop.

use zsim_ir::{Block, Function, Kind, Op, Terminator, Value};

use super::forest::{Forest, Shape};
use crate::context::Context;
use crate::fold::Folder;
use crate::support::values::{as_comparison, incoming, is_bind};

/// The loop goes on to `inside` if `value op bound`.
#[derive(Clone, Copy)]
struct Limit {
    condition: Value,
    op: Op,
    value: Value,
    bound: Value,
    inside: Block,
    outside: Block,
}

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

fn limit(function: &Function, forest: &Forest, shape: Shape, block: Block) -> Option<Limit> {
    let Terminator::Branch { condition, targets, .. } = function.blocks[block].terminator else { return None };
    let (op, left, right) = as_comparison(function, condition).filter(|found| !found.0.commutes())?;
    let (op, inside, outside) = match targets.map(|target| forest.loops.contains(shape.id, target)) {
        [true, false] => (op, targets[0], targets[1]),
        [false, true] => (op.inverted()?, targets[1], targets[0]),
        _ => return None,
    };
    let (op, value, bound) =
        if forest.is_invariant(shape, right) { (op, left, right) } else { (op.swapped()?, right, left) };
    forest.is_invariant(shape, bound).then_some(Limit { condition, op, value, bound, inside, outside })
}

fn merge(function: &mut Function, context: &Context, forest: &Forest, shape: Shape, block: Block) -> Option<()> {
    let first = limit(function, forest, shape, block)?;
    let (next, exit) = (first.inside, first.outside);
    let second = limit(function, forest, shape, next).filter(|_| forest.cfg.predecessors(next) == [block])?;
    let only_tests =
        function.blocks[next].body.iter().all(|&value| value == second.condition || is_bind(function, value));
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
