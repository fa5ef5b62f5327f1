//! Rules for addition, subtraction, multiplication and division.

use zsim_ir::{Op, Type, Value, Wrap};
use zsim_isa::{mask, signed};

use super::Folder;

impl Folder<'_> {
    pub(super) fn fold_add(&mut self, left: Value, right: Value, wrap: Wrap) -> Option<Value> {
        if self.ty(left) == Type::BOOL {
            return Some(self.binary(Op::Xor, left, right));
        }
        if let Some(addend) = self.constant(right) {
            return self.fold_add_constant(left, addend, wrap);
        }
        for (first, second) in [(left, right), (right, left)] {
            if let Some(negated) = self.unary_of(second, Op::Neg) {
                return Some(self.binary(Op::Sub, first, negated));
            }
            if let Some((minuend, subtrahend)) = self.binary_of(first, Op::Sub)
                && subtrahend == second
            {
                return Some(minuend);
            }
            if let Some((inner, addend)) = self.immediate_of(first, Op::Add)
                && self.has_one_use(first)
            {
                let sum = self.binary(Op::Add, inner, second);
                return Some(self.immediate(Op::Add, sum, addend));
            }
        }
        self.fold_like_terms(Op::Add, left, right).or_else(|| self.fold_rotation(Op::Add, left, right))
    }

    fn fold_add_constant(&mut self, left: Value, addend: u128, wrap: Wrap) -> Option<Value> {
        let (ty, width) = (self.ty(left), self.width(left));
        if addend == 0 {
            return Some(left);
        }
        if let Some((inner, first)) = self.immediate_of(left, Op::Add) {
            let total = first.wrapping_add(addend);
            let is_exact = signed(first, width).checked_add(signed(addend, width)) == Some(signed(total, width));
            let wrap = if is_exact && self.never_wraps(left) { wrap } else { Wrap::Wraps };
            let total = self.int(ty, total);
            return Some(self.binary_with(Op::Add, inner, total, wrap));
        }
        let (minuend, subtrahend) = match self.parts(left)? {
            (Op::Sub, minuend, subtrahend) => (self.constant(minuend)?, subtrahend),
            (Op::Neg, operand, _) => (0, operand),
            (Op::Not, operand, _) => (u128::MAX, operand),
            _ => return None,
        };
        let minuend = self.int(ty, minuend.wrapping_add(addend));
        Some(self.binary(Op::Sub, minuend, subtrahend))
    }

    /// A value as something times a constant, if that product would die with its user.
    fn scaled(&self, value: Value) -> (Value, u128) {
        let shifted = || self.shift_of(value, Op::Shl).map(|(source, count)| (source, 1 << count));
        self.immediate_of(value, Op::Mul).or_else(shifted).filter(|_| self.has_one_use(value)).unwrap_or((value, 1))
    }

    /// `x * a + x * b`, unless it is a shift and an addition, which are as quick as any multiplication.
    fn fold_like_terms(&mut self, op: Op, left: Value, right: Value) -> Option<Value> {
        let ((first, a), (second, b)) = (self.scaled(left), self.scaled(right));
        let factor = if op == Op::Add { a.wrapping_add(b) } else { a.wrapping_sub(b) };
        let pays = factor.is_power_of_two() || !a.is_power_of_two() || !b.is_power_of_two();
        (first == second && pays).then(|| self.immediate(Op::Mul, first, factor))
    }

    pub(super) fn fold_sub(&mut self, left: Value, right: Value, wrap: Wrap) -> Option<Value> {
        let (ty, width) = (self.ty(left), self.width(left));
        if left == right || ty == Type::BOOL {
            return Some(self.binary(Op::Xor, left, right));
        }
        if let Some(subtrahend) = self.constant(right) {
            let wrap = if subtrahend == 1 << (width - 1) { Wrap::Wraps } else { wrap };
            let addend = self.int(ty, subtrahend.wrapping_neg());
            return Some(self.binary_with(Op::Add, left, addend, wrap));
        }
        match self.constant(left) {
            Some(0) => return Some(self.unary(Op::Neg, right)),
            Some(all) if all == mask(width) => return Some(self.unary(Op::Not, right)),
            _ => {}
        }
        self.fold_cancellation(left, right)
            .or_else(|| self.fold_pointer_difference(left, right))
            .or_else(|| self.fold_like_terms(Op::Sub, left, right))
            .or_else(|| self.lift_constants_from_difference(left, right))
    }

    fn fold_cancellation(&mut self, left: Value, right: Value) -> Option<Value> {
        match (self.parts(left), self.parts(right)) {
            (_, Some((Op::Neg, negated, _))) => Some(self.binary(Op::Add, left, negated)),
            (Some((Op::Add, a, b)), _) if a == right || b == right => Some(if a == right { b } else { a }),
            (Some((Op::Sub, a, b)), _) if a == right => Some(self.unary(Op::Neg, b)),
            (_, Some((Op::Add, a, b))) if a == left || b == left => {
                Some(self.unary(Op::Neg, if a == left { b } else { a }))
            }
            (_, Some((Op::Sub, a, b))) if a == left => Some(b),
            (Some((Op::Add, a, b)), Some((Op::Add, c, d))) => {
                let pairings = [(a, b, c, d), (a, b, d, c), (b, a, c, d), (b, a, d, c)];
                let (_, minuend, _, subtrahend) = pairings.into_iter().find(|pairing| pairing.0 == pairing.2)?;
                Some(self.binary(Op::Sub, minuend, subtrahend))
            }
            _ => None,
        }
    }

    fn lift_constants_from_difference(&mut self, left: Value, right: Value) -> Option<Value> {
        let split = |value| self.immediate_of(value, Op::Add).filter(|_| self.has_one_use(value)).unwrap_or((value, 0));
        let ((minuend, a), (subtrahend, b)) = (split(left), split(right));
        if a == 0 && b == 0 {
            return None;
        }
        let difference = self.binary(Op::Sub, minuend, subtrahend);
        Some(self.immediate(Op::Add, difference, a.wrapping_sub(b)))
    }

    pub(super) fn fold_neg(&mut self, operand: Value) -> Option<Value> {
        match self.parts(operand)? {
            (Op::Neg, inner, _) => Some(inner),
            (Op::Sub, left, right) if self.has_one_use(operand) => Some(self.binary(Op::Sub, right, left)),
            (Op::ZExt, truth, _) if self.ty(truth) == Type::BOOL => {
                Some(self.resize(truth, self.ty(operand), Op::SExt))
            }
            _ => None,
        }
    }

    pub(super) fn fold_mul(&mut self, left: Value, right: Value) -> Option<Value> {
        let Some(factor) = self.constant(right) else {
            let is_truth = |value| self.unary_of(value, Op::ZExt).filter(|&truth| self.ty(truth) == Type::BOOL);
            let (truth, other) = is_truth(left).zip(Some(right)).or(is_truth(right).zip(Some(left)))?;
            let zero = self.int(self.ty(left), 0);
            return Some(self.select(truth, other, zero));
        };
        if factor == 0 {
            return Some(right);
        }
        // If the inner product is needed anyway, going round it would only keep its operand alive.
        if let Some((inner, first)) = self.immediate_of(left, Op::Mul).filter(|_| self.has_one_use(left)) {
            return Some(self.immediate(Op::Mul, inner, first.wrapping_mul(factor)));
        }
        if factor.is_power_of_two() {
            return Some(self.immediate(Op::Shl, left, factor.ilog2().into()));
        }
        if factor == mask(self.width(left)) {
            return Some(self.unary(Op::Neg, left));
        }
        let (inner, count) = self.shift_of(left, Op::Shl)?;
        Some(self.immediate(Op::Mul, inner, factor << count))
    }

    pub(super) fn fold_division(&mut self, op: Op, left: Value, right: Value) -> Option<Value> {
        let (ty, width) = (self.ty(left), self.width(left));
        let is_signed = matches!(op, Op::SDiv | Op::SRem);
        let is_quotient = matches!(op, Op::SDiv | Op::UDiv);
        let (dividend, divisor) = (self.known(left), self.known(right));
        if is_signed && dividend.is_non_negative() && divisor.is_non_negative() {
            return Some(self.binary(if is_quotient { Op::UDiv } else { Op::URem }, left, right));
        }
        match (op, self.constant(right)) {
            (Op::SDiv, Some(1)) => return Some(left),
            (Op::SDiv, Some(all)) if all == mask(width) => return Some(self.unary(Op::Neg, left)),
            (Op::SRem, Some(unit)) if unit == 1 || unit == mask(width) => return Some(self.int(ty, 0)),
            (Op::SDiv, Some(power))
                if power.is_power_of_two() && power.ilog2() <= dividend.trailing_zeros().min(width - 2) =>
            {
                return Some(self.immediate(Op::AShr, left, power.ilog2().into()));
            }
            (Op::UDiv, Some(power)) if power.is_power_of_two() => {
                return Some(self.immediate(Op::LShr, left, power.ilog2().into()));
            }
            _ => {}
        }
        if !is_signed {
            if dividend.possible() < divisor.ones {
                return Some(if is_quotient { self.int(ty, 0) } else { left });
            }
            let power = self.binary_of(right, Op::Shl).filter(|&(one, _)| self.constant(one) == Some(1));
            if let Some((_, count)) = power.filter(|_| is_quotient) {
                return Some(self.binary(Op::LShr, left, count));
            }
            if !is_quotient && (power.is_some() || self.constant(right).is_some_and(u128::is_power_of_two)) {
                let low_bits = self.immediate(Op::Add, right, u128::MAX);
                return Some(self.binary(Op::And, left, low_bits));
            }
        }
        // The most negative dividend needs one more bit, for its quotient by -1.
        let needed = if is_signed {
            (width + 2 - self.signs(left)).max(width + 1 - self.signs(right))
        } else {
            width - dividend.leading_zeros().min(divisor.leading_zeros())
        };
        let bits = [self.context.model.word_bits, 32].into_iter().find(|&bits| needed <= bits && bits < width)?;
        let [left, right] = [left, right].map(|operand| self.resize(operand, Type::int(bits), Op::ZExt));
        let result = self.binary(op, left, right);
        Some(self.resize(result, ty, if is_signed { Op::SExt } else { Op::ZExt }))
    }
}
