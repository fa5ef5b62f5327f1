//! Rules for floats. Each keeps every bit of the result, NaNs included.

use zsim_ir::{Op, Type, Value};

use super::Folder;

impl Folder<'_> {
    pub(super) fn fold_float(&mut self, op: Op, ty: Type, left: Value, right: Value) -> Option<Value> {
        match op {
            Op::FNeg => self.unary_of(left, Op::FNeg),
            Op::FAbs => {
                let inner = self.unary_of(left, Op::FNeg).or(self.unary_of(left, Op::FAbs))?;
                Some(self.unary(Op::FAbs, inner))
            }
            Op::FDiv => self.exact_reciprocal(right).map(|reciprocal| self.binary(Op::FMul, left, reciprocal)),
            Op::FConvert if ty == Type::F32 => self.round_once(left),
            Op::SToF | Op::UToF => {
                let (extension, source, _) = self.parts(left)?;
                let word = self.context.model.word();
                let is_narrowed = self.width(left) > word.lane_bits() && self.width(source) <= word.lane_bits();
                let conversion = match extension {
                    Op::ZExt if is_narrowed => Op::UToF,
                    Op::SExt if is_narrowed && op == Op::SToF => op,
                    _ => return None,
                };
                let source = self.resize(source, word, extension);
                Some(self.operation(conversion, ty, &[source]))
            }
            _ if op.is_compare() && (self.is_nan(left) || self.is_nan(right)) => {
                Some(self.int(ty, (op == Op::FNe).into()))
            }
            _ if op.is_compare() => {
                let (left, right) = (self.as_single(left)?, self.as_single(right)?);
                Some(self.binary(op, left, right))
            }
            _ => None,
        }
    }

    fn is_nan(&self, value: Value) -> bool {
        let ty = self.ty(value).lane_type();
        self.constant(value)
            .is_some_and(|bits| zsim_isa::eval::scalar(Op::FNe, Type::BOOL, ty, [bits, bits, 0]) == Some(1))
    }

    /// The reciprocal of a power of two.
    fn exact_reciprocal(&mut self, divisor: Value) -> Option<Value> {
        let (bits, ty) = (self.constant(divisor)?, self.ty(divisor));
        Some(self.int(ty, zsim_isa::exact_reciprocal(ty, bits)?))
    }

    /// The `f32` that an `f64` exactly equals.
    fn as_single(&mut self, value: Value) -> Option<Value> {
        if self.ty(value) != Type::F64 {
            return None;
        }
        let Some(bits) = self.constant(value) else { return self.unary_of(value, Op::FConvert) };
        let number = f64::from_bits(bits as u64);
        (f64::from(number as f32) == number).then(|| self.int(Type::F32, (number as f32).to_bits().into()))
    }

    /// One basic operation on singles gives the same whether or not it is rounded to a double first.
    fn round_once(&mut self, double: Value) -> Option<Value> {
        let (op, left, right) = self.parts(double).filter(|_| self.has_one_use(double))?;
        match op {
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv => {
                let (left, right) = (self.as_single(left)?, self.as_single(right)?);
                Some(self.binary(op, left, right))
            }
            Op::FSqrt => self.as_single(left).map(|single| self.unary(op, single)),
            _ => None,
        }
    }
}
