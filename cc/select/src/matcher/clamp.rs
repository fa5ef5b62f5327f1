//! Recognises saturation, however it is spelled.
//!
//! The proof is by *interval analysis* with bisection. The expression is evaluated on a whole range of its one input
//! at once, and the range is halved until, on each piece, the result is a constant or is the input itself. Those pieces
//! then show whether it is a clamp. So comparisons with bounds, tests of the upper bits and biased unsigned comparisons
//! all need no rule of their own. A sum that is saturated without a wider type is proved by cases, one for each sign of
//! the sum and of its operands.

use smallvec::SmallVec;
use zsim_ir::{Function, Kind, Op, Value};
use zsim_isa::{mask, signed};

use super::View;
use super::ranges::{Known, Range, evaluate};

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

pub fn recognise(function: &Function, root: Value) -> Option<Clamp> {
    // The deepest input makes the widest clamp.
    choices(function, root).into_iter().rev().find_map(|input| as_clamp_of(function, root, input))
}

/// The addition or subtraction that a value saturates to its own width, if it tells an overflow from the three signs.
pub fn saturated_sum(function: &Function, root: Value) -> Option<Value> {
    let is_saturated = |&sum: &Value| {
        let Kind::Op(op @ (Op::Add | Op::Sub), [left, right, _], _) = *function.kind(sum) else { return false };
        let all = Range::all(function.ty(root).lane_bits());
        let with_sign =
            |is_negative: bool| if is_negative { Range { high: -1, ..all } } else { Range { low: 0, ..all } };
        let is_right = |signs: u8| {
            let [of_sum, of_left, of_right] = [1, 2, 4].map(|bit| signs & bit != 0);
            let inputs = [(sum, with_sign(of_sum)), (left, with_sign(of_left)), (right, with_sign(of_right))];
            let overflows = of_sum != of_left && (of_left == of_right) == (op == Op::Add);
            let bound = if of_left { all.low } else { all.high };
            evaluate(function, root, &inputs).is_some_and(|result| match overflows {
                true => result.range == Range { low: bound, high: bound },
                false => result.is_input,
            })
        };
        function.ty(sum) == function.ty(root) && (0..8).all(is_right)
    };
    choices(function, root).into_iter().find(is_saturated)
}

/// The values, other than constants, that a select of integers may give: those of its arms, and of theirs.
fn choices(function: &Function, root: Value) -> SmallVec<[Value; MOST_INPUTS]> {
    if !matches!(function.kind(root), Kind::Op(Op::Select, ..)) || !function.ty(root).is_int() {
        return SmallVec::new();
    }
    let mut values = SmallVec::from_slice(&[root]);
    let mut next = 0;
    while next < values.len() && values.len() < MOST_INPUTS {
        let sources = match function.kind(values[next]) {
            Kind::Op(Op::Select, args, _) => &args[1..],
            Kind::Op(Op::Trunc | Op::SExt | Op::ZExt, args, _) => &args[..1],
            _ => &[],
        };
        values.extend(sources.iter().copied().filter(|&source| function.as_constant(source).is_none()));
        next += 1;
    }
    values.remove(0);
    values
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
        let result = evaluate(function, root, &[(input, range)])?;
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
