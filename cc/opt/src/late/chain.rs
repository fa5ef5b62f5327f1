//! Computes `x + 2` from `x + 1` when nothing else needs `x` in between, since two-address arithmetic then
//! works in place, where it would otherwise start from a copy of `x` each time.

use cranelift_entity::SecondaryMap;
use zsim_ir::analysis::{Dominators, Loops};
use zsim_ir::{Block, Function, Kind, Op, Value};

use crate::context::Context;
use crate::support::blocks::tidy_cfg;

/// A value plus a constant.
#[derive(Clone, Copy)]
struct Sum {
    value: Value,
    block: Block,
    addend: u128,
}

pub fn run(function: &mut Function, _: &Context) -> bool {
    let cfg = tidy_cfg(function);
    let dominators = Dominators::new(&cfg);
    let loops = Loops::new(&cfg, &dominators);
    // For each value, the position in `order` of its last use by anything but such a sum.
    let mut last_uses: SecondaryMap<Value, usize> = SecondaryMap::new();
    let mut order = Vec::new();
    for &block in loops.order() {
        for &value in &function.blocks[block].body {
            match as_sum(function, value, block) {
                Some(found) => order.push(found),
                None => function.kind(value).for_each_operand(|&operand| last_uses[operand] = order.len()),
            }
        }
        function.blocks[block].terminator.for_each_operand(|&operand| last_uses[operand] = order.len());
    }
    let mut latest: SecondaryMap<Value, Option<Sum>> = SecondaryMap::new();
    let mut changed = false;
    for (position, (base, sum)) in order.into_iter().enumerate() {
        if let Some(earlier) = latest[base].replace(sum)
            && last_uses[base] <= position
            && last_uses[earlier.value] <= position
            && dominators.dominates(earlier.block, sum.block)
            && loops.innermost(earlier.block) == loops.innermost(sum.block)
        {
            let difference = function.constant(function.ty(base), sum.addend.wrapping_sub(earlier.addend));
            function.values[sum.value].kind = Kind::op(Op::Add, &[earlier.value, difference]);
            changed = true;
        }
    }
    changed
}

fn as_sum(function: &Function, value: Value, block: Block) -> Option<(Value, Sum)> {
    let Kind::Op(Op::Add, [base, addend, _], _) = *function.kind(value) else { return None };
    Some((base, Sum { value, block, addend: function.as_constant(addend)? }))
}
