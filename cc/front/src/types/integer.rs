//! Integer types, their promotions, and the standard typedefs for each data model.

use zsim_isa::{mask, signed};

use super::{Ty, TypeKind, Types};

/// Orders the integer types of one width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Rank {
    Bool,
    /// `_BitInt(N)`
    Precise,
    PlainChar,
    Char,
    Short,
    Int,
    Long,
    LongLong,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Integer {
    pub bits: u32,
    pub rank: Rank,
    pub signed: bool,
}

impl Integer {
    /// The number that these bits stand for. One above `i128::MAX` saturates.
    pub fn value(self, bits: u128) -> i128 {
        if self.signed { signed(bits, self.bits) } else { bits.min(i128::MAX as u128) as i128 }
    }

    pub fn max(self) -> u128 {
        mask(self.bits - u32::from(self.signed))
    }

    pub fn holds(self, value: i128) -> bool {
        self.value(value as u128 & mask(self.bits)) == value
    }
}

impl Types {
    /// Enumerations are integers too, once they are complete.
    pub fn integer(&self, ty: Ty) -> Option<Integer> {
        match self.kind(ty) {
            TypeKind::Int(integer) => Some(integer),
            TypeKind::Enum(id) => self.enums[id].underlying.and_then(|underlying| self.integer(underlying)),
            _ => None,
        }
    }

    pub fn is_integer(&self, ty: Ty) -> bool {
        self.integer(ty).is_some()
    }

    pub fn is_bool(&self, ty: Ty) -> bool {
        self.integer(ty).is_some_and(|integer| integer.rank == Rank::Bool)
    }

    pub fn is_signed(&self, ty: Ty) -> bool {
        self.integer(ty).is_some_and(|integer| integer.signed)
    }

    pub fn with_sign(&mut self, ty: Ty, signed: bool) -> Ty {
        match self.integer(ty) {
            Some(Integer { rank: Rank::PlainChar, .. }) => [Ty::UNSIGNED_CHAR, Ty::SIGNED_CHAR][usize::from(signed)],
            Some(integer) if integer.rank != Rank::Bool => self.intern(TypeKind::Int(Integer { signed, ..integer })),
            _ => ty,
        }
    }

    pub fn precise(&mut self, bits: u32, signed: bool) -> Ty {
        self.intern(TypeKind::Int(Integer { bits, rank: Rank::Precise, signed }))
    }

    /// The standard type of exactly this width, or else the `_BitInt`.
    pub fn exact(&mut self, bits: u32, signed: bool) -> Ty {
        let ty = match bits {
            8 => Ty::SIGNED_CHAR,
            16 => Ty::SHORT,
            _ if bits == self.model.word_bits => Ty::INT,
            32 => Ty::LONG,
            64 => Ty::LONG_LONG,
            _ => return self.precise(bits, signed),
        };
        self.with_sign(ty, signed)
    }

    /// The integer promotions (C17 6.3.1.1). `width` is that of a bit-field.
    pub fn promoted(&mut self, ty: Ty, width: Option<u32>) -> Ty {
        let Some(integer) = self.integer(ty) else { return ty };
        let bits = width.unwrap_or(integer.bits);
        if integer.rank == Rank::Precise {
            ty
        } else if bits > self.model.word_bits || (integer.rank >= Rank::Int && bits == integer.bits) {
            if matches!(self.kind(ty), TypeKind::Enum(_)) { self.intern(TypeKind::Int(integer)) } else { ty }
        } else if bits < self.model.word_bits || integer.signed {
            Ty::INT
        } else {
            Ty::UNSIGNED
        }
    }

    /// The usual arithmetic conversions (C17 6.3.1.8), for real types that are already promoted.
    pub fn common_real(&mut self, left: Ty, right: Ty) -> Ty {
        if left == right {
            return left;
        }
        let (Some(a), Some(b)) = (self.integer(left), self.integer(right)) else {
            let precision = |ty| if let TypeKind::Float(precision) = self.kind(ty) { Some(precision) } else { None };
            return if precision(left) >= precision(right) { left } else { right };
        };
        let (higher, high, low) = if (a.bits, a.rank) >= (b.bits, b.rank) { (left, a, b) } else { (right, b, a) };
        if high.signed && !low.signed && high.bits == low.bits { self.with_sign(higher, false) } else { higher }
    }

    pub fn size_type(&self) -> Ty {
        if self.model.word_bits == self.model.pointer_bits { Ty::UNSIGNED } else { Ty::UNSIGNED_SHORT }
    }

    pub fn ptrdiff_type(&self) -> Ty {
        if self.model.word_bits == self.model.pointer_bits { Ty::INT } else { Ty::SHORT }
    }

    /// `wchar_t`, and `int32_t` too.
    pub fn wide_char_type(&self) -> Ty {
        if self.model.word_bits == 32 { Ty::INT } else { Ty::LONG }
    }
}
