//! How C's values cross a call, in terms of the IR's scalars. docs/calling-convention.md has the rules.

use zsim_ir::Type;

use crate::types::{Ty, Types};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    /// A scalar or a vector.
    Direct(Type),
    /// An aggregate's bytes as this many integers: none if it is empty, or for `void`.
    Pieces(Type, u32),
    /// A pointer to a copy or, for a result, to where it goes.
    Indirect,
}

pub fn result(types: &Types, ty: Ty) -> Passing {
    if !types.is_aggregate(ty) {
        return if types.is_void(ty) { Passing::Pieces(Type::I32, 0) } else { Passing::Direct(types.value_type(ty)) };
    }
    match types.bytes(ty) {
        0 => Passing::Pieces(Type::I32, 0),
        size if !zsim_isa::Convention::returns_in_registers(types.model, size) => Passing::Indirect,
        8 if types.align(ty) == 8 => Passing::Pieces(Type::I64, 1),
        size => Passing::Pieces(Type::I32, size.div_ceil(4)),
    }
}

pub fn parameter(types: &Types, ty: Ty) -> Passing {
    match types.transparent_member(ty) {
        Some(member) => Passing::Pieces(types.memory_type(member), 1),
        None => result(types, ty),
    }
}

pub fn variable_argument(types: &Types, ty: Ty) -> Passing {
    match result(types, ty) {
        Passing::Direct(_) => Passing::Direct(types.memory_type(ty)),
        Passing::Indirect if types.model.word_bits == 16 => Passing::Pieces(Type::I16, types.bytes(ty).div_ceil(2)),
        passing => passing,
    }
}

impl Passing {
    /// The types of the IR values that carry it.
    pub fn types(self) -> impl Iterator<Item = Type> {
        let (ty, count) = match self {
            Passing::Direct(ty) => (ty, 1),
            Passing::Pieces(ty, count) => (ty, count),
            Passing::Indirect => (Type::PTR, 1),
        };
        std::iter::repeat_n(ty, count as usize)
    }
}
