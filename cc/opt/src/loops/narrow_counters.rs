//! Gives a loop whose counter is narrower than a word, such as a `uint16_t`, a counter that never wraps. Its trips can
//! then be counted, which is what a machine with hardware loops needs.
//!
//! C steps such a counter as an `int`, and cuts the sum back to the counter's type. The cut does nothing if neither the
//! first value nor any that the loop's test lets through is within a step of the type's limit.

use zsim_ir::{Function, Hint, Kind, Op, Replacements, Terminator, Type, Value, Wrap};
use zsim_isa::mask;

use super::forest::{Forest, Limit, LoopShape};
use crate::context::Context;
use crate::fold::Folder;
use crate::scalar::interval::{Interval, limits};
use crate::scalar::known_ranges::ranges_after;
use crate::support::blocks::{add_entry, add_phi, prepend};
use crate::support::values::{incoming, signed_constant};

struct NarrowCounter {
    shape: LoopShape,
    /// It tests the sum, once that is cut and extended again.
    limit: Limit,
    /// The counter as a word at the start of a trip, and that word's value in the first.
    current: Value,
    first: Value,
    step: i128,
    bits: u32,
    is_signed: bool,
}

pub fn run(function: &mut Function, context: &Context) -> bool {
    if context.costs.loop_forms().is_empty() {
        return false;
    }
    let forest = Forest::new(function);
    let counters: Vec<NarrowCounter> =
        forest.shapes().into_iter().filter_map(|shape| recognise(function, context, &forest, shape)).collect();
    let ends = counters.iter().flat_map(|it| [it.first, it.limit.bound].map(|value| (it.shape.preheader, value)));
    let ranges = ranges_after(function, context, &forest.cfg, &forest.dominators, &Vec::from_iter(ends));

    let mut replacements = Replacements::default();
    for (counter, ranges) in counters.iter().zip(ranges.chunks(2)) {
        let (shape, limit) = (counter.shape, counter.limit);
        if counter.never_wraps(ranges[0], ranges[1]) == Some(true) {
            let (current, next) = add_counter(function, shape, counter.first, counter.step);
            replacements.insert(counter.current, current);
            replacements.insert(limit.value, next);
        } else if counter.counts_down_to_zero(function) {
            count_every_value(function, context, counter);
        }
    }
    replacements.apply(function);
    !counters.is_empty()
}

fn recognise(function: &mut Function, context: &Context, forest: &Forest, shape: LoopShape) -> Option<NarrowCounter> {
    let word = context.model.word();
    let limit = forest.limit(function, shape, shape.latch).filter(|limit| function.ty(limit.value) == word)?;
    let operand_of = |function: &Function, wanted: Op, value: Value| match *function.kind(value) {
        Kind::Op(op, [operand, ..], _) if op == wanted => Some(operand),
        _ => None,
    };
    let (sum, bits, is_signed) = match *function.kind(limit.value) {
        Kind::Op(Op::And, [sum, kept, _], _) => {
            let kept = function.as_constant(kept).filter(|&kept| kept > 0 && (kept + 1).is_power_of_two())?;
            (sum, kept.count_ones(), false)
        }
        Kind::Op(op @ (Op::SExt | Op::ZExt), [cut, ..], _) => {
            (operand_of(function, Op::Trunc, cut)?, function.ty(cut).bits(), op == Op::SExt)
        }
        _ => return None,
    };
    let Kind::Op(Op::Add, [current, step, _], _) = *function.kind(sum) else { return None };
    let step = signed_constant(function, step).filter(|_| bits < word.bits() && function.ty(sum) == word)?;

    // The phi is either the word, or the narrow value that is extended to it.
    let extension = if is_signed { Op::SExt } else { Op::ZExt };
    let phi = operand_of(function, extension, current).unwrap_or(current);
    let next = incoming(function, phi, shape.latch).filter(|_| forest.places[phi] == Some(shape.header))?;
    let is_cut_sum = function.ty(next) == Type::int(bits) && operand_of(function, Op::Trunc, next) == Some(sum);
    if next != limit.value && !is_cut_sum {
        return None;
    }
    let first = incoming(function, phi, shape.preheader)?;
    let mut folder = Folder::at_end_of(function, context, shape.preheader);
    let first = folder.resize(first, word, extension);
    folder.append_to(shape.preheader);
    Some(NarrowCounter { shape, limit, current, first, step, bits, is_signed })
}

impl NarrowCounter {
    fn never_wraps(&self, first: Option<Interval>, bound: Option<Interval>) -> Option<bool> {
        let (first, (least, greatest)) = (first?, limits(self.bits, self.is_signed));
        let going_on = Interval::between(least, greatest, first.width()).intersect(bound?.satisfying(self.limit.op)?);
        let has_room = |range: Interval| {
            let (low, high) = range.bounds(true);
            least <= low + self.step && high + self.step <= greatest
        };
        Some(has_room(first) && has_room(going_on))
    }

    fn counts_down_to_zero(&self, function: &Function) -> bool {
        (self.step, self.is_signed) == (-1, false)
            && matches!(self.limit.op, Op::Ne | Op::SGt | Op::UGt)
            && function.as_constant(self.limit.bound) == Some(0)
    }
}

/// A new variable of a loop, before and after its step.
fn add_counter(function: &mut Function, shape: LoopShape, first: Value, step: i128) -> (Value, Value) {
    let (word, loc) = (function.ty(first), function.blocks[shape.latch].loc);
    let phi = add_phi(function, shape.header, word, vec![(shape.preheader, first)]);
    let step = function.constant(word, step as u128);
    let next = function.add_inst(Kind::Op(Op::Add, [phi, step, step], Wrap::NoSignedWrap), word, loc);
    prepend(function, shape.header, [next]);
    add_entry(function, phi, shape.latch, next);
    (phi, next)
}

/// Tests a new counter in place of one that may start at 0, and then makes a trip for every value of its type.
fn count_every_value(function: &mut Function, context: &Context, counter: &NarrowCounter) {
    let NarrowCounter { shape, limit, .. } = *counter;
    let mut folder = Folder::at_end_of(function, context, shape.preheader);
    let second = folder.immediate(Op::Sub, counter.first, 1);
    let passes = folder.immediate(Op::And, second, mask(counter.bits));
    let trips = folder.immediate(Op::Add, passes, 1);
    folder.append_to(shape.preheader);

    let (_, next) = add_counter(function, shape, trips, -1);
    let goes_on =
        function.add_inst(Kind::op(Op::Ne, &[next, limit.bound]), Type::BOOL, function.blocks[shape.latch].loc);
    let latch = &mut function.blocks[shape.latch];
    latch.body.push(goes_on);
    latch.terminator =
        Terminator::Branch { condition: goes_on, targets: [limit.inside, limit.outside], hint: Hint::None };
}
