//! Multiplication: by shifts and additions, by products of words, or by a support routine.

use smallvec::SmallVec;
use zsim_cost::{CYCLE, Cost};
use zsim_ir::{Op, Value};
use zsim_isa::{MAX_INT_BITS, mask, signed};

use super::{Legaliser, Parts, one};
use crate::Goal;

/// The most pairs of words that are multiplied inline, where a routine could do it.
const INLINE_PRODUCTS: usize = 6;
/// The most instructions that stand in for a multiplication in small code.
const SMALL_STEPS: Cost = 4;

impl Legaliser<'_> {
    pub(super) fn multiply(&mut self, left: &[Value], right: &[Value], bits: u32) -> Parts {
        if let ([left], [right]) = (left, right) {
            return one(self.binary(Op::Mul, *left, *right));
        }
        for (variable, constant) in [(left, right), (right, left)] {
            if let Some(factor) = self.as_integer_constant(constant, bits)
                && let Some(product) = self.multiply_by_constant(variable, bits, factor)
            {
                return product;
            }
        }
        let count = left.len();
        let is_native = self.has(Op::Mul) && (self.has(Op::UMulHigh) || self.has(Op::SMulHigh));
        let unsigned = [left, right].map(|factor| self.significant(factor, false));
        if let [&[left], &[right]] = [left, right].map(|factor| self.significant(factor, true))
            && is_native
            && unsigned[0].len() + unsigned[1].len() > 2
        {
            let product = [self.binary(Op::Mul, left, right), self.binary(Op::SMulHigh, left, right)];
            return self.resize(&product, 2 * self.word_bits, bits, true);
        }
        let products: usize = (0..unsigned[0].len()).map(|row| unsigned[1].len().min(count - row)).sum();
        let limit = if self.job.goal == Goal::Size { 3 } else { INLINE_PRODUCTS };
        if (is_native && products <= limit) || bits > MAX_INT_BITS || self.is_routine_for(Op::Mul, bits) {
            return self.schoolbook(unsigned[0], unsigned[1], count);
        }
        // A narrower routine is quicker, and will do if the product fits it.
        let needed =
            |with_sign| [left, right].iter().map(|factor| self.significant(factor, with_sign).len()).sum::<usize>();
        let (words, with_sign) = (needed(false), false).min((needed(true), true));
        let (words, needed) = (words.min(count), bits.min(words as u32 * self.word_bits));
        let product = self.call_integer_routine(Op::Mul, needed, &left[..words], &right[..words]);
        self.resize(&product, needed, bits, with_sign)
    }

    /// The low `count` words of the product of two unsigned numbers.
    fn schoolbook(&mut self, left: &[Value], right: &[Value], count: usize) -> Parts {
        let zero = self.number(0);
        let mut total = Parts::from_elem(zero, count);
        for (row, &factor) in left.iter().enumerate() {
            // Products two columns apart do not overlap, so each set of them is one number to add.
            for first in 0..2 {
                let mut addend = Parts::from_elem(zero, count);
                for (column, &other) in right.iter().enumerate().take(count - row).skip(first).step_by(2) {
                    addend[row + column] = self.binary(Op::Mul, factor, other);
                    if let Some(above) = addend.get_mut(row + column + 1) {
                        *above = self.binary(Op::UMulHigh, factor, other);
                    }
                }
                total = self.add(Op::Add, &total, &addend);
            }
        }
        total
    }

    /// Horner's rule over the factor's signed digits, if that is cheaper than multiplying.
    pub(super) fn multiply_by_constant(&mut self, value: &[Value], bits: u32, factor: u128) -> Option<Parts> {
        let digits = signed_digits(factor, bits);
        let Some((&(mut position, is_negative), lower)) = digits.split_last() else {
            return Some(self.integer_constant(bits, 0));
        };
        let words = value.len() as Cost;
        let shifts = lower.len() as Cost + Cost::from(digits[0].0 > 0);
        let copies = Cost::from(!lower.is_empty());
        let steps = (lower.len() as Cost + Cost::from(is_negative) + copies) * words + shifts * (4 * words - 3);
        let budget = match self.target.on_words(Op::Mul) {
            Some(native) => native.cost * (2 * words - 1) + CYCLE * Cost::from(self.is_long(signed(factor, bits))) - 1,
            None if self.job.goal == Goal::Size => SMALL_STEPS * words * CYCLE,
            None => self.target.costs.support_routine().cost() * words,
        };
        let is_power = lower.is_empty() && !is_negative && (position == 0 || self.has(Op::Shl));
        if !is_power && (steps * CYCLE > budget || !self.has(Op::Shl)) {
            return None;
        }
        let zero = self.integer_constant(bits, 0);
        let mut total = self.add(if is_negative { Op::Sub } else { Op::Add }, &zero, value);
        for &(next, subtracts) in lower.iter().rev() {
            total = self.shift_by(Op::Shl, &total, bits, position - next);
            total = self.add(if subtracts { Op::Sub } else { Op::Add }, &total, value);
            position = next;
        }
        Some(self.shift_by(Op::Shl, &total, bits, position))
    }

    pub(super) fn high_product(&mut self, op: Op, left: &[Value], right: &[Value], bits: u32) -> Parts {
        if bits == self.word_bits {
            return one(self.binary(op, left[0], right[0]));
        }
        self.high_half(left, right, bits, op == Op::SMulHigh)
    }

    fn high_half(&mut self, left: &[Value], right: &[Value], bits: u32, with_sign: bool) -> Parts {
        let [left, right] = [left, right].map(|factor| self.resize(factor, bits, 2 * bits, with_sign));
        let product = self.multiply(&left, &right, 2 * bits);
        let high = self.shift_by(Op::LShr, &product, 2 * bits, bits);
        self.resize(&high, 2 * bits, bits, false)
    }

    /// The high half of a product of words, on a machine without that instruction.
    pub(super) fn expand_high_product(&mut self, op: Op, left: Value, right: Value) -> Value {
        let other = if op == Op::SMulHigh { Op::UMulHigh } else { Op::SMulHigh };
        if !self.has(Op::Mul) && !self.has(other) && !self.is_multiply_routine() {
            return self.high_half(&[left], &[right], self.word_bits, op == Op::SMulHigh)[0];
        }
        if op == Op::UMulHigh && !self.has(other) {
            return self.high_product_of_halves(left, right);
        }
        // Read with a sign, a factor is less by 2^width if its top bit is set.
        let mut high = self.binary(other, left, right);
        for (tested, added) in [(left, right), (right, left)] {
            let sign = self.sign_of(tested);
            let correction = self.binary(Op::And, added, sign);
            high = self.binary(if op == Op::SMulHigh { Op::Sub } else { Op::Add }, high, correction);
        }
        high
    }

    fn high_product_of_halves(&mut self, left: Value, right: Value) -> Value {
        let half = self.word_bits / 2;
        let mut split = |word| (self.by(Op::And, word, mask(half)), self.by(Op::LShr, word, half));
        let ((left_low, left_high), (right_low, right_high)) = (split(left), split(right));
        let mut multiply_add = |a, b, addend| {
            let product = self.binary(Op::Mul, a, b);
            let sum = if let Some(addend) = addend { self.binary(Op::Add, product, addend) } else { product };
            (sum, self.by(Op::And, sum, mask(half)), self.by(Op::LShr, sum, half))
        };
        let (_, _, carried) = multiply_add(left_low, right_low, None);
        let (_, middle, first_carry) = multiply_add(left_high, right_low, Some(carried));
        let (_, _, second_carry) = multiply_add(left_low, right_high, Some(middle));
        let (high, _, _) = multiply_add(left_high, right_high, Some(first_carry));
        self.binary(Op::Add, high, second_carry)
    }
}

/// The fewest powers of two that add up to `factor`, from the lowest, each with whether it is subtracted.
fn signed_digits(mut factor: u128, bits: u32) -> SmallVec<[(u32, bool); 8]> {
    let mut digits = SmallVec::new();
    factor &= mask(bits);
    while factor != 0 {
        let position = factor.trailing_zeros();
        // Two ones on their own are added: subtracting would take no fewer steps, and a longer shift.
        let subtracts = (factor >> position) & 3 == 3 && factor >> position != 3;
        digits.push((position, subtracts));
        factor = if subtracts { factor.wrapping_add(1 << position) } else { factor - (1 << position) } & mask(bits);
    }
    digits
}
