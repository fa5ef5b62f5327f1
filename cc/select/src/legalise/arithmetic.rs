//! Integers of any width, as lists of words: the dispatch, logic, addition and division.

use smallvec::SmallVec;
use zsim_ir::{Op, Type, Value};
use zsim_isa::{FormId, mask, signed};

use super::{Legaliser, Parts, one};
use crate::target::Link;

impl Legaliser<'_> {
    pub(super) fn integer_constant(&mut self, bits: u32, value: u128) -> Parts {
        let (value, width) = (signed(value, bits), self.word_bits);
        (0..self.words_in(bits) as u32).map(|index| self.number(value >> (index * width).min(127))).collect()
    }

    /// The value of an integer whose words are all constants, if it has at most 128 bits.
    pub(super) fn as_integer_constant(&self, parts: &[Value], bits: u32) -> Option<u128> {
        let gather = |value: u128, &part: &Value| Some(value << self.word_bits | self.constant(part)?);
        Some(parts.iter().rev().try_fold(0, gather).filter(|_| bits <= 128)? & mask(bits))
    }

    /// An operation on integers of `bits`, whose result has `result_bits`.
    pub(super) fn integer(&mut self, op: Op, result_bits: u32, bits: u32, args: [&[Value]; 3]) -> Parts {
        let [left, right, carry] = args;
        match op {
            Op::Trunc | Op::ZExt | Op::SExt => self.resize(left, bits, result_bits, op == Op::SExt),
            Op::Add | Op::Sub => self.add(op, left, right),
            // This needs no more instructions than subtracting from zero, and no more registers than it was given.
            Op::Neg
                if left.len() > 1
                    && self.has_carry(false)
                    && left.iter().all(|&word| self.constant(word).is_none()) =>
            {
                let (inverse, one) = (self.integer(Op::Not, bits, bits, args), self.integer_constant(bits, 1));
                self.add(Op::Add, &inverse, &one)
            }
            Op::Neg => {
                let zero = self.integer_constant(bits, 0);
                self.add(Op::Sub, &zero, left)
            }
            Op::Not => left.iter().map(|&word| self.unary(op, word)).collect(),
            Op::And | Op::Or | Op::Xor => {
                let right = self.shortest_mask(right, bits);
                self.each_word(op, left, &right)
            }
            Op::Mul => self.multiply(left, right, bits),
            Op::SMulHigh | Op::UMulHigh => self.high_product(op, left, right, bits),
            Op::SDiv | Op::UDiv | Op::SRem | Op::URem => self.divide(op, left, right, bits),
            Op::Shl | Op::LShr | Op::AShr => self.shift(op, left, bits, right[0]),
            Op::Rotl => self.rotate(left, bits, right[0]),
            Op::Clz | Op::Ctz | Op::Popcount => self.count_bits(op, left, bits),
            Op::Bswap => self.swap_bytes(left, bits),
            Op::AddCarry | Op::SubBorrow => one(self.carry_out(op, left, right, bits, carry[0])),
            _ => one(self.compare(op, left, right, bits)),
        }
    }

    pub(super) fn each_word(&mut self, op: Op, left: &[Value], right: &[Value]) -> Parts {
        left.iter().zip(right).map(|(&left, &right)| self.binary(op, left, right)).collect()
    }

    /// Gives a constant zeros above its width, which keeps what is known of the result, unless that makes it long.
    fn shortest_mask(&mut self, parts: &[Value], bits: u32) -> Parts {
        let top_bits = self.top_bits(bits);
        match parts.last().and_then(|&top| self.constant(top)).map(|top| top & mask(top_bits)) {
            Some(top)
                if top_bits < self.word_bits && (!self.is_long(top as i128) || self.is_long(signed(top, top_bits))) =>
            {
                self.extend_top(parts, bits, false)
            }
            _ => Parts::from_slice(parts),
        }
    }

    /// The forms for the lowest word of a long sum or difference, and for the others.
    fn links(&self, subtracts: bool) -> Option<[FormId; 2]> {
        let link = |reads_carry| self.target.link(Link { subtracts, reads_carry });
        Some([link(false)?, link(true)?])
    }

    pub(super) fn has_carry(&self, subtracts: bool) -> bool {
        self.links(subtracts).is_some()
    }

    /// Adds or subtracts.
    pub(super) fn add(&mut self, op: Op, left: &[Value], right: &[Value]) -> Parts {
        if let ([left], [right]) = (left, right) {
            return one(self.binary(op, *left, *right));
        }
        let carries_nothing =
            |(&left, &right): (&Value, &Value)| self.is_zero(right) || (op == Op::Add && self.is_zero(left));
        let quiet = left.iter().zip(right).take_while(|&pair| carries_nothing(pair)).count().min(left.len() - 1);
        let mut sum = self.each_word(op, &left[..quiet], &right[..quiet]);
        let (left, right) = (&left[quiet..], &right[quiet..]);
        if left.len() == 1 {
            sum.push(self.binary(op, left[0], right[0]));
        } else if let Some([first, later]) = self.links(op == Op::Sub) {
            let mut carry = None;
            for (&left, &right) in left.iter().zip(right) {
                let (word, next) =
                    self.chain_step(if carry.is_some() { later } else { first }, op, [left, right], carry);
                sum.push(word);
                carry = Some(next);
            }
        } else {
            sum.extend(self.add_by_comparing(op, left, right));
        }
        sum
    }

    fn chain_step(&mut self, form: FormId, op: Op, mut words: [Value; 2], carry: Option<Value>) -> (Value, Value) {
        if op.commutes() && self.constant(words[0]).is_some() {
            words.swap(0, 1);
        }
        let form = self.with_immediates(form, &words);
        let args: SmallVec<[Value; 3]> = words.into_iter().chain(carry).collect();
        let results = self.out.call(self.target.callee(form), &args, &[self.word, Type::BOOL]);
        (results[0], results[1])
    }

    /// A word has carried if it wrapped round.
    fn add_by_comparing(&mut self, op: Op, left: &[Value], right: &[Value]) -> Parts {
        let mut sum = Parts::new();
        let mut carry = self.number(0);
        for (&left_word, &right_word) in left.iter().zip(right) {
            let partial = self.binary(op, left_word, right_word);
            let total = self.binary(op, partial, carry);
            sum.push(total);
            if sum.len() < left.len() {
                let wraps = if op == Op::Add { Op::ULt } else { Op::UGt };
                let (first, second) =
                    (self.compare_words(wraps, partial, left_word), self.compare_words(wraps, total, partial));
                let either = self.combine(Op::Or, first, second);
                carry = self.truth_as_word(either);
            }
        }
        sum
    }

    /// `a + b + c` carries if `a > !b`, or if they are equal and `c` is set. `a - b - c` borrows likewise if `a < b`.
    fn carry_out(&mut self, op: Op, left: &[Value], right: &[Value], bits: u32, carry: Value) -> Value {
        let (right, strict, loose) = match op {
            Op::AddCarry => (self.integer(Op::Not, bits, bits, [right, &[], &[]]), Op::UGt, Op::UGe),
            _ => (Parts::from_slice(right), Op::ULt, Op::ULe),
        };
        let surely = self.compare(strict, left, &right, bits);
        if self.is_zero(carry) {
            return surely;
        }
        let possibly = self.compare(loose, left, &right, bits);
        let helped = self.combine(Op::And, possibly, carry);
        self.combine(Op::Or, helped, surely)
    }

    fn divide(&mut self, op: Op, dividend: &[Value], divisor: &[Value], bits: u32) -> Parts {
        let with_sign = matches!(op, Op::SDiv | Op::SRem);
        if !with_sign
            && let Some(power) = self.as_integer_constant(divisor, bits).filter(|value| value.is_power_of_two())
        {
            if op == Op::UDiv {
                return self.shift_by(Op::LShr, dividend, bits, power.ilog2());
            }
            let kept = self.integer_constant(bits, power - 1);
            return self.each_word(Op::And, dividend, &kept);
        }
        let (dividend, divisor) =
            (self.extend_top(dividend, bits, with_sign), self.extend_top(divisor, bits, with_sign));
        let mut count = self.significant(&dividend, with_sign).len().max(self.significant(&divisor, with_sign).len());
        // The least number over -1 needs one more bit.
        let may_overflow =
            op == Op::SDiv && self.known(divisor[0]).zeros == 0 && self.sign_bits(dividend[count - 1]) < 2;
        count = (count + usize::from(may_overflow)).min(dividend.len());
        let narrow_bits = bits.min(count as u32 * self.word_bits);
        let result = match count {
            1 => one(self.binary(op, dividend[0], divisor[0])),
            _ => self.call_integer_routine(op, narrow_bits, &dividend[..count], &divisor[..count]),
        };
        self.resize(&result, narrow_bits, bits, with_sign)
    }
}
