//! Rules for comparisons of integers and pointers.

use zsim_ir::analysis::KnownBits;
use zsim_ir::{Kind, Op, Type, Value};
use zsim_isa::{eval, mask, signed};

use super::Folder;
use crate::scalar::constants;
use crate::scalar::interval::Interval;

impl Folder<'_> {
    pub(super) fn fold_comparison(&mut self, op: Op, left: Value, right: Value) -> Option<Value> {
        if left == right {
            return Some(self.boolean(matches!(op, Op::Eq | Op::SLe | Op::SGe | Op::ULe | Op::UGe)));
        }
        if self.ty(left).is_pointer() {
            return self.fold_pointer_comparison(op, left, right);
        }
        let found = match self.constant(right) {
            Some(bits) => self.compare_with_constant(op, left, bits),
            None => self.compare_variables(op, left, right),
        };
        found.or_else(|| self.narrow_comparison(op, left, right))
    }

    pub(super) fn holds(&self, op: Op, width: u32, left: u128, right: u128) -> bool {
        eval::scalar(op, Type::BOOL, Type::int(width), [left & mask(width), right & mask(width), 0]) == Some(1)
    }

    fn compare_with_constant(&mut self, op: Op, left: Value, bits: u128) -> Option<Value> {
        let width = self.width(left);
        if let Some((truth, then, otherwise)) = self.two_values(left) {
            let [then, otherwise] = [then, otherwise].map(|value| self.boolean(self.holds(op, width, value, bits)));
            return Some(self.select(truth, then, otherwise));
        }
        let by_signs = || Interval::of_signs(self.signs(left), width).compare(op, Interval::constant(bits, width));
        let by_bits = constants::compare(op, self.known(left), KnownBits::constant(bits, width));
        if let Some(truth) = by_bits.or_else(|| (width <= Interval::MOST_BITS).then(by_signs)?) {
            return Some(self.boolean(truth));
        }
        match (op, bits) {
            (Op::ULt, 1) | (Op::ULe, 0) => Some(self.immediate(Op::Eq, left, 0)),
            (Op::UGe, 1) | (Op::UGt, 0) => Some(self.immediate(Op::Ne, left, 0)),
            (Op::Eq | Op::Ne, _) => self.equality_with_constant(op, left, bits),
            _ if op.is_signed_order() && self.never_wraps(left) && self.has_one_use(left) => {
                let (inner, addend) = self.immediate_of(left, Op::Add)?;
                let bound = signed(bits, width).checked_sub(signed(addend, width))?;
                (bound == signed(bound as u128, width)).then(|| self.immediate(op, inner, bound as u128))
            }
            _ => None,
        }
    }

    /// A value that is one constant if a truth holds, and another if not.
    fn two_values(&self, value: Value) -> Option<(Value, u128, u128)> {
        match *self.function.kind(value) {
            _ if self.ty(value) == Type::BOOL => Some((value, 1, 0)),
            Kind::Op(Op::ZExt, [truth, ..], _) if self.ty(truth) == Type::BOOL => Some((truth, 1, 0)),
            Kind::Op(Op::SExt, [truth, ..], _) if self.ty(truth) == Type::BOOL => Some((truth, u128::MAX, 0)),
            Kind::Op(Op::Select, [truth, then, otherwise], _) => {
                Some((truth, self.constant(then)?, self.constant(otherwise)?))
            }
            _ => None,
        }
    }

    fn equality_with_constant(&mut self, op: Op, left: Value, bits: u128) -> Option<Value> {
        let (inner, a, b) = self.parts(left)?;
        let dies = self.has_one_use(left);
        Some(match (inner, self.constant(b)) {
            (Op::Add, Some(addend)) if dies => self.immediate(op, a, bits.wrapping_sub(addend)),
            (Op::Xor, Some(flipped)) if dies => self.immediate(op, a, bits ^ flipped),
            (Op::Sub | Op::Xor, None) if dies && bits == 0 => self.binary(op, a, b),
            (Op::Neg, _) if dies => self.immediate(op, a, bits.wrapping_neg()),
            (Op::Not, _) if dies => self.immediate(op, a, !bits),
            (Op::And, Some(bit)) if bit == bits && bit.is_power_of_two() => self.immediate(op.inverted()?, left, 0),
            (Op::And, Some(sign)) if bits == 0 && sign == 1 << (self.width(a) - 1) => {
                self.immediate(if op == Op::Eq { Op::SGe } else { Op::SLt }, a, 0)
            }
            (Op::And, Some(tested)) if dies && bits == 0 => {
                let (source, count) = self.shift_of(a, Op::LShr).filter(|_| self.has_one_use(a))?;
                let masked = self.immediate(Op::And, source, tested << count);
                self.immediate(op, masked, 0)
            }
            (Op::LShr, Some(count)) if dies && bits == 0 && count < self.width(a).into() => {
                let masked = self.immediate(Op::And, a, u128::MAX << count);
                self.immediate(op, masked, 0)
            }
            (Op::SRem, Some(power)) if dies && bits == 0 && power.is_power_of_two() => {
                let masked = self.immediate(Op::And, a, power - 1);
                self.immediate(op, masked, 0)
            }
            (Op::Bitcast, _) if bits == 0 && self.ty(a).is_pointer() => self.immediate(op, a, 0),
            _ => return None,
        })
    }

    fn compare_variables(&mut self, op: Op, left: Value, right: Value) -> Option<Value> {
        if let (Some(a), Some(b)) = (self.unary_of(left, Op::Bitcast), self.unary_of(right, Op::Bitcast))
            && self.ty(a).is_pointer()
            && self.ty(a) == self.ty(b)
            && !op.is_signed_order()
        {
            return Some(self.binary(op, a, b));
        }
        let is_equality = matches!(op, Op::Eq | Op::Ne);
        let split = |value| {
            let keeps_order = is_equality || (op.is_signed_order() && self.never_wraps(value));
            self.immediate_of(value, Op::Add).filter(|_| keeps_order).unwrap_or((value, 0))
        };
        let ((a, first), (b, second)) = (split(left), split(right));
        (a == b).then(|| self.boolean(self.holds(op, self.width(left), first, second)))
    }

    /// Compares in one word what was extended from one.
    fn narrow_comparison(&mut self, op: Op, left: Value, right: Value) -> Option<Value> {
        let word = self.context.model.word();
        let spare = self.width(left).checked_sub(word.lane_bits()).filter(|&spare| spare > 0)?;
        let op = if [left, right].iter().all(|&operand| self.signs(operand) > spare) {
            op
        } else if [left, right].iter().all(|&operand| self.known(operand).leading_zeros() >= spare) {
            op.unsigned()
        } else {
            return None;
        };
        let [left, right] = [left, right].map(|operand| self.resize(operand, word, Op::ZExt));
        Some(self.binary(op, left, right))
    }
}
