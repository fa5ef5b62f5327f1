//! Types from their entries.

use gimli::AttributeValue;
use zsim_debuginfo::{Member, TypeInfo};

use super::{Die, Dwarf, Entry, Namespace, number, reference};
use crate::debug::types::ENCODINGS;

impl Dwarf {
    /// The entry for the type of a variable, or of a function's result. `None` stands for `void`.
    pub fn type_of(&self, die: Die) -> Option<Die> {
        reference(die.unit, &self.entry(die)?, gimli::DW_AT_type)
    }

    /// The type that an entry defines. A function's entry defines its type. A damaged file can make these into a cycle.
    pub fn type_info(&self, die: Die) -> Option<TypeInfo<Die>> {
        let entry = self.entry(die)?;
        let name = self.boxed_name(die, &entry);
        let inner = reference(die.unit, &entry, gimli::DW_AT_type);
        Some(match entry.tag() {
            gimli::DW_TAG_base_type => base_type(name?, &entry)?,
            gimli::DW_TAG_pointer_type => {
                TypeInfo::Pointer(inner, number(&entry, gimli::DW_AT_address_class).unwrap_or(0) as u8)
            }
            gimli::DW_TAG_reference_type => TypeInfo::Reference(inner?),
            gimli::DW_TAG_const_type => TypeInfo::Const(inner),
            gimli::DW_TAG_volatile_type => TypeInfo::Volatile(inner),
            gimli::DW_TAG_typedef => TypeInfo::Typedef { name: name?, target: inner },
            gimli::DW_TAG_array_type => {
                let (_, range) = self.children(die).into_iter().next()?;
                TypeInfo::Array {
                    element: inner?,
                    length: number(&range, gimli::DW_AT_count),
                    bound: self.boxed_name(die, &range),
                    is_vector: entry.has_attr(gimli::DW_AT_GNU_vector),
                }
            }
            gimli::DW_TAG_structure_type | gimli::DW_TAG_union_type => {
                // Another unit may have the whole of a type that this one only names.
                let is_incomplete = entry.has_attr(gimli::DW_AT_declaration);
                let whole = name.filter(|_| is_incomplete).and_then(|name| self.find(Namespace::Tag, &name, Some(die)));
                self.record(whole.unwrap_or(die))?
            }
            gimli::DW_TAG_enumeration_type => {
                let enumerator = |(_, child): (Die, Entry)| {
                    Some((self.boxed_name(die, &child)?, child.attr(gimli::DW_AT_const_value)?.sdata_value()?))
                };
                TypeInfo::Enum {
                    name,
                    base: inner?,
                    values: self.children(die).into_iter().filter_map(enumerator).collect(),
                }
            }
            gimli::DW_TAG_subroutine_type | gimli::DW_TAG_subprogram => {
                let children = self.children(die);
                let params = children.iter().filter(|(_, child)| child.tag() == gimli::DW_TAG_formal_parameter);
                TypeInfo::Function {
                    result: inner,
                    params: params.filter_map(|(_, param)| reference(die.unit, param, gimli::DW_AT_type)).collect(),
                    variadic: children.iter().any(|(_, child)| child.tag() == gimli::DW_TAG_unspecified_parameters),
                }
            }
            _ => return None,
        })
    }

    fn boxed_name(&self, near: Die, entry: &Entry) -> Option<Box<str>> {
        self.name(near.unit, entry).map(|name| Box::from(&*name))
    }

    fn record(&self, die: Die) -> Option<TypeInfo<Die>> {
        let member = |(_, entry): (Die, Entry)| {
            let bit_offset = entry.attr(gimli::DW_AT_data_bit_offset).and_then(|offset| offset.udata_value());
            let byte_offset = number(&entry, gimli::DW_AT_data_member_location).unwrap_or(0);
            Some(Member {
                name: self.boxed_name(die, &entry),
                ty: reference(die.unit, &entry, gimli::DW_AT_type)?,
                bit_offset: bit_offset.unwrap_or(8 * u64::from(byte_offset)),
                bits: number(&entry, gimli::DW_AT_bit_size).filter(|bits| (1..=64).contains(bits)),
            })
        };
        let entry = self.entry(die)?;
        Some(TypeInfo::Record {
            name: self.boxed_name(die, &entry),
            is_union: entry.tag() == gimli::DW_TAG_union_type,
            bytes: number(&entry, gimli::DW_AT_byte_size),
            members: self.children(die).into_iter().filter_map(member).collect(),
        })
    }
}

fn base_type(name: Box<str>, entry: &Entry) -> Option<TypeInfo<Die>> {
    let AttributeValue::Encoding(written) = entry.attr_value(gimli::DW_AT_encoding)? else { return None };
    let &(encoding, _) = ENCODINGS.iter().find(|&&(_, known)| known == written)?;
    let bytes = number(entry, gimli::DW_AT_byte_size).filter(|bytes| (1..=16).contains(bytes))?;
    let bits = number(entry, gimli::DW_AT_bit_size).unwrap_or(8 * bytes).clamp(1, 8 * bytes);
    Some(TypeInfo::Base { name, encoding, bytes, bits })
}
