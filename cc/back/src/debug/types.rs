//! Hands the source's types to the assembler, under the same numbers.

use zsim_asm::debug::{self as dwarf, Type, TypeId};
use zsim_ir::debug::{DebugInfo, Encoding, SourceType, TypeInfo};

pub fn id(ty: SourceType) -> TypeId {
    TypeId(ty.as_u32())
}

pub fn all(info: &DebugInfo) -> Vec<Type> {
    info.types.values().cloned().map(convert).collect()
}

fn convert(ty: TypeInfo) -> Type {
    match ty {
        TypeInfo::Base { name, encoding, bytes, bits } => {
            Type::Base { name, encoding: convert_encoding(encoding), bytes, bits }
        }
        TypeInfo::Pointer(target) => Type::Pointer(target.map(id)),
        TypeInfo::Const(target) => Type::Const(target.map(id)),
        TypeInfo::Volatile(target) => Type::Volatile(target.map(id)),
        TypeInfo::Typedef { name, target } => Type::Typedef { name, target: target.map(id) },
        TypeInfo::Array { element, length, is_vector } => Type::Array { element: id(element), length, is_vector },
        TypeInfo::Record { name, is_union, bytes, members } => {
            let members = members.into_iter().map(|it| dwarf::Member {
                name: it.name,
                ty: id(it.ty),
                bit_offset: it.bit_offset,
                bits: it.bits,
            });
            Type::Record { name, is_union, bytes, members: members.collect() }
        }
        TypeInfo::Enum { name, base, values } => Type::Enum { name, base: id(base), values },
        TypeInfo::Function { result, params, variadic } => {
            Type::Function { result: result.map(id), params: params.into_iter().map(id).collect(), variadic }
        }
    }
}

fn convert_encoding(encoding: Encoding) -> dwarf::Encoding {
    match encoding {
        Encoding::Bool => dwarf::Encoding::Bool,
        Encoding::Signed => dwarf::Encoding::Signed,
        Encoding::Unsigned => dwarf::Encoding::Unsigned,
        Encoding::SignedChar => dwarf::Encoding::SignedChar,
        Encoding::UnsignedChar => dwarf::Encoding::UnsignedChar,
        Encoding::Float => dwarf::Encoding::Float,
        Encoding::Complex => dwarf::Encoding::Complex,
    }
}
