//! A run of consecutive integers of one width, which may wrap around. It serves signed and unsigned alike.

use zsim_ir::analysis::KnownBits;
use zsim_ir::{Op, Wrap};
use zsim_isa::{mask, signed};

/// `start, start + 1, ..., start + span`, modulo the width. It is never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    start: u64,
    span: u64,
    width: u32,
}

impl Interval {
    pub const MOST_BITS: u32 = 64;

    pub fn full(width: u32) -> Interval {
        Interval { start: 0, span: mask(width) as u64, width }
    }

    pub fn constant(bits: u128, width: u32) -> Interval {
        Interval { start: bits as u64, span: 0, width }
    }

    /// The numbers from `low` to `high`, cut to the width.
    pub fn between(low: i128, high: i128, width: u32) -> Interval {
        match high.checked_sub(low) {
            Some(span) if (0..mask(width) as i128).contains(&span) => {
                Interval { start: (low as u128 & mask(width)) as u64, span: span as u64, width }
            }
            _ => Interval::full(width),
        }
    }

    pub fn of_bits(known: KnownBits) -> Interval {
        Interval::between(known.ones as i128, known.possible() as i128, known.width)
    }

    pub fn of_signs(sign_bits: u32, width: u32) -> Interval {
        let limit = 1 << (width - sign_bits);
        Interval::between(-limit, limit - 1, width)
    }

    pub fn width(self) -> u32 {
        self.width
    }

    pub fn as_constant(self) -> Option<u128> {
        (self.span == 0).then_some(self.start.into())
    }

    /// Bounds that are right modulo the width.
    pub fn ends(self) -> (i128, i128) {
        (self.start.into(), i128::from(self.start) + i128::from(self.span))
    }

    /// The least and the greatest value, read as signed or as unsigned.
    pub fn bounds(self, is_signed: bool) -> (i128, i128) {
        let (least, greatest) = limits(self.width, is_signed);
        let low = if is_signed { signed(self.start.into(), self.width) } else { self.start.into() };
        let high = low + i128::from(self.span);
        if high <= greatest { (low, high) } else { (least, greatest) }
    }

    pub fn is_non_negative(self) -> bool {
        self.bounds(true).0 >= 0
    }

    /// How far above the start a value lies.
    fn distance(self, bits: u64) -> u64 {
        bits.wrapping_sub(self.start) & mask(self.width) as u64
    }

    pub fn contains(self, bits: u128) -> bool {
        self.distance(bits as u64) <= self.span
    }

    fn overlaps(self, other: Interval) -> bool {
        self.contains(other.start.into()) || other.contains(self.start.into())
    }

    /// An interval that holds whatever both do.
    pub fn intersect(self, other: Interval) -> Interval {
        let from_start_of = |inner: Interval, outer: Interval| {
            let room = outer.span.checked_sub(outer.distance(inner.start))?;
            Some(Interval { span: inner.span.min(room), ..inner })
        };
        match (from_start_of(self, other), from_start_of(other, self)) {
            (Some(only), None) | (None, Some(only)) => only,
            _ if other.span < self.span => other,
            _ => self,
        }
    }

    /// An interval that holds whatever either does.
    pub fn union(self, other: Interval) -> Interval {
        let from_start_of = |first: Interval, second: Interval| {
            let reach = (i128::from(first.distance(second.start)) + i128::from(second.span)).max(first.span.into());
            Interval::between(first.start.into(), i128::from(first.start) + reach, self.width)
        };
        std::cmp::min_by_key(from_start_of(self, other), from_start_of(other, self), |interval| interval.span)
    }

    /// The values `x` for which `x op y` holds for some `y` in this interval, if there are any.
    pub fn satisfying(self, op: Op) -> Option<Interval> {
        let (least, greatest) = limits(self.width, op.is_signed_order());
        let (low, high) = self.bounds(op.is_signed_order());
        let (low, high) = match op {
            Op::Eq => return Some(self),
            Op::Ne if self.span == 0 => (low + 1, low + greatest),
            Op::SLt | Op::ULt => (least, high - 1),
            Op::SLe | Op::ULe => (least, high),
            Op::SGt | Op::UGt => (low + 1, greatest),
            Op::SGe | Op::UGe => (low, greatest),
            _ => (least, greatest),
        };
        (low <= high).then(|| Interval::between(low, high, self.width))
    }

    /// The results, `width` bits wide, of an operation on this interval and, if it takes two, `other`.
    pub fn apply(self, op: Op, wrap: Wrap, other: Interval, width: u32) -> Option<Interval> {
        let is_exact = wrap == Wrap::NoSignedWrap;
        let read = |interval: Interval| match op {
            Op::Add | Op::Sub | Op::Trunc | Op::Neg if !is_exact => interval.ends(),
            Op::Add | Op::Sub | Op::Neg | Op::Mul | Op::Shl | Op::AShr | Op::SExt | Op::SDiv | Op::SRem => {
                interval.bounds(true)
            }
            _ => interval.bounds(false),
        };
        let ((a, b), (c, d)) = (read(self), read(other));
        let count = other.as_constant().filter(|&count| count < width.into());
        let (low, high) = match op {
            Op::Trunc | Op::ZExt | Op::SExt | Op::Bitcast => (a, b),
            Op::Add => (a + c, b + d),
            Op::Sub => (a - d, b - c),
            Op::Neg => (-b, -a),
            Op::Mul => {
                let corners = [a * c, a * d, b * c, b * d];
                (corners.into_iter().min()?, corners.into_iter().max()?)
            }
            Op::Shl => (a << count?, b << count?),
            Op::LShr | Op::AShr => count.map_or((a.min(0), b.max(0)), |count| (a >> count, b >> count)),
            Op::And => (0, b.min(d)),
            Op::Or | Op::Xor => (if op == Op::Or { a.max(c) } else { 0 }, mask(128 - (b | d).leading_zeros()) as i128),
            Op::UDiv => (a / d.max(1), b / c.max(1)),
            Op::SDiv if c > 0 => ((a / c).min(a / d), (b / c).max(b / d)),
            Op::URem => (0, b.min(d - 1)),
            Op::SRem if c >= 0 => (a.min(0).max(1 - d), b.max(0).min(d - 1)),
            _ => return None,
        };
        let (least, greatest) = if is_exact { limits(width, true) } else { (low, high) };
        Some(Interval::between(low.max(least), high.min(greatest), width))
    }

    /// The result of a comparison, if it is the same for all values.
    pub fn compare(self, op: Op, other: Interval) -> Option<bool> {
        let can_hold = |op| other.satisfying(op).is_some_and(|allowed| self.overlaps(allowed));
        if can_hold(op) { (!can_hold(op.inverted()?)).then_some(true) } else { Some(false) }
    }
}

/// The least and the greatest number of a width.
pub fn limits(width: u32, is_signed: bool) -> (i128, i128) {
    if is_signed { (-(1 << (width - 1)), (1 << (width - 1)) - 1) } else { (0, mask(width) as i128) }
}

#[cfg(test)]
mod tests {
    use zsim_ir::Type;
    use zsim_isa::eval;

    use super::*;

    fn all() -> impl Iterator<Item = Interval> + Clone {
        (0..64).map(|number| Interval { start: number / 8, span: number % 8, width: 3 })
    }

    #[test]
    fn no_value_is_lost_and_no_comparison_is_wrong() {
        for (first, second) in all().flat_map(|first| all().map(move |second| (first, second))) {
            for a in (0..8).filter(|&a| first.contains(a)) {
                assert!(first.union(second).contains(a) && second.union(first).contains(a));
                assert!(!second.contains(a) || first.intersect(second).contains(a));
                for b in (0..8).filter(|&b| second.contains(b)) {
                    for op in [Op::Add, Op::Sub, Op::Mul, Op::And, Op::Or, Op::UDiv, Op::SDiv, Op::URem, Op::SRem] {
                        let result = eval::scalar(op, Type::int(3), Type::int(3), [a, b, 0]);
                        let range = first.apply(op, Wrap::Wraps, second, 3);
                        assert!(result.zip(range).is_none_or(|(result, range)| range.contains(result)), "{op:?}");
                    }
                    for op in [Op::Eq, Op::Ne, Op::SLt, Op::SGe, Op::ULe, Op::UGt] {
                        let truth = eval::scalar(op, Type::BOOL, Type::int(3), [a, b, 0]) == Some(1);
                        assert_ne!(first.compare(op, second), Some(!truth), "{first:?} {op:?} {second:?}");
                    }
                }
            }
        }
    }
}
