//! Operations on one word: folded if that is possible, native if the machine has them, and otherwise expanded.
//!
//! Every machine has `sub`, `and`, a comparison and some way to shift right. No expansion leads back to itself.

use zsim_ir::analysis::{KnownBits, known_bits, sign_bits};
use zsim_ir::{Leaf, Op, Type, Value};
use zsim_isa::{eval, mask, signed};

use super::Legaliser;

/// The bits of a count that a word's shift reads.
pub(super) const COUNT_MASK: u128 = 31;

impl Legaliser<'_> {
    pub(super) fn has(&self, op: Op) -> bool {
        self.target.on_words(op).is_some()
    }

    pub(super) fn number(&mut self, value: impl Into<i128>) -> Value {
        self.out.int(self.word, value.into())
    }

    pub(super) fn bits_constant(&mut self, bits: u128) -> Value {
        self.out.function.constant(self.word, bits)
    }

    pub(super) fn constant(&self, value: Value) -> Option<u128> {
        self.out.function.as_constant(value)
    }

    pub(super) fn is_zero(&self, value: Value) -> bool {
        self.constant(value) == Some(0)
    }

    pub(super) fn known(&self, value: Value) -> KnownBits {
        known_bits(self.out.function, self.out.model, value)
    }

    pub(super) fn sign_bits(&self, value: Value) -> u32 {
        let of_result = self.result_sign_bits.get(&value).copied();
        of_result.unwrap_or_else(|| sign_bits(self.out.function, self.out.model, value))
    }

    /// The first operand of `value` and its constant second, if it applies `op` to such.
    pub(super) fn with_constant(&self, value: Value, op: Op) -> Option<(Value, u128)> {
        let (found, [left, right, _]) = self.applied(value)?;
        (found == op).then(|| Some((left, self.constant(right)?)))?
    }

    /// The low bits of a word as a value of their own. This is no instruction.
    pub(super) fn narrowed(&mut self, word: Value, bits: u32) -> Value {
        match self.out.function.as_leaf(word) {
            _ if bits == self.word_bits => word,
            Some(Leaf::Constant(value)) => self.out.function.constant(Type::int(bits), value.get()),
            _ => self.out.op(Op::Trunc, Type::int(bits), &[word]),
        }
    }

    /// An operation whose second operand is a constant.
    pub(super) fn by(&mut self, op: Op, left: Value, right: impl Into<u128>) -> Value {
        let right = self.bits_constant(right.into());
        self.binary(op, left, right)
    }

    /// Copies of a word's top bit.
    pub(super) fn sign_of(&mut self, word: Value) -> Value {
        if self.known(word).is_non_negative() { self.number(0) } else { self.by(Op::AShr, word, self.word_bits - 1) }
    }

    pub(super) fn unary(&mut self, op: Op, operand: Value) -> Value {
        if let Some(bits) = self.constant(operand).and_then(|bits| eval::scalar(op, self.word, self.word, [bits, 0, 0]))
        {
            return self.bits_constant(bits);
        }
        match op {
            _ if self.has(op) => self.out.op(op, self.word, &[operand]),
            Op::Neg => {
                let zero = self.number(0);
                self.out.op(Op::Sub, self.word, &[zero, operand])
            }
            Op::Not => {
                let ones = self.number(-1);
                if self.has(Op::Xor) {
                    self.out.binary(Op::Xor, operand, ones)
                } else {
                    self.out.binary(Op::Sub, ones, operand)
                }
            }
            _ => self.expand_bit_count(op, operand),
        }
    }

    pub(super) fn binary(&mut self, op: Op, mut left: Value, mut right: Value) -> Value {
        if op.commutes() && self.constant(left).is_some() {
            (left, right) = (right, left);
        }
        if let Some(folded) = self.fold(op, left, right) {
            return folded;
        }
        if !self.has(op) {
            return self.expand(op, left, right);
        }
        if matches!(op, Op::Shl | Op::LShr | Op::AShr | Op::Rotl)
            && let Some((count, kept)) = self.with_constant(right, Op::And)
            && kept & COUNT_MASK == COUNT_MASK
        {
            right = count;
        }
        self.out.op(op, self.word, &[left, right])
    }

    fn fold(&mut self, op: Op, left: Value, right: Value) -> Option<Value> {
        let width = self.word_bits;
        let Some(bits) = self.constant(right) else {
            return match op {
                Op::Sub if self.is_zero(left) => Some(self.unary(Op::Neg, right)),
                Op::Shl | Op::LShr | Op::AShr if self.is_zero(left) => Some(left),
                Op::Sub | Op::Xor if left == right => Some(self.number(0)),
                Op::And | Op::Or if left == right => Some(left),
                Op::Add | Op::Sub | Op::And | Op::Or | Op::Xor => self.guarded_step(op, left, right),
                _ => None,
            };
        };
        if let Some(first) = self.constant(left) {
            return Some(self.bits_constant(eval::scalar(op, self.word, self.word, [first, bits, 0])?));
        }
        let is_shift = matches!(op, Op::Shl | Op::LShr | Op::AShr);
        Some(match (op, signed(bits, width)) {
            (Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr | Op::Rotl, 0) => left,
            (Op::And, -1) | (Op::UDiv | Op::SDiv, 1) => left,
            (Op::And | Op::Mul | Op::UMulHigh | Op::SMulHigh, 0) | (Op::Or, -1) => right,
            (Op::UMulHigh, 1) => self.number(0),
            (Op::Xor, -1) => self.unary(Op::Not, left),
            (Op::Sub, number) if self.has(Op::Add) && !self.is_long(number.wrapping_neg()) => {
                self.by(Op::Add, left, bits.wrapping_neg())
            }
            (Op::Add, number) if self.is_long(number) && !self.is_long(-number) => {
                self.by(Op::Sub, left, bits.wrapping_neg())
            }
            (Op::Mul, _) => self.multiply_by_constant(&[left], width, bits)?[0],
            (Op::UMulHigh, _) if bits.is_power_of_two() => self.by(Op::LShr, left, width - bits.ilog2()),
            (Op::UDiv, _) if bits.is_power_of_two() => self.by(Op::LShr, left, bits.ilog2()),
            (Op::URem, _) if bits.is_power_of_two() => self.by(Op::And, left, bits - 1),
            (Op::AShr, _) if bits >= width.into() => self.by(op, left, width - 1),
            _ if is_shift && bits >= width.into() => self.number(0),
            _ if is_shift => return self.fold_shift(op, left, bits as u32),
            (Op::And, _) if self.optimises() => return self.fold_mask(left, bits),
            _ => return None,
        })
    }

    pub(super) fn is_long(&self, number: i128) -> bool {
        self.target.machine.is_long(number as u64, self.word_bits)
    }

    fn fold_shift(&mut self, op: Op, word: Value, count: u32) -> Option<Value> {
        if let Some((source, earlier)) = self.with_constant(word, op) {
            return Some(self.by(op, source, earlier + u128::from(count)));
        }
        let possible = if self.optimises() { self.known(word).possible() } else { return None };
        let rest = if op == Op::Shl { (possible << count) & mask(self.word_bits) } else { possible >> count };
        (rest == 0).then(|| self.number(0))
    }

    fn fold_mask(&mut self, word: Value, kept: u128) -> Option<Value> {
        let possible = self.known(word).possible();
        if possible & kept == 0 {
            return Some(self.number(0));
        }
        if possible & !kept == 0 {
            return Some(word);
        }
        if let Some((source, earlier)) = self.with_constant(word, Op::And) {
            return Some(self.by(Op::And, source, earlier & kept));
        }
        if let Some((Op::Or, [left, right, _])) = self.applied(word)
            && let Some((_, other)) =
                [(left, right), (right, left)].into_iter().find(|it| self.known(it.0).possible() & kept == 0)
            && !matches!(self.applied(other), Some((Op::Or, _)))
        {
            return Some(self.by(Op::And, other, kept));
        }
        // An extension that the mask undoes.
        let (Op::SExt, [narrow, ..]) = self.applied(word)? else { return None };
        let (Op::Trunc, [source, ..]) = self.applied(narrow)? else { return None };
        (kept <= mask(self.ty(narrow).lane_bits())).then(|| self.by(Op::And, source, kept))
    }

    fn expand(&mut self, op: Op, left: Value, right: Value) -> Value {
        match op {
            Op::Add => {
                let negated = self.unary(Op::Neg, right);
                self.out.binary(Op::Sub, left, negated)
            }
            Op::Or => {
                let common = self.binary(Op::And, left, right);
                let own = self.binary(Op::Sub, left, common);
                self.binary(Op::Add, own, right)
            }
            Op::Xor => {
                let (either, both) = (self.binary(Op::Or, left, right), self.binary(Op::And, left, right));
                self.binary(Op::Sub, either, both)
            }
            Op::Shl | Op::LShr | Op::AShr => self.expand_shift(op, left, right),
            Op::Rotl => self.rotate_by_shifts(&[left], self.word_bits, right)[0],
            Op::SMulHigh | Op::UMulHigh => self.expand_high_product(op, left, right),
            Op::SRem if self.has(Op::SDiv) => self.remainder(Op::SDiv, left, right),
            Op::URem if self.has(Op::UDiv) => self.remainder(Op::UDiv, left, right),
            Op::Sub | Op::And => self.out.binary(op, left, right),
            _ => self.call_integer_routine(op, self.word_bits, &[left], &[right])[0],
        }
    }

    fn remainder(&mut self, division: Op, dividend: Value, divisor: Value) -> Value {
        let quotient = self.binary(division, dividend, divisor);
        let product = self.binary(Op::Mul, quotient, divisor);
        self.binary(Op::Sub, dividend, product)
    }
}
