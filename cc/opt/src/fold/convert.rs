//! Rules for changes of width and type, and the conversions that reading memory as another type implies.

use zsim_ir::{Kind, Op, Type, Value};
use zsim_isa::mask;

use super::Folder;
use crate::memory::parts::is_dense;

impl Folder<'_> {
    pub(super) fn fold_truncation(&mut self, source: Value, to: Type) -> Option<Value> {
        let (op, left, right) = self.parts(source)?;
        let kept = mask(to.lane_bits());
        match op {
            Op::Trunc => return Some(self.operation(op, to, &[left])),
            Op::ZExt | Op::SExt => return Some(self.resize(left, to, op)),
            Op::And if self.constant(right).is_some_and(|bits| bits & kept == kept) => {
                return Some(self.operation(Op::Trunc, to, &[left]));
            }
            Op::Or | Op::Xor | Op::Add => {
                for (operand, other) in [(left, right), (right, left)] {
                    if self.known(other).possible() & kept == 0 {
                        return Some(self.operation(Op::Trunc, to, &[operand]));
                    }
                }
            }
            _ => {}
        }
        self.narrow(source, to)
    }

    /// Does the arithmetic of a truncated value in fewer words.
    fn narrow(&mut self, source: Value, to: Type) -> Option<Value> {
        let narrow = Type::int(to.lane_bits().max(self.context.model.word_bits));
        if narrow.lane_bits() >= self.width(source) || !self.has_one_use(source) {
            return None;
        }
        let Kind::Op(op, mut args, _) = *self.function.kind(source) else { return None };
        let narrowed = match op {
            Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Neg | Op::Not => 0..op.arity(),
            Op::Shl if self.constant(args[1])? < narrow.lane_bits().into() => 0..2,
            Op::Select => 1..3,
            _ => return None,
        };
        for operand in &mut args[narrowed] {
            *operand = self.operation(Op::Trunc, narrow, &[*operand]);
        }
        let result = self.operation(op, narrow, &args[..op.arity()]);
        Some(self.resize(result, to, Op::ZExt))
    }

    pub(super) fn fold_extension(&mut self, op: Op, source: Value, to: Type) -> Option<Value> {
        let width = self.width(source);
        match self.parts(source) {
            Some((inner, original, _)) if inner == op || inner == Op::ZExt => {
                return Some(self.operation(inner, to, &[original]));
            }
            Some((Op::Trunc, original, _)) => {
                let dropped = self.width(original) - width;
                let is_restored = match op {
                    Op::SExt => self.signs(original) > dropped,
                    _ => self.known(original).leading_zeros() >= dropped,
                };
                if is_restored {
                    return Some(self.resize(original, to, op));
                }
                if op == Op::ZExt && self.ty(original) == to {
                    return Some(self.immediate(Op::And, original, mask(width)));
                }
            }
            _ => {}
        }
        let is_wide = to.lane_bits() > self.context.model.word_bits;
        (op == Op::SExt && is_wide && self.known(source).is_non_negative()).then(|| self.resize(source, to, Op::ZExt))
    }

    pub(super) fn fold_bitcast(&mut self, source: Value, to: Type) -> Option<Value> {
        if self.ty(source) == to {
            return Some(source);
        }
        self.unary_of(source, Op::Bitcast).map(|original| self.bitcast(original, to))
    }

    /// The integer that has as many bytes as a type takes in memory, if there is one.
    pub fn memory_integer(&self, ty: Type) -> Option<Type> {
        let (model, bits) = (self.context.model, self.context.model.size(ty) * 8);
        ((ty.is_int() || is_dense(model, ty)) && bits <= zsim_isa::MAX_INT_BITS).then(|| Type::int(bits))
    }

    /// The bytes that storing a value writes, as an integer of type `bytes`, its `memory_integer`.
    pub fn bytes_of(&mut self, value: Value, bytes: Type) -> Value {
        match self.ty(value) {
            ty if ty == self.context.model.word() => self.resize(value, bytes, Op::SExt),
            ty if ty.is_int() => self.resize(value, bytes, Op::ZExt),
            _ => self.bitcast(value, bytes),
        }
    }

    /// What a load of `ty` gives, `offset` bytes into where `stored` was put. It must lie inside.
    pub fn reload(&mut self, stored: Value, offset: u32, ty: Type) -> Option<Value> {
        if self.ty(stored) == ty {
            return Some(stored);
        }
        let (whole, part) = (self.memory_integer(self.ty(stored))?, self.memory_integer(ty)?);
        if whole == part && !ty.is_int() && !self.ty(stored).is_int() {
            return Some(self.bitcast(stored, ty));
        }
        let bytes = self.bytes_of(stored, whole);
        let shifted = self.immediate(Op::LShr, bytes, (offset * 8).into());
        let low = self.resize(shifted, if ty.is_int() { ty } else { part }, Op::ZExt);
        Some(self.bitcast(low, ty))
    }

    /// What a load of `ty` gives from memory that is filled with one byte.
    pub fn repeated(&mut self, byte: Value, ty: Type) -> Option<Value> {
        if self.constant(byte) == Some(0) {
            return Some(self.int(ty, 0));
        }
        let whole = self.memory_integer(ty)?;
        let wide = self.resize(byte, whole, Op::ZExt);
        let filled = self.immediate(Op::Mul, wide, u128::MAX / 0xff);
        self.reload(filled, 0, ty)
    }
}
