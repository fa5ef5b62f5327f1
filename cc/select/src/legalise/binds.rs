//! Restates a `Bind` in terms of legal values. Nothing here may change what other instructions become.

use zsim_ir::debug::{Formula, Operator, SourceNote, Variable};
use zsim_ir::{Leaf, Scalar, Type, Value};

use super::Legaliser;

impl Legaliser<'_> {
    pub(super) fn bind(&mut self, note: &SourceNote) {
        let old = self.old;

        let SourceNote::Assign { variable, offset, ty, ref value } = *note else {
            let restated = note.substitute(|value| self.low_bits(value));
            return self.push_bind(restated);
        };

        let whole = value.as_ref().and_then(Formula::as_leaf).filter(|&value| old.ty(value) == ty);
        let bits = self.out.model.total_bits(ty);
        let is_small_number = (ty.is_int() || ty.is_pointer()) && bits <= 32;
        if let Some(value) = whole.filter(|&value| ty.is_int() && !self.further.is_altered(value))
            && let Some((register, held)) = self.held_bits(value)
            && (held == bits || !is_small_number)
        {
            self.bind_register(variable, offset, ty, (register, held));
        } else if is_small_number && !whole.is_some_and(|value| self.has_parts(value)) {
            let value = value.as_ref().and_then(|formula| formula.substitute(|value| self.low_bits(value)));
            let value = value.and_then(|formula| formula.zero_extend(bits));
            self.push_bind(SourceNote::Assign { variable, offset, ty, value });
        } else if let Some(constant) = whole.and_then(|value| old.as_constant(value)).filter(|_| ty == Type::F64) {
            // No instruction need ever hold it, and a formula has only 32 bits.
            for (offset, half) in [(offset, constant as i32), (offset + 4, (constant >> 32) as i32)] {
                let value = Some(Formula::constant(half));
                self.push_bind(SourceNote::Assign { variable, offset, ty: Type::I32, value });
            }
        } else if !ty.is_void() {
            self.bind_parts(variable, offset, ty, whole.filter(|&value| self.has_parts(value)));
        }
    }

    /// Binds the low bits of a variable to the further register that holds so many. Any other bytes are unknown.
    fn bind_register(&mut self, variable: Variable, offset: u32, ty: Type, (register, bits): (Value, u32)) {
        let mut known = ty;
        if bits < ty.lane_bits() {
            self.push_bind(SourceNote::Assign { variable, offset, ty, value: None });
            known = Type::int((bits / 8 * 8).max(1));
        }
        if known == ty || bits >= 8 {
            self.push_bind(SourceNote::Assign { variable, offset, ty: known, value: Some(Formula::leaf(register)) });
        }
    }

    fn push_bind(&mut self, note: SourceNote) {
        self.out.push(zsim_ir::Kind::Bind(Box::new(note)), Type::VOID);
    }

    /// Whether a value's parts hold its bits. A truth may be in a predicate, or not be computed at all.
    fn has_parts(&self, value: Value) -> bool {
        let is_defined = match self.old.as_leaf(value) {
            Some(leaf) => leaf != Leaf::Undefined,
            None => self.spans[value.as_u32() as usize].1 > 0,
        };
        let is_apart = self.further.is_deferred(value) || self.further.is_altered(value);
        is_defined && !is_apart && self.old.ty(value).lane != Scalar::Int(1)
    }

    /// The low 32 bits of an integer or a pointer.
    fn low_bits(&mut self, value: Value) -> Option<Formula<Value>> {
        let (old, model) = (self.old, self.out.model);
        old.salvage(model, value, &mut |operand| {
            if let Some((register, bits)) = self.held_bits(operand).filter(|_| !self.has_parts(operand)) {
                let is_enough = bits >= old.ty(operand).lane_bits().min(32) && !self.further.is_altered(operand);
                return is_enough.then(|| Formula::leaf(register));
            }
            if !self.has_parts(operand) {
                return None;
            }
            let parts = self.get(operand);
            let low = Formula::leaf(parts[0]);
            match parts.get(1) {
                Some(&high) if self.word_bits < 32 => {
                    let high = Formula::leaf(high).apply_constant(Operator::ShiftLeft, self.word_bits as i32)?;
                    low.zero_extend(self.word_bits)?.apply(Operator::Or, high)
                }
                _ => Some(low),
            }
        })
    }

    /// Binds each part of a value by itself, or says of each that it is unknown.
    fn bind_parts(&mut self, variable: Variable, mut offset: u32, ty: Type, value: Option<Value>) {
        let parts = value.map(|value| self.get(value)).unwrap_or_default();
        let (part_type, count) = self.layout(ty);
        let words_in_lane = if part_type == self.word { self.words_in(ty.lane_bits()) } else { 0 };
        for index in 0..count {
            let mut stored = part_type;
            let mut bytes = self.out.model.size(part_type);
            if words_in_lane > 0 {
                let below = (index % words_in_lane) as u32 * self.word_bits;
                let bits = (ty.lane_bits() - below).min(self.word_bits);
                stored = Type::int(bits);
                if ty.lane_bits() != self.word_bits {
                    bytes = bits.div_ceil(8);
                }
            }
            let value = parts.get(index).copied().map(Formula::leaf);
            self.push_bind(SourceNote::Assign { variable, offset, ty: stored, value });
            offset += bytes;
        }
    }
}
