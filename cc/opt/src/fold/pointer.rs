//! Rules for addresses.

use zsim_ir::{Kind, Leaf, Linkage, Op, Value};
use zsim_isa::signed;

use super::Folder;
use crate::support::values::{Base, split_offset};

/// How many levels of an index a constant is taken out of.
const INDEX_DEPTH: u32 = 4;

impl Folder<'_> {
    pub(super) fn fold_pointer_add(&mut self, pointer: Value, offset: Value) -> Option<Value> {
        let ty = self.ty(pointer);
        let outer = match *self.function.kind(pointer) {
            Kind::PtrAdd(base, first) => self.constant(first).map(|bytes| (base, bytes)),
            _ => None,
        };
        if let Some(bytes) = self.constant(offset) {
            return match self.function.as_leaf(pointer) {
                _ if bytes == 0 => Some(pointer),
                Some(Leaf::Constant(address)) => Some(self.int(ty, address.get() + bytes)),
                Some(Leaf::Symbol(symbol, first)) => {
                    let total = signed(bytes.wrapping_add(first as u128), self.width(pointer));
                    Some(self.function.leaf(Leaf::Symbol(symbol, total as i32), ty))
                }
                _ => outer.map(|(base, first)| self.offset(base, (first + bytes) as i64)),
            };
        }
        let (base, first) = match self.function.as_leaf(pointer) {
            Some(Leaf::Symbol(symbol, first)) => (self.function.leaf(Leaf::Symbol(symbol, 0), ty), first as u128),
            _ => outer.unwrap_or((pointer, 0)),
        };
        let (index, second) = self.take_constant(offset, INDEX_DEPTH).unwrap_or((offset, 0));
        if (base, index) == (pointer, offset) {
            return None;
        }
        let indexed = self.pointer_add(base, index);
        Some(self.offset(indexed, first.wrapping_add(second) as i64))
    }

    /// An index as a simpler one plus a constant.
    fn take_constant(&mut self, index: Value, depth: u32) -> Option<(Value, u128)> {
        let (op, left, right) = self.parts(index).filter(|_| depth > 0)?;
        if let Some(split) = self.immediate_of(index, Op::Add) {
            return Some(split);
        }
        if op == Op::Trunc {
            let (inner, addend) = self.take_constant(left, depth - 1)?;
            return Some((self.operation(op, self.ty(index), &[inner]), addend));
        }
        let factor = match op {
            Op::Shl => 1 << self.shift_of(index, op)?.1,
            Op::Mul => self.constant(right)?,
            Op::Neg => u128::MAX,
            _ => return None,
        };
        let (inner, addend) = self.take_constant(left, depth - 1)?;
        Some((self.immediate(Op::Mul, inner, factor), addend.wrapping_mul(factor)))
    }

    /// Two addresses, as integers, that have the same base.
    pub(super) fn fold_pointer_difference(&mut self, left: Value, right: Value) -> Option<Value> {
        let address = |value| self.unary_of(value, Op::Bitcast).filter(|&pointer| self.ty(pointer).is_pointer());
        let split = |pointer| {
            let (base, bytes) = split_offset(self.function, self.context.model, pointer);
            let Base::Value(value) = base else { return [(base, None, bytes); 2] };
            let Kind::PtrAdd(inner, index) = *self.function.kind(value) else { return [(base, None, bytes); 2] };
            let (inner, more) = split_offset(self.function, self.context.model, inner);
            [(base, None, bytes), (inner, Some(index), bytes + more)]
        };
        let (minuends, subtrahends) = (split(address(left)?), split(address(right)?));
        let mut pairs = minuends.into_iter().flat_map(|first| subtrahends.map(|second| (first, second)));
        let (first, second) = pairs.find(|(first, second)| first.0 == second.0)?;
        let zero = self.int(self.ty(left), 0);
        let difference = self.binary(Op::Sub, first.1.unwrap_or(zero), second.1.unwrap_or(zero));
        Some(self.immediate(Op::Add, difference, (first.2 - second.2) as u128))
    }

    pub(super) fn fold_pointer_comparison(&mut self, op: Op, left: Value, right: Value) -> Option<Value> {
        let model = self.context.model;
        let ((first, a), (second, b)) =
            (split_offset(self.function, model, left), split_offset(self.function, model, right));
        let is_equality = matches!(op, Op::Eq | Op::Ne);
        let is_within = |base, offset: i64| self.object_size(base).is_some_and(|size| (0..=size).contains(&offset));
        if first == second && !op.is_signed_order() && (is_equality || (is_within(first, a) && is_within(second, b))) {
            return Some(self.boolean(self.holds(op, model.pointer_bits, a as u128, b as u128)));
        }
        if !is_equality {
            return None;
        }
        let is_inside = |base, offset| is_within(base, offset) && is_within(base, offset + 1);
        let differ = match (self.constant(right), first) {
            (Some(0), Base::Symbol(symbol)) if a == 0 => self.context.module.symbols[symbol].linkage != Linkage::Weak,
            (Some(0), _) => is_within(first, a),
            _ => is_inside(first, a) && is_inside(second, b),
        };
        differ.then(|| self.boolean(op == Op::Ne))
    }

    fn object_size(&self, base: Base) -> Option<i64> {
        crate::memory::location::object_size(self.function, self.context, base).map(i64::from)
    }
}
