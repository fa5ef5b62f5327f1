//! Recognises saturation, however it is spelled.
//!
//! The proof is by *interval analysis* with bisection. The expression is evaluated on a whole range of its one input
//! at once, and the range is halved until, on each piece, the result is a constant or is the input itself. Those pieces
//! then show whether it is a clamp. So comparisons with bounds, tests of the upper bits and biased unsigned comparisons
//! all need no rule of their own.

use smallvec::SmallVec;
use zsim_ir::{Function, Kind, Op, Value};
use zsim_isa::{eval, mask, signed};

use super::View;

/// The most levels of operations that a clamp is spelled with.
const DEPTH: u32 = 8;
/// The most values that are tried as its input.
const MOST_INPUTS: usize = 8;
/// The most ranges that are looked at. Each bound takes two for every bit of the input.
const MOST_RANGES: usize = 1024;

/// `min(max(value, low), high)` on signed numbers, cut to the width of the expression.
#[derive(Clone, Copy, Debug)]
pub struct Clamp {
    pub value: Value,
    pub low: i128,
    pub high: i128,
}

impl Clamp {
    /// Whether cutting the result to `bits` loses nothing that the view sees.
    pub fn is_exact_in(self, view: View, bits: u32) -> bool {
        [self.low, self.high].into_iter().all(|bound| match view {
            View::Low(_) => true,
            View::Signed => signed(bound as u128, bits) == bound,
            View::Unsigned => bound >= 0 && bound as u128 <= mask(bits),
        })
    }
}

/// The signed numbers from `low` to `high`, both included.
#[derive(Clone, Copy, PartialEq)]
struct Range {
    low: i128,
    high: i128,
}

/// What is known of a value, for a range of the input.
#[derive(Clone, Copy)]
struct Known {
    range: Range,
    /// Whether it is the input, cut or sign-extended to its own width.
    is_input: bool,
}

pub fn recognise(function: &Function, root: Value) -> Option<Clamp> {
    if !matches!(function.kind(root), Kind::Op(Op::Select, ..)) || !function.ty(root).is_int() {
        return None;
    }
    // The input is what some arm gives. The deepest one makes the widest clamp.
    let mut inputs = SmallVec::<[Value; MOST_INPUTS]>::from_slice(&[root]);
    let mut next = 0;
    while next < inputs.len() && inputs.len() < MOST_INPUTS {
        let sources = match function.kind(inputs[next]) {
            Kind::Op(Op::Select, args, _) => &args[1..],
            Kind::Op(Op::Trunc | Op::SExt | Op::ZExt, args, _) => &args[..1],
            _ => &[],
        };
        inputs.extend(sources.iter().copied().filter(|&source| function.as_constant(source).is_none()));
        next += 1;
    }
    inputs[1..].iter().rev().find_map(|&input| as_clamp_of(function, root, input))
}

fn as_clamp_of(function: &Function, root: Value, input: Value) -> Option<Clamp> {
    let pieces = pieces(function, root, input)?;
    let mut passed = pieces.iter().filter(|(_, result)| result.is_input).map(|(piece, _)| *piece);
    let first = passed.next()?;
    let last = passed.next_back().unwrap_or(first);

    // At a bound itself, either arm may have been chosen.
    let kept = mask(function.ty(root).lane_bits());
    for low in [first.low, first.low.saturating_sub(1)] {
        for high in [last.high, last.high.saturating_add(1)] {
            let agrees = |&(piece, result): &(Range, Known)| {
                let clamped = Range { low: piece.low.clamp(low, high), high: piece.high.clamp(low, high) };
                if result.is_input {
                    clamped == piece
                } else {
                    clamped.is_one_number() && (clamped.low ^ result.range.low) as u128 & kept == 0
                }
            };
            if low < high && pieces.iter().all(agrees) {
                return Some(Clamp { value: input, low, high });
            }
        }
    }
    None
}

/// Divides the input's values, in order, into ranges on which the root is one number or is the input.
fn pieces(function: &Function, root: Value, input: Value) -> Option<Vec<(Range, Known)>> {
    let mut pending = vec![Range::all(function.ty(input).lane_bits())];
    let (mut pieces, mut changes) = (Vec::new(), 0);
    for _ in 0..MOST_RANGES {
        let Some(range) = pending.pop() else { return Some(pieces) };
        let result = Evaluator { function, input, range }.known(root, DEPTH)?;
        if result.is_input || result.range.is_one_number() {
            // A clamp is one number, then the input, and then another number.
            let differs = |&(_, last): &(Range, Known)| {
                last.is_input != result.is_input || !last.is_input && last.range != result.range
            };
            changes += usize::from(pieces.last().is_some_and(differs));
            if changes > 2 {
                return None;
            }
            pieces.push((range, result));
        } else {
            let middle = (range.low >> 1) + (range.high >> 1);
            pending.extend([Range { low: middle + 1, ..range }, Range { high: middle, ..range }]);
        }
    }
    None
}

impl Range {
    fn all(bits: u32) -> Range {
        Range { low: signed(1 << (bits - 1), bits), high: mask(bits - 1) as i128 }
    }

    fn of(bits: u128, width: u32) -> Range {
        Range { low: signed(bits, width), high: signed(bits, width) }
    }

    fn is_one_number(self) -> bool {
        self.low == self.high
    }

    /// The same numbers plus an addend, wrapped to a width.
    fn wrapped(self, addend: i128, bits: u32) -> Range {
        let [low, high] = [self.low, self.high].map(|end| signed(end.wrapping_add(addend) as u128, bits));
        if self.low.abs_diff(self.high) <= mask(bits) && low <= high { Range { low, high } } else { Range::all(bits) }
    }

    /// The least and the greatest, read without a sign.
    fn unsigned(self, bits: u32) -> [u128; 2] {
        if self.low < 0 && self.high >= 0 {
            return [0, mask(bits)];
        }
        [self.low, self.high].map(|end| end as u128 & mask(bits))
    }
}

struct Evaluator<'a> {
    function: &'a Function,
    input: Value,
    range: Range,
}

impl Evaluator<'_> {
    /// `None` if the value depends on anything but the input.
    fn known(&self, value: Value, depth: u32) -> Option<Known> {
        let ty = self.function.ty(value);
        if value == self.input {
            return Some(Known { range: self.range, is_input: true });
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
        let is_input = left.is_input && (op == Op::Trunc || is_extension && range == self.range);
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
        (Op::And | Op::Or | Op::Xor | Op::Not | Op::Neg | Op::Sub | Op::Add, _) => Range::all(bits),
        _ => return None,
    })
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
