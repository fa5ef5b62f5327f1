//! Sizes and alignments, and the IR types in which values are held.

use zsim_isa::{Scalar, Type};

use super::{Length, Precision, Rank, Ty, TypeKind, Types};

impl Types {
    /// `None` for an incomplete type, a function or a variable-length array.
    pub fn size(&self, ty: Ty) -> Option<u32> {
        match self.kind(ty) {
            TypeKind::Error => Some(1),
            TypeKind::Int(integer) => Some(integer.bits.div_ceil(8).next_power_of_two()),
            TypeKind::Float(Precision::Float) => Some(4),
            TypeKind::Float(_) => Some(8),
            TypeKind::Pointer(_) | TypeKind::Nullptr => Some(self.model.pointer_bytes()),
            TypeKind::Complex(part) => Some(2 * self.size(part)?),
            TypeKind::Array(element, Length::Fixed(length)) => Some(self.size(element)?.saturating_mul(length)),
            TypeKind::Vector(lane, lanes) => Some(self.size(lane)? * u32::from(lanes)),
            TypeKind::Record(_) => Some(self.layout(ty)?.size),
            TypeKind::Enum(id) => self.size(self.enums[id].underlying?),
            TypeKind::Void | TypeKind::Function(_) | TypeKind::Array(..) => None,
        }
    }

    /// The size of a type that is known to have one.
    pub fn bytes(&self, ty: Ty) -> u32 {
        self.size(ty).unwrap_or(0)
    }

    /// The size of the largest object.
    pub fn max_size(&self) -> u32 {
        if self.model.pointer_bits == 32 { i32::MAX as u32 } else { u16::MAX.into() }
    }

    pub fn is_complete(&self, ty: Ty) -> bool {
        match self.kind(ty) {
            TypeKind::Array(_, length) => length != Length::Unknown,
            _ => self.size(ty).is_some(),
        }
    }

    /// Whether its size is known only at run time.
    pub fn is_variable_length(&self, ty: Ty) -> bool {
        self.is_variably_modified(ty) && self.is_complete(ty) && self.size(ty).is_none()
    }

    pub fn align(&self, ty: Ty) -> u32 {
        self.entries[ty.id].align.unwrap_or_else(|| match self.kind(ty) {
            TypeKind::Complex(inner) | TypeKind::Array(inner, _) => self.align(inner),
            TypeKind::Record(_) => self.layout(ty).map_or(1, |layout| layout.align),
            _ => self.model.align_for(self.size(ty).unwrap_or(1)),
        })
    }

    /// How the IR holds a scalar or vector. Anything else gives `VOID`.
    pub fn value_type(&self, ty: Ty) -> Type {
        match self.kind(ty) {
            TypeKind::Int(integer) => Type::int(integer.bits),
            TypeKind::Enum(id) => self.value_type(self.enums[id].underlying.unwrap_or(Ty::UNSIGNED)),
            TypeKind::Float(Precision::Float) => Type::F32,
            TypeKind::Float(_) => Type::F64,
            TypeKind::Pointer(target) => Type::scalar(Scalar::Ptr(target.qualifiers.space)),
            TypeKind::Nullptr => Type::PTR,
            TypeKind::Vector(lane, lanes) => self.value_type(lane).with_lanes(lanes),
            _ => Type::VOID,
        }
    }

    /// As `value_type`, except that a `_Bool` or `_BitInt` is extended to fill its bytes.
    pub fn memory_type(&self, ty: Ty) -> Type {
        match self.integer(ty) {
            Some(integer) if integer.rank <= Rank::Precise => Type::int(8 * self.bytes(ty)),
            _ => self.value_type(ty),
        }
    }

    /// The number of value bits in a scalar or vector.
    pub fn bits(&self, ty: Ty) -> u32 {
        let value = self.value_type(ty);
        self.model.total_bits(value)
    }

    /// Whether one instruction loads or stores a value of this type.
    pub fn fits_one_access(&self, ty: Ty) -> bool {
        let bits = self.integer(ty).map(|integer| integer.bits);
        self.is_pointer(ty) || bits.is_some_and(|bits| bits <= self.model.word_bits)
    }
}
