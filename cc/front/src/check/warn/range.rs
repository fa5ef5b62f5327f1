//! The values that an integer expression can have, by interval arithmetic over its operators.

use zsim_ir::{Op, Wrap};

use super::LOOK_DEPTH;
use crate::check::Checker;
use crate::tree::{ExprId, ExprKind, Intrinsic};
use crate::types::Integer;

/// Both ends are included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Interval {
    pub low: i128,
    pub high: i128,
}

impl Interval {
    pub fn of(integer: Integer) -> Interval {
        let high = integer.value(integer.max());
        Interval { low: if integer.signed { -high - 1 } else { 0 }, high }
    }

    pub fn point(value: i128) -> Interval {
        Interval { low: value, high: value }
    }

    pub fn is_within(self, other: Interval) -> bool {
        other.low <= self.low && self.high <= other.high
    }

    /// The results of an operation that is monotonic in each operand. `None` if one overflows.
    fn corners(self, other: Interval, operation: impl Fn(i128, i128) -> Option<i128>) -> Option<Interval> {
        let mut result = Interval { low: i128::MAX, high: i128::MIN };
        for a in [self.low, self.high] {
            for b in [other.low, other.high] {
                let value = operation(a, b)?;
                result = Interval { low: result.low.min(value), high: result.high.max(value) };
            }
        }
        Some(result)
    }
}

pub(super) fn keeps_every_value(from: Integer, to: Integer) -> bool {
    (to.signed || !from.signed) && from.max() <= to.max()
}

/// The exact results of an operation, before they wrap. `None` if nothing is known.
fn combine(op: Op, a: Interval, b: Interval) -> Option<Interval> {
    let power = |count: i128| (0..127).contains(&count).then(|| 1_i128 << count);
    match op {
        Op::Add => a.corners(b, i128::checked_add),
        Op::Sub => a.corners(b, i128::checked_sub),
        Op::Mul => a.corners(b, i128::checked_mul),
        Op::Shl => a.corners(b, |value, count| value.checked_mul(power(count)?)),
        Op::SDiv | Op::UDiv if b.low > 0 => a.corners(b, i128::checked_div),
        Op::LShr | Op::AShr if b.low == b.high => a.corners(b, |value, count| Some(value.div_euclid(power(count)?))),
        Op::LShr | Op::AShr => Some(Interval { low: a.low.min(0), high: a.high.max(0) }),
        Op::SDiv | Op::UDiv if a.low >= 0 && b.low >= 0 => Some(Interval { low: 0, high: a.high }),
        Op::SRem | Op::URem => {
            let most = (b.high.max(b.low.checked_neg()?) - 1).max(0);
            Some(Interval { low: a.low.clamp(-most, 0), high: a.high.clamp(0, most) })
        }
        Op::And => {
            let high = [a, b].iter().filter(|operand| operand.low >= 0).map(|operand| operand.high).min()?;
            Some(Interval { low: 0, high })
        }
        Op::Or | Op::Xor => {
            let magnitude = a.high.max(b.high).max(!a.low).max(!b.low);
            let high = power((128 - magnitude.leading_zeros()).into())? - 1;
            Some(Interval { low: if a.low < 0 || b.low < 0 { !high } else { 0 }, high })
        }
        _ => None,
    }
}

impl Checker<'_> {
    /// `None` unless the value is an integer.
    pub(super) fn interval(&self, value: ExprId) -> Option<Interval> {
        self.interval_within(value, LOOK_DEPTH)
    }

    fn interval_within(&self, value: ExprId, depth: u32) -> Option<Interval> {
        let integer = self.types.integer(self.ty(value))?;
        let whole = Interval::of(Integer { bits: self.bit_width(value).unwrap_or(integer.bits), ..integer });
        let of = |operand: ExprId| if depth == 0 { None } else { self.interval_within(operand, depth - 1) };
        let exact = match *self.kind(value) {
            ExprKind::Constant(bits) => Some(Interval::point(integer.value(bits.get()))),
            ExprKind::Unary(Op::ZExt | Op::SExt | Op::Trunc, inner, _)
            | ExprKind::Retype(inner)
            | ExprKind::Shared(inner)
            | ExprKind::Let(_, inner)
            | ExprKind::Comma(_, inner) => of(inner),
            ExprKind::Intrinsic(Intrinsic::Expect(_), ref operands) => of(operands[0]),
            ExprKind::Unary(Op::Neg, inner, _) => {
                of(inner).and_then(|inner| combine(Op::Sub, Interval::point(0), inner))
            }
            ExprKind::Unary(Op::Not, inner, _) => {
                of(inner).map(|inner| Interval { low: !inner.high, high: !inner.low })
            }
            ExprKind::Unary(Op::Clz | Op::Ctz | Op::Popcount, ..) => {
                Some(Interval { low: 0, high: integer.bits.into() })
            }
            ExprKind::Binary(op, left, right, wrap) => {
                let exact = of(left).zip(of(right)).and_then(|(left, right)| combine(op, left, right));
                // What would overflow is undefined, and so is taken not to happen.
                let clamped = |exact: Interval| Interval {
                    low: exact.low.clamp(whole.low, whole.high),
                    high: exact.high.clamp(whole.low, whole.high),
                };
                if wrap == Wrap::NoSignedWrap { exact.map(clamped) } else { exact }
            }
            ExprKind::Conditional(_, then, otherwise) => {
                of(then).zip(of(otherwise)).map(|(a, b)| Interval { low: a.low.min(b.low), high: a.high.max(b.high) })
            }
            _ => None,
        };
        Some(exact.filter(|exact| exact.is_within(whole)).unwrap_or(whole))
    }

    /// An integer as it was before any conversions that keep every value.
    pub(super) fn unwidened(&self, mut value: ExprId) -> ExprId {
        while let ExprKind::Unary(Op::ZExt | Op::SExt, inner, _) | ExprKind::Retype(inner) = *self.kind(value)
            && let (Some(from), Some(to)) = (self.types.integer(self.ty(inner)), self.types.integer(self.ty(value)))
            && keeps_every_value(from, to)
        {
            value = inner;
        }
        value
    }

    /// Whether a value is a `_Bool`, or the result of a comparison or a logical operator.
    pub(super) fn is_truth(&self, value: ExprId) -> bool {
        self.types.is_bool(self.ty(self.unwidened(value)))
    }
}
