//! Structures, unions and enumerations.

use rustc_hash::FxHashMap;
use zsim_diag::Span;
use zsim_preprocess::Name;

use super::{Ty, TypeKind, Types};

#[derive(Debug)]
pub struct Record {
    pub tag: Option<Name>,
    pub is_union: bool,
    /// Whether its `{` has been read.
    pub is_opened: bool,
    /// A function that takes this union takes any of its members, and receives the first.
    pub is_transparent: bool,
    /// `None` while it is incomplete.
    pub layout: Option<Layout>,
}

#[derive(Debug, Default)]
pub struct Layout {
    /// Without the unnamed bit-fields.
    pub fields: Vec<Field>,
    /// For each name, the field that has it or is the anonymous member that holds it.
    pub by_name: FxHashMap<Name, u32>,
    pub size: u32,
    pub align: u32,
    pub depth: u16,
    pub has_const_member: bool,
    pub has_volatile_member: bool,
    pub may_alias: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Field {
    /// `None` for an anonymous structure or union.
    pub name: Option<Name>,
    pub ty: Ty,
    pub offset: u32,
    pub align: u32,
    pub bits: Option<BitField>,
    /// A bit-field's offset and place in one aligned unit of its declared type, if that touches no ordinary member.
    pub declared_unit: Option<(u32, BitField)>,
    pub span: Span,
}

/// Where a bit-field lies in the aligned units, one or more, that start at its field's offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BitField {
    pub shift: u8,
    pub width: u8,
    pub unit_bytes: u8,
}

#[derive(Debug)]
pub struct Enumeration {
    pub tag: Option<Name>,
    pub is_opened: bool,
    /// `None` while it is incomplete.
    pub underlying: Option<Ty>,
    pub values: Vec<(Name, i128)>,
}

impl Types {
    pub fn record(&self, ty: Ty) -> Option<&Record> {
        match self.kind(ty) {
            TypeKind::Record(id) => Some(&self.records[id]),
            _ => None,
        }
    }

    pub fn layout(&self, ty: Ty) -> Option<&Layout> {
        self.record(ty)?.layout.as_ref()
    }

    /// Whether an object of this type, or any part of it, is volatile.
    pub fn holds_volatile(&self, ty: Ty) -> bool {
        ty.is_volatile() || self.layout(self.innermost(ty)).is_some_and(|layout| layout.has_volatile_member)
    }

    pub fn is_union(&self, ty: Ty) -> bool {
        self.record(ty).is_some_and(|record| record.is_union)
    }

    /// The field that has this name or holds it, and that field's position.
    pub fn field_towards(&self, ty: Ty, name: Name) -> Option<(u32, Field)> {
        let layout = self.layout(ty)?;
        layout.by_name.get(&name).map(|&index| (index, layout.fields[index as usize]))
    }

    /// The member as which a transparent union is passed.
    pub fn transparent_member(&self, ty: Ty) -> Option<Ty> {
        let first = self.record(ty).filter(|record| record.is_transparent)?.layout.as_ref()?.fields.first()?;
        Some(first.ty)
    }
}
