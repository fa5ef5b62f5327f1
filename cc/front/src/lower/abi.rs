//! How C's values cross a call, in terms of the IR's scalars. docs/calling-convention.md has the rules.

use zsim_ir::Type;
use zsim_isa::Convention;

use crate::types::{Ty, Types};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgumentClass {
    /// A scalar or a vector.
    Direct(Type),
    /// An aggregate's bytes as this many integers: none if it is empty, or for `void`.
    Pieces(Type, u32),
    /// A pointer to a copy or, for a result, to where it goes.
    Indirect,
}

pub fn result(types: &Types, ty: Ty) -> ArgumentClass {
    if !types.is_aggregate(ty) {
        return if types.is_void(ty) {
            ArgumentClass::Pieces(Type::I32, 0)
        } else {
            ArgumentClass::Direct(types.value_type(ty))
        };
    }
    ArgumentClass::of_aggregate(Convention::aggregate_pieces(types.model, types.bytes(ty), types.align(ty)))
}

pub fn parameter(types: &Types, ty: Ty) -> ArgumentClass {
    match types.transparent_member(ty) {
        Some(member) => ArgumentClass::Pieces(types.memory_type(member), 1),
        None => result(types, ty),
    }
}

pub fn variable_argument(types: &Types, ty: Ty) -> ArgumentClass {
    match result(types, ty) {
        ArgumentClass::Direct(_) => ArgumentClass::Direct(types.memory_type(ty)),
        ArgumentClass::Indirect => {
            ArgumentClass::of_aggregate(Convention::variadic_aggregate_pieces(types.model, types.bytes(ty)))
        }
        passing => passing,
    }
}

impl ArgumentClass {
    fn of_aggregate(pieces: Option<(Type, u32)>) -> ArgumentClass {
        pieces.map_or(ArgumentClass::Indirect, |(ty, count)| ArgumentClass::Pieces(ty, count))
    }

    /// The types of the IR values that carry it.
    pub fn types(self) -> impl Iterator<Item = Type> {
        let (ty, count) = match self {
            ArgumentClass::Direct(ty) => (ty, 1),
            ArgumentClass::Pieces(ty, count) => (ty, count),
            ArgumentClass::Indirect => (Type::PTR, 1),
        };
        std::iter::repeat_n(ty, count as usize)
    }
}
