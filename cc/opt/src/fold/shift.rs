//! Rules for shifts and rotations.

use zsim_ir::{Op, Type, Value};
use zsim_isa::mask;

use super::Folder;

impl Folder<'_> {
    pub(super) fn fold_shift(&mut self, op: Op, left: Value, right: Value) -> Option<Value> {
        let (ty, width) = (self.ty(left), self.width(left));
        if self.constant(left) == Some(0) || self.constant(right) == Some(0) {
            return Some(left);
        }
        if matches!(op, Op::AShr | Op::Rotl) && self.constant(left) == Some(mask(width)) {
            return Some(left);
        }
        if op == Op::Rotl {
            return None;
        }
        let known = (op != Op::Shl).then(|| self.known(left));
        if op == Op::AShr && known?.is_non_negative() {
            return Some(self.binary(Op::LShr, left, right));
        }
        let count = self.constant(right).filter(|&count| count < width.into())? as u32;
        if op == Op::LShr && known?.possible() >> count == 0 {
            return Some(self.int(ty, 0));
        }
        if let Some((source, first)) = self.shift_of(left, op).filter(|_| op == Op::Shl || self.has_one_use(left)) {
            return Some(match first + count {
                total if total < width || op == Op::AShr => self.immediate(op, source, total.min(width - 1).into()),
                _ => self.int(ty, 0),
            });
        }
        match op {
            Op::Shl => self.fold_left_shift(left, count),
            Op::LShr => self.fold_logical_shift(left, count),
            _ => self.fold_arithmetic_shift(left, count),
        }
    }

    fn fold_left_shift(&mut self, left: Value, count: u32) -> Option<Value> {
        if let Some((inner, factor)) = self.immediate_of(left, Op::Mul).filter(|_| self.has_one_use(left)) {
            return Some(self.immediate(Op::Mul, inner, factor << count));
        }
        let (op, source, _) = self.parts(left).filter(|parts| matches!(parts.0, Op::LShr | Op::AShr))?;
        let (_, first) = self.shift_of(left, op)?;
        if first == count {
            return Some(self.immediate(Op::And, source, u128::MAX << count));
        }
        if self.known(source).trailing_zeros() < first {
            return None;
        }
        Some(if first < count {
            self.immediate(Op::Shl, source, (count - first).into())
        } else {
            self.immediate(op, source, (first - count).into())
        })
    }

    fn fold_logical_shift(&mut self, left: Value, count: u32) -> Option<Value> {
        let width = self.width(left);
        if let Some((source, _)) = self.shift_of(left, Op::Shl).filter(|shift| shift.1 == count) {
            return Some(self.immediate(Op::And, source, mask(width - count)));
        }
        match self.parts(left)? {
            // The mask is shorter afterwards.
            (Op::And, source, bits) if self.has_one_use(left) => {
                let bits = self.constant(bits)?;
                let shifted = self.immediate(Op::LShr, source, count.into());
                Some(self.immediate(Op::And, shifted, bits >> count))
            }
            (Op::Or, high, low) | (Op::Or, low, high) if self.known(low).possible() >> count == 0 => {
                Some(self.immediate(Op::LShr, high, count.into()))
            }
            (Op::AShr, source, _) if count == width - 1 => Some(self.immediate(Op::LShr, source, count.into())),
            _ => None,
        }
    }

    fn fold_arithmetic_shift(&mut self, left: Value, count: u32) -> Option<Value> {
        let (source, _) = self.shift_of(left, Op::Shl).filter(|shift| shift.1 == count)?;
        if self.signs(source) > count {
            return Some(source);
        }
        let kept = Some(self.width(left) - count).filter(|kept| matches!(kept, 8 | 16 | 32))?;
        let low = self.operation(Op::Trunc, Type::int(kept), &[source]);
        Some(self.resize(low, self.ty(left), Op::SExt))
    }

    /// The two halves of a rotation, joined by `op`.
    pub(super) fn fold_rotation(&mut self, op: Op, left: Value, right: Value) -> Option<Value> {
        let halves = |up, down| Some((self.binary_of(up, Op::Shl)?, self.binary_of(down, Op::LShr)?));
        let ((source, up), (same, down)) = halves(left, right).or_else(|| halves(right, left))?;
        let width = u128::from(self.width(source));
        let is_rotation = match (self.constant(up), self.constant(down)) {
            (Some(up), Some(down)) => up < width && down == width - up,
            _ => op == Op::Or && (self.completes(up, down, width) || self.completes(down, up, width)),
        };
        (is_rotation && source == same).then(|| self.binary(Op::Rotl, source, up))
    }

    /// Whether `other` is `width - count`, modulo the width where masks say so.
    fn completes(&self, count: Value, other: Value, width: u128) -> bool {
        let plain = |mut value: Value| {
            for _ in 0..3 {
                value = match self.parts(value) {
                    Some((Op::ZExt | Op::SExt, inner, _)) if self.width(inner) >= 8 => inner,
                    Some((Op::And, inner, bits))
                        if width.is_power_of_two() && self.constant(bits) == Some(width - 1) =>
                    {
                        inner
                    }
                    _ => break,
                };
            }
            value
        };
        let subtracted = match self.parts(plain(other)) {
            Some((Op::Neg, inner, _)) if width.is_power_of_two() => inner,
            Some((Op::Sub, total, inner)) if self.constant(total) == Some(width) => inner,
            _ => return false,
        };
        plain(subtracted) == plain(count)
    }
}
