//! Comparisons of integers and pointers. Each gives a truth.

use zsim_ir::{Op, Type, Value};
use zsim_isa::{eval, mask, signed};

use super::Legaliser;

/// An order without equality, and with it.
fn strict_and_loose(op: Op) -> (Op, Op) {
    const PAIRS: [(Op, Op); 4] = [(Op::SLt, Op::SLe), (Op::SGt, Op::SGe), (Op::ULt, Op::ULe), (Op::UGt, Op::UGe)];
    PAIRS.into_iter().find(|pair| pair.0 == op || pair.1 == op).unwrap_or((op, op))
}

impl Legaliser<'_> {
    pub(super) fn compare(&mut self, op: Op, left: &[Value], right: &[Value], bits: u32) -> Value {
        if bits == self.word_bits {
            return self.compare_words(op, left[0], right[0]);
        }
        // Equality and unsigned order survive either extension, so long as both sides have the same.
        let (top, top_bits) = (left.len() - 1, self.top_bits(bits));
        let free = |with_sign| {
            [left[top], right[top]].iter().filter(|&&word| self.extends_freely(word, top_bits, with_sign)).count()
        };
        let with_sign = op.is_signed_order() || (top_bits < self.word_bits && free(true) > free(false));
        let (left, right) = (self.extend_top(left, bits, with_sign), self.extend_top(right, bits, with_sign));
        let words = |with_sign| self.significant(&left, with_sign).len().max(self.significant(&right, with_sign).len());
        let (op, count) = match (words(true), words(false)) {
            (signed, unsigned) if unsigned < signed && op.is_signed_order() => (op.other_signedness(), unsigned),
            (signed, unsigned) => (op, signed.min(unsigned)),
        };
        let (left, right) = (&left[..count], &right[..count]);
        if matches!(op, Op::Eq | Op::Ne) { self.equality(op, left, right) } else { self.order(op, left, right) }
    }

    fn equality(&mut self, op: Op, left: &[Value], right: &[Value]) -> Value {
        if !self.target.machine.predication && right.iter().all(|&word| self.is_zero(word)) {
            let any = left.iter().fold(right[0], |any, &word| self.binary(Op::Or, any, word));
            return self.compare_words(op, any, right[0]);
        }
        let joint = if op == Op::Eq { Op::And } else { Op::Or };
        let start = self.truth(op == Op::Eq);
        left.iter().zip(right).rev().fold(start, |all, (&left, &right)| {
            let truth = self.compare_words(op, left, right);
            self.combine(joint, all, truth)
        })
    }

    /// From the low word up: `(lower || a < b) && a <= b`, which one predicate can hold throughout.
    fn order(&mut self, op: Op, left: &[Value], right: &[Value]) -> Value {
        let at = |index: usize| if index + 1 == left.len() { op } else { op.unsigned() };
        let mut lower = self.compare_words(at(0), left[0], right[0]);
        for index in (1..left.len()).filter(|&index| left[index] != right[index]) {
            let (strict, loose) = strict_and_loose(at(index));
            lower = match self.constant(lower) {
                Some(holds) => self.compare_words(if holds == 0 { strict } else { loose }, left[index], right[index]),
                None => {
                    let [strictly, loosely] =
                        [strict, loose].map(|op| self.compare_words(op, left[index], right[index]));
                    let either = self.combine(Op::Or, lower, strictly);
                    self.combine(Op::And, either, loosely)
                }
            };
        }
        lower
    }

    /// Whether a word has any of these bits set.
    pub(super) fn has_bits(&mut self, word: Value, bits: u128) -> Value {
        let (masked, zero) = (self.by(Op::And, word, bits), self.number(0));
        self.compare_words(Op::Ne, masked, zero)
    }

    pub(super) fn compare_words(&mut self, op: Op, left: Value, right: Value) -> Value {
        if let (Some(_), None, Some(swapped)) = (self.constant(left), self.constant(right), op.swapped()) {
            return self.compare_words(swapped, right, left);
        }
        if let Some(holds) = self.decided(op, left, right) {
            return self.truth(holds);
        }
        if matches!(op, Op::Eq | Op::Ne)
            && self.is_zero(right)
            && let Some(truth) = self.truths.behind(left)
        {
            return if op == Op::Ne { truth } else { self.not(truth) };
        }
        self.comparison(op, left, right).unwrap_or_else(|| self.expand_comparison(op, left, right))
    }

    /// The result, if it is the same for every value that the left side can have.
    fn decided(&self, op: Op, left: Value, right: Value) -> Option<bool> {
        let holds = |left, right| eval::scalar(op, Type::BOOL, self.word, [left, right, 0]) == Some(1);
        if left == right {
            return Some(holds(0, 0));
        }
        let (bound, sign) = (self.constant(right)?, 1 << (self.word_bits - 1));
        let (least, most) = match self.constant(left) {
            Some(value) => (value, value),
            None if self.optimises() => Some(self.known(left)).map(|known| (known.ones, known.possible()))?,
            None => (0, mask(self.word_bits)),
        };
        if matches!(op, Op::Eq | Op::Ne) {
            return (least == most || bound & !most != 0 || least & !bound != 0).then(|| holds(least, bound));
        }
        let flipped = if op.is_signed_order() { (least ^ most) & sign } else { 0 };
        let ends = [least ^ flipped, most ^ flipped].map(|end| holds(end, bound));
        (ends[0] == ends[1]).then_some(ends[0])
    }

    /// A comparison that the machine has neither as it is nor inverted.
    fn expand_comparison(&mut self, op: Op, left: Value, right: Value) -> Value {
        let sign = 1u128 << (self.word_bits - 1);
        let exists = |op: Op| self.has(op) || op.inverted().is_some_and(|inverse| self.has(inverse));
        let (has_other, has_unsigned, has_signed) = (exists(op.other_signedness()), exists(Op::ULt), exists(Op::SLt));
        match op {
            Op::Eq | Op::Ne if has_unsigned || has_signed => {
                let (difference, one) = (self.binary(Op::Sub, left, right), self.number(1));
                self.compare_words(if op == Op::Eq { Op::ULt } else { Op::UGe }, difference, one)
            }
            Op::Eq | Op::Ne => self.literal(op, left, right),
            _ if has_other || op.is_signed_order() => {
                let [left, right] = [left, right].map(|word| self.by(Op::Xor, word, sign));
                self.compare_words(op.other_signedness(), left, right)
            }
            Op::UGt | Op::ULe => self.expand_comparison(op.swapped().unwrap_or(op), right, left),
            _ => {
                // The borrow is the right side's top bit where the top bits differ, and else the difference's.
                let (difference, differing) = (self.binary(Op::Sub, left, right), self.binary(Op::Xor, left, right));
                let change = self.binary(Op::Xor, difference, right);
                let change = self.binary(Op::And, change, differing);
                let borrow = self.binary(Op::Xor, difference, change);
                let less = self.has_bits(borrow, sign);
                if op == Op::ULt { less } else { self.not(less) }
            }
        }
    }

    pub(super) fn compare_pointers(&mut self, op: Op, left: Value, right: Value) -> Value {
        if self.target.skeleton.free_index_registers > 1
            && let Some(truth) = self.comparison(op, left, right)
        {
            return truth;
        }
        let [left, right] = [left, right].map(|pointer| self.address_of(pointer));
        self.compare(op, &[left], &[right], self.out.model.pointer_bits)
    }

    /// A word that is 1 if the truth holds and else 0, where a shift or two give that.
    pub(super) fn comparison_as_bit(&mut self, truth: Value) -> Option<Value> {
        let (op, [left, right, _]) =
            self.applied(truth).filter(|(op, args)| op.is_compare() && self.ty(args[0]) == self.word)?;
        let width = self.word_bits;
        let has_guards = self.target.machine.predication;
        match (op, self.constant(right).map(|bits| signed(bits, width))) {
            (Op::SLt, Some(0)) => Some(self.by(Op::LShr, left, width - 1)),
            (Op::SGe, Some(0)) | (Op::SGt, Some(-1)) => {
                let inverse = self.unary(Op::Not, left);
                Some(self.by(Op::LShr, inverse, width - 1))
            }
            (Op::Eq | Op::Ne, Some(0)) if self.known(left).possible().is_power_of_two() => {
                let bit = self.by(Op::LShr, left, self.known(left).possible().ilog2());
                Some(self.by(Op::Xor, bit, op == Op::Eq))
            }
            // Only zero has a whole word of leading zeros.
            (Op::Eq | Op::Ne, bound) if width.is_power_of_two() && self.has(Op::Clz) => {
                (!has_guards || (op, bound) == (Op::Eq, Some(0))).then(|| {
                    let differing = self.binary(Op::Xor, left, right);
                    let zeros = self.unary(Op::Clz, differing);
                    let bit = self.by(Op::LShr, zeros, width.ilog2());
                    self.by(Op::Xor, bit, op == Op::Ne)
                })
            }
            _ => None,
        }
    }
}
