//! Scalar floats: native where the machine has the operation, and otherwise a support routine on their bits.

use zsim_ir::{Op, Type, Value};
use zsim_isa::mask;

use super::support::Routine;
use super::{Legaliser, Parts, one};

/// The narrowest integer that the conversion routines take.
const CONVERTED_BITS: u32 = 32;

impl Legaliser<'_> {
    pub(super) fn float(&mut self, op: Op, ty: Type, from: Type, left: &[Value], right: &[Value]) -> Parts {
        match op {
            Op::SToF | Op::UToF if from == Type::BOOL => {
                let word = self.truth_as_word(left[0]);
                self.integer_to_float(op, ty, 1, &[word])
            }
            Op::SToF | Op::UToF => self.integer_to_float(op, ty, from.lane_bits(), left),
            Op::FToS | Op::FToU => {
                let parts = self.float_to_integer(op, ty.lane_bits(), from, left);
                if ty == Type::BOOL { one(self.low_bit(parts[0])) } else { parts }
            }
            _ if op.is_compare() => one(self.compare_floats(op, from, left, right)),
            _ => self.float_arithmetic(op, ty, from, left, right),
        }
    }

    fn float_arithmetic(&mut self, op: Op, ty: Type, from: Type, left: &[Value], right: &[Value]) -> Parts {
        let has = |op| self.target.native(op, ty, from).is_some();
        if op == Op::FDiv
            && has(Op::FMul)
            && let Some(reciprocal) = self.constant(right[0]).and_then(|bits| zsim_isa::exact_reciprocal(ty, bits))
        {
            let reciprocal = self.out.function.constant(ty, reciprocal);
            return one(self.out.binary(Op::FMul, left[0], reciprocal));
        }
        match op {
            _ if has(op) => one(self.out.op(op, ty, &[left, right].concat())),
            Op::FAdd | Op::FSub if has(Op::FAdd) || has(Op::FSub) => {
                let negated = self.float_arithmetic(Op::FNeg, ty, ty, right, &[]);
                one(self.out.binary(if op == Op::FAdd { Op::FSub } else { Op::FAdd }, left[0], negated[0]))
            }
            Op::FNeg | Op::FAbs => {
                let mut bits = self.bits_of(ty, left);
                let (top, sign) = (bits.len() - 1, 1u128 << (self.top_bits(ty.lane_bits()) - 1));
                bits[top] = if op == Op::FNeg {
                    self.by(Op::Xor, bits[top], sign)
                } else {
                    self.by(Op::And, bits[top], sign - 1)
                };
                self.with_bits(ty, &bits)
            }
            // These are C functions, which take floats as any other does.
            Op::FSqrt | Op::FMin | Op::FMax => self.call_routine(Routine::Float(op, ty), &[left, right].concat(), ty),
            _ => {
                let result =
                    self.call_on_bits(Routine::Float(op, from), from, [left, right], Type::int(ty.lane_bits()));
                self.with_bits(ty, &result)
            }
        }
    }

    fn call_on_bits(&mut self, routine: Routine, ty: Type, floats: [&[Value]; 2], result: Type) -> Parts {
        let args: Parts =
            floats.into_iter().filter(|float| !float.is_empty()).flat_map(|float| self.bits_of(ty, float)).collect();
        self.call_routine(routine, &args, result)
    }

    fn compare_floats(&mut self, op: Op, ty: Type, left: &[Value], right: &[Value]) -> Value {
        if !self.is_in_words(ty)
            && let Some(truth) = self.comparison(op, left[0], right[0])
        {
            return truth;
        }
        let order = self.call_on_bits(Routine::Float(op, ty), ty, [left, right], self.word)[0];
        let test = match op {
            Op::FEq => Op::Eq,
            Op::FNe => Op::Ne,
            Op::FLt => Op::SLt,
            Op::FLe => Op::SLe,
            Op::FGt => Op::SGt,
            _ => Op::SGe,
        };
        let zero = self.number(0);
        self.compare_words(test, order, zero)
    }

    fn integer_to_float(&mut self, op: Op, ty: Type, bits: u32, value: &[Value]) -> Parts {
        let with_sign = op == Op::SToF;
        let value = self.extend_top(value, bits, with_sign);
        let value = self.significant(&value, with_sign);
        let bits = bits.min(value.len() as u32 * self.word_bits);
        if let [word] = *value {
            let either =
                [Op::SToF, Op::UToF].into_iter().filter(|&other| other == op || self.known(word).is_non_negative());
            if let Some(op) = either.into_iter().find(|&op| self.target.native(op, ty, self.word).is_some()) {
                return one(self.out.op(op, ty, &[word]));
            }
        }
        let mode = bits.next_power_of_two().max(CONVERTED_BITS);
        let value = self.resize(value, bits, mode, with_sign);
        let result = self.call_routine(Routine::Convert(op, ty, mode), &value, Type::int(ty.lane_bits()));
        self.with_bits(ty, &result)
    }

    /// Converts to the next width that the machine or the library has, and saturates from there.
    fn float_to_integer(&mut self, op: Op, bits: u32, from: Type, value: &[Value]) -> Parts {
        let (mode, mut result) = if bits <= self.word_bits && self.target.native(op, self.word, from).is_some() {
            (self.word_bits, one(self.out.op(op, self.word, value)))
        } else {
            let mode = bits.next_power_of_two().max(CONVERTED_BITS);
            (mode, self.call_on_bits(Routine::Convert(op, from, mode), from, [value, &[]], Type::int(mode)))
        };
        let limits: &[(Op, u128)] = match op {
            _ if bits == mode => &[],
            Op::FToS => &[(Op::SGt, mask(bits - 1)), (Op::SLt, !mask(bits - 1))],
            _ => &[(Op::UGt, mask(bits))],
        };
        let (exact, count) = (result.clone(), self.words_in(bits));
        for &(beyond, limit) in limits {
            let limit = self.integer_constant(mode, limit);
            let saturates = self.compare(beyond, &exact, &limit, mode);
            result = self.choose(saturates, &limit[..count], &result[..count]);
        }
        self.resize(&result, mode, bits, false)
    }
}
