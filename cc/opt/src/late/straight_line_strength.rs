//! Straight-line strength reduction: computes `x + 2` from `x + 1` when nothing else needs `x` afterwards.
//! Two-address arithmetic then works in place, where it would otherwise start from a copy of `x` each time.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;
use zsim_ir::analysis::{Dominators, Loops};
use zsim_ir::{Block, Function, Kind, Op, Value};

use crate::context::Context;
use crate::support::blocks::tidy_cfg;

/// A value with more uses than this is taken to be needed everywhere.
const MOST_USES: usize = 8;

/// A block, and a position in it.
type Point = (Block, usize);

/// A value plus a constant.
#[derive(Clone, Copy)]
struct Sum {
    value: Value,
    base: Value,
    addend: u128,
    point: Point,
}

pub fn run(function: &mut Function, _: &Context) -> bool {
    let cfg = tidy_cfg(function);
    let dominators = Dominators::new(&cfg);
    let loops = Loops::new(&cfg, &dominators);
    // The uses by anything but such a sum.
    let mut uses: SecondaryMap<Value, SmallVec<[Point; 1]>> = SecondaryMap::new();
    let mut sums = Vec::new();
    for &block in loops.order() {
        for (position, &value) in function.blocks[block].body.iter().enumerate() {
            let point = (block, position);
            match *function.kind(value) {
                Kind::Op(Op::Add, [base, addend, _], _) if function.as_constant(addend).is_some() => {
                    sums.extend(function.as_constant(addend).map(|addend| Sum { value, base, addend, point }));
                }
                Kind::Phi(ref entries) => {
                    entries.iter().for_each(|&(from, entry)| uses[entry].push((from, usize::MAX)))
                }
                ref other => other.for_each_operand(|&operand| uses[operand].push(point)),
            }
        }
        function.blocks[block].terminator.for_each_operand(|&operand| uses[operand].push((block, usize::MAX)));
    }
    let precedes = |first: Point, second: Point| {
        if first.0 == second.0 { first.1 < second.1 } else { dominators.dominates(first.0, second.0) }
    };
    let is_needed_after =
        |value: Value, point| uses[value].len() > MOST_USES || uses[value].iter().any(|&used| precedes(point, used));
    let mut latest: SecondaryMap<Value, Option<Sum>> = SecondaryMap::new();
    let mut changed = false;
    for sum in sums {
        if let Some(earlier) = latest[sum.base].replace(sum)
            && precedes(earlier.point, sum.point)
            && loops.innermost(earlier.point.0) == loops.innermost(sum.point.0)
            && !is_needed_after(sum.base, sum.point)
            && !is_needed_after(earlier.value, sum.point)
        {
            let difference = function.constant(function.ty(sum.base), sum.addend.wrapping_sub(earlier.addend));
            function.values[sum.value].kind = Kind::op(Op::Add, &[earlier.value, difference]);
            changed = true;
        }
    }
    changed
}
