//! How C's values cross a call, in terms of the IR's scalars. docs/calling-convention.md has the rules.

use zsim_ir::Type;
use zsim_isa::Convention;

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
    Passing::of_aggregate(Convention::aggregate_pieces(types.model, types.bytes(ty), types.align(ty)))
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
        Passing::Indirect => Passing::of_aggregate(Convention::variadic_aggregate_pieces(types.model, types.bytes(ty))),
        passing => passing,
    }
}

impl Passing {
    fn of_aggregate(pieces: Option<(Type, u32)>) -> Passing {
        pieces.map_or(Passing::Indirect, |(ty, count)| Passing::Pieces(ty, count))
    }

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
