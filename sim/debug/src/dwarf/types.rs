//! Types from their entries. A record's members are read only when they are needed, which breaks every cycle.

use std::rc::Rc;

use gimli::AttributeValue;

use super::{Die, Dwarf, Entry, Namespace, number, reference};
use crate::value::{Kind, Member, Members, Record, Type};

/// How many entries one type may take, since a damaged file can hold a cycle.
const MAX_ENTRIES: u32 = 500;

/// Gives the value of the variable that holds an array's length.
pub type Bounds<'b> = &'b dyn Fn(&str) -> Option<u32>;

struct Reading<'b> {
    entries_left: u32,
    bounds: Bounds<'b>,
}

impl<'a> Dwarf<'a> {
    /// The type that an entry defines. A function's entry defines its type.
    pub fn defined_type(&self, die: Die) -> Type {
        self.read_type(Some(die), &mut Reading { entries_left: MAX_ENTRIES, bounds: &|_| None })
    }

    /// The type of a member, or of a function's result.
    pub fn type_of(&self, die: Die) -> Type {
        self.variable_type(die, &|_| None).0
    }

    /// Also tells whether it is a pointer that stands for what it points to.
    pub fn variable_type(&self, die: Die, bounds: Bounds) -> (Type, bool) {
        let ty = self.entry(die).and_then(|entry| reference(die.unit, &entry, gimli::DW_AT_type));
        let is_reference = ty.and_then(|ty| self.entry(ty)).is_some_and(|it| it.tag() == gimli::DW_TAG_reference_type);
        (self.read_type(ty, &mut Reading { entries_left: MAX_ENTRIES, bounds }), is_reference)
    }

    fn read_type(&self, die: Option<Die>, reading: &mut Reading) -> Type {
        reading.entries_left = reading.entries_left.saturating_sub(1);
        let entry = die.filter(|_| reading.entries_left > 0).and_then(|die| Some((die, self.entry(die)?)));
        Type::new(entry.and_then(|(die, entry)| self.kind(die, &entry, reading)).unwrap_or(Kind::Void))
    }

    fn kind(&self, die: Die, entry: &Entry<'a>, reading: &mut Reading) -> Option<Kind> {
        let (name, bytes) = (self.name(die.unit, entry), number(entry, gimli::DW_AT_byte_size));
        let inner = self.read_type(reference(die.unit, entry, gimli::DW_AT_type), reading);
        Some(match entry.tag() {
            gimli::DW_TAG_base_type => base_type(name?, bytes.filter(|bytes| (1..=16).contains(bytes))?, entry)?,
            gimli::DW_TAG_pointer_type | gimli::DW_TAG_reference_type => {
                let space = number(entry, gimli::DW_AT_address_class).unwrap_or(0) as u8;
                Kind::Pointer { target: inner, space, bytes: bytes.filter(|it| (1..=4).contains(it))? }
            }
            gimli::DW_TAG_const_type => Kind::Qualified("const", inner),
            gimli::DW_TAG_volatile_type => Kind::Qualified("volatile", inner),
            gimli::DW_TAG_typedef => Kind::Typedef(name?.to_owned(), inner),
            gimli::DW_TAG_array_type => {
                let length = self.children(die).first().and_then(|(_, range)| {
                    number(range, gimli::DW_AT_count).or_else(|| (reading.bounds)(self.name(die.unit, range)?))
                });
                Kind::Array { length: length.filter(|_| inner.size().is_ok()), element: inner }
            }
            tag @ (gimli::DW_TAG_structure_type | gimli::DW_TAG_union_type) => {
                if bytes.is_none()
                    && let Some(complete) = name.and_then(|name| self.find(Namespace::Tag, name, Some(die.unit)))
                {
                    return Some(self.read_type(Some(complete), reading).kind().clone());
                }
                let (name, is_union) = (name.map(str::to_owned), tag == gimli::DW_TAG_union_type);
                Kind::Record(Record { name, is_union, bytes, members: Members::Unread(die) })
            }
            gimli::DW_TAG_enumeration_type => {
                let value = |(_, child): (Die, Entry<'a>)| {
                    Some((
                        self.name(die.unit, &child)?.to_owned(),
                        child.attr(gimli::DW_AT_const_value)?.sdata_value()?,
                    ))
                };
                let values = self.children(die).into_iter().filter_map(value).collect();
                Kind::Enum { name: name.map(str::to_owned), base: inner, values }
            }
            gimli::DW_TAG_subroutine_type | gimli::DW_TAG_subprogram => {
                let children = self.children(die);
                let variadic = children.iter().any(|(_, child)| child.tag() == gimli::DW_TAG_unspecified_parameters);
                let parameters = children.iter().filter(|(_, child)| child.tag() == gimli::DW_TAG_formal_parameter);
                let parameters =
                    parameters.map(|(_, it)| self.read_type(reference(die.unit, it, gimli::DW_AT_type), reading));
                Kind::Function { result: inner, parameters: parameters.collect(), variadic }
            }
            _ => return None,
        })
    }

    pub fn members(&self, record: &Record) -> Rc<[Member]> {
        let member = |(die, entry): (Die, Entry<'a>)| {
            let bit_offset = entry.attr(gimli::DW_AT_data_bit_offset).and_then(|offset| offset.udata_value());
            let bits = bit_offset.zip(number(&entry, gimli::DW_AT_bit_size).filter(|bits| (1..=64).contains(bits)));
            let offset =
                bits.map(|(offset, _)| (offset / 8) as u32).or(number(&entry, gimli::DW_AT_data_member_location));
            Member {
                name: self.name(die.unit, &entry).map(str::to_owned),
                ty: self.type_of(die),
                offset: offset.unwrap_or(0),
                field: bits.map(|(offset, bits)| ((offset % 8) as u32, bits)),
            }
        };
        match &record.members {
            Members::Known(members) => Rc::clone(members),
            Members::Unread(die) => self.children(*die).into_iter().map(member).collect(),
        }
    }
}

fn base_type(name: &str, bytes: u32, entry: &Entry) -> Option<Kind> {
    let AttributeValue::Encoding(encoding) = entry.attr_value(gimli::DW_AT_encoding)? else { return None };
    let (name, bits) = (name.to_owned(), number(entry, gimli::DW_AT_bit_size).unwrap_or(8 * bytes).clamp(1, 8 * bytes));
    Some(match encoding {
        gimli::DW_ATE_float => Kind::Float { name, bytes },
        gimli::DW_ATE_complex_float => Kind::Complex { name, bytes },
        gimli::DW_ATE_boolean => Kind::Bool,
        _ => Kind::Integer {
            name,
            bytes,
            bits,
            signed: matches!(encoding, gimli::DW_ATE_signed | gimli::DW_ATE_signed_char),
        },
    })
}
