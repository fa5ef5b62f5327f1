//! Interval analysis: what an expression can be, for all the values of its inputs in some ranges at once.

use zsim_ir::{Function, Kind, Op, Value};
use zsim_isa::{eval, mask, signed};

/// The most levels of operations between an expression and its inputs.
const DEPTH: u32 = 8;

/// The signed numbers from `low` to `high`, both included.
#[derive(Clone, Copy, PartialEq)]
pub struct Range {
    pub low: i128,
    pub high: i128,
}

/// What is known of a value, for some ranges of the inputs.
#[derive(Clone, Copy)]
pub struct Known {
    pub range: Range,
    /// Whether it is the first input, cut or sign-extended to its own width.
    pub is_input: bool,
}

impl Range {
    pub fn all(bits: u32) -> Range {
        Range { low: signed(1 << (bits - 1), bits), high: mask(bits - 1) as i128 }
    }

    fn of(bits: u128, width: u32) -> Range {
        Range { low: signed(bits, width), high: signed(bits, width) }
    }

    pub fn is_one_number(self) -> bool {
        self.low == self.high
    }

    /// The same numbers plus an addend, wrapped to a width.
    fn wrapped(self, addend: i128, bits: u32) -> Range {
        let [low, high] = [self.low, self.high].map(|end| signed(end.wrapping_add(addend) as u128, bits));
        if self.low.abs_diff(self.high) <= mask(bits) && low <= high { Range { low, high } } else { Range::all(bits) }
    }

    /// The bits that are 0 in all its numbers, and those that are 1: the ones above where its ends first differ.
    fn fixed_bits(self) -> [i128; 2] {
        let fixed = !mask(128 - (self.low ^ self.high).leading_zeros()) as i128;
        [!self.low & fixed, self.low & fixed]
    }

    /// The least and the greatest, read without a sign.
    fn unsigned(self, bits: u32) -> [u128; 2] {
        if self.low < 0 && self.high >= 0 {
            return [0, mask(bits)];
        }
        [self.low, self.high].map(|end| end as u128 & mask(bits))
    }
}

/// What is known of a value, given a range for each input. `None` if it depends on anything else.
pub fn evaluate(function: &Function, value: Value, inputs: &[(Value, Range)]) -> Option<Known> {
    Evaluator { function, inputs }.known(value, DEPTH)
}

struct Evaluator<'a> {
    function: &'a Function,
    inputs: &'a [(Value, Range)],
}

impl Evaluator<'_> {
    fn known(&self, value: Value, depth: u32) -> Option<Known> {
        let ty = self.function.ty(value);
        if let Some(index) = self.inputs.iter().position(|&(input, _)| input == value) {
            return Some(Known { range: self.inputs[index].1, is_input: index == 0 });
        }
        if !ty.is_int() {
            return None;
        }
        let bits = ty.lane_bits();
        if let Some(constant) = self.function.as_constant(value) {
            return Some(Known { range: Range::of(constant, bits), is_input: false });
        }
        let Kind::Op(op, args, _) = *self.function.kind(value) else { return None };
        let depth = depth.checked_sub(1)?;
        let left = self.known(args[0], depth)?;
        if op == Op::Select {
            return match left.range {
                Range { low: 0, high: 0 } => self.known(args[2], depth),
                Range { low: -1, high: -1 } => self.known(args[1], depth),
                _ => Some(Known { range: Range::all(bits), is_input: false }),
            };
        }
        let right = match op.arity() {
            1 => left,
            2 => self.known(args[1], depth)?,
            _ => return None,
        };

        let from = self.function.ty(args[0]);
        let range = if left.range.is_one_number() && right.range.is_one_number() {
            let [first, second] = [left, right].map(|known| known.range.low as u128 & mask(from.lane_bits()));
            Range::of(eval::apply(op, ty, from, [first, second, 0])?, bits)
        } else if op.is_compare() {
            compare(op, left, right, from.lane_bits()).map_or(Range::all(1), |holds| Range::of(holds.into(), 1))
        } else {
            apply(op, left.range, right.range, from.lane_bits(), bits)?
        };
        let is_extension = matches!(op, Op::SExt | Op::ZExt);
        let is_input = left.is_input && (op == Op::Trunc || is_extension && range == self.inputs[0].1);
        Some(Known { range, is_input })
    }
}

/// An operation whose second operand, if it has one, should be a constant. `None` for those that no clamp has.
fn apply(op: Op, left: Range, right: Range, from: u32, bits: u32) -> Option<Range> {
    let count = Some(right.low).filter(|&count| right.is_one_number() && (1..bits.into()).contains(&count));
    let [least, greatest] = left.unsigned(from);
    Some(match (op, count) {
        (Op::Trunc, _) => left.wrapped(0, bits),
        (Op::SExt, _) => left,
        (Op::ZExt, _) => Range { low: least as i128, high: greatest as i128 },
        (Op::AShr, Some(count)) => Range { low: left.low >> count, high: left.high >> count },
        (Op::LShr, Some(count)) => Range { low: (least >> count) as i128, high: (greatest >> count) as i128 },
        (Op::Add, _) if right.is_one_number() => left.wrapped(right.low, bits),
        (Op::Not, _) => Range { low: !left.high, high: !left.low },
        (Op::And | Op::Or | Op::Xor, _) => bitwise(op, left, right, bits),
        (Op::Neg | Op::Sub | Op::Add, _) => Range::all(bits),
        _ => return None,
    })
}

fn bitwise(op: Op, left: Range, right: Range, bits: u32) -> Range {
    let ([left_zeros, left_ones], [right_zeros, right_ones]) = (left.fixed_bits(), right.fixed_bits());
    let (zeros, ones) = match op {
        Op::And => (left_zeros | right_zeros, left_ones & right_ones),
        Op::Or => (left_zeros & right_zeros, left_ones | right_ones),
        _ => (left_zeros & right_zeros | left_ones & right_ones, left_zeros & right_ones | left_ones & right_zeros),
    };
    let is_sign_known = (zeros | ones) < 0;
    if is_sign_known { Range { low: ones, high: !zeros } } else { Range::all(bits) }
}

/// The result of a comparison, if the ranges decide it.
fn compare(op: Op, left: Known, right: Known, bits: u32) -> Option<bool> {
    let is_signed = matches!(op, Op::SLt | Op::SLe | Op::SGt | Op::SGe);
    // With the sign bit flipped, signed numbers are in unsigned order.
    let ends = |range: Range| match is_signed || matches!(op, Op::Eq | Op::Ne) {
        true => [range.low, range.high].map(|end| end as u128 ^ 1 << 127),
        false => range.unsigned(bits),
    };
    let ([left_low, left_high], [right_low, right_high]) = (ends(left.range), ends(right.range));
    let are_same = left.is_input && right.is_input;
    let may_be_less = !are_same && left_low < right_high;
    let may_be_greater = !are_same && left_high > right_low;
    let may_be_equal = left_low <= right_high && right_low <= left_high;
    let (if_less, if_equal, if_greater) = match op {
        Op::Eq => (false, true, false),
        Op::Ne => (true, false, true),
        Op::SLt | Op::ULt => (true, false, false),
        Op::SLe | Op::ULe => (true, true, false),
        Op::SGt | Op::UGt => (false, false, true),
        _ => (false, true, true),
    };
    let outcomes = [(may_be_less, if_less), (may_be_equal, if_equal), (may_be_greater, if_greater)];
    [false, true]
        .into_iter()
        .find(|&holds| outcomes.iter().all(|&(is_possible, result)| !is_possible || result == holds))
}
