//! The entries for types. Only those that something uses are written.

use gimli::constants::*;
use gimli::write::{AttributeValue, UnitEntryId};
use zsim_debuginfo::{Encoding, Member, SourceType, TypeInfo};

use super::unit::Entries;

fn tag(ty: &TypeInfo) -> DwTag {
    match ty {
        TypeInfo::Base { .. } => DW_TAG_base_type,
        TypeInfo::Pointer(..) => DW_TAG_pointer_type,
        TypeInfo::Reference(_) => DW_TAG_reference_type,
        TypeInfo::Const(_) => DW_TAG_const_type,
        TypeInfo::Volatile(_) => DW_TAG_volatile_type,
        TypeInfo::Typedef { .. } => DW_TAG_typedef,
        TypeInfo::Array { .. } => DW_TAG_array_type,
        TypeInfo::Record { is_union: true, .. } => DW_TAG_union_type,
        TypeInfo::Record { .. } => DW_TAG_structure_type,
        TypeInfo::Enum { .. } => DW_TAG_enumeration_type,
        TypeInfo::Function { .. } => DW_TAG_subroutine_type,
    }
}

/// In the order of `Encoding`.
pub(super) const ENCODINGS: [(Encoding, DwAte); 8] = [
    (Encoding::Bool, DW_ATE_boolean),
    (Encoding::Signed, DW_ATE_signed),
    (Encoding::Unsigned, DW_ATE_unsigned),
    (Encoding::SignedChar, DW_ATE_signed_char),
    (Encoding::UnsignedChar, DW_ATE_unsigned_char),
    (Encoding::Float, DW_ATE_float),
    (Encoding::Complex, DW_ATE_complex_float),
    (Encoding::CodeAddress, DW_ATE_address),
];

impl Entries<'_> {
    pub fn set_type(&mut self, entry: UnitEntryId, ty: Option<SourceType>) {
        let Some(ty) = ty else { return };
        let target = *self.types.entry(ty).or_insert_with(|| {
            let target = self.dwarf.add(self.dwarf.root(), tag(&self.unit.types[ty]));
            self.undescribed.push((target, &self.unit.types[ty]));
            target
        });
        self.set(entry, DW_AT_type, AttributeValue::UnitRef(target));
    }

    /// The width of a type that is a number or a pointer.
    pub fn scalar_bits(&self, mut ty: SourceType) -> Option<u32> {
        loop {
            ty = match self.unit.types[ty] {
                TypeInfo::Base { bits, .. } => return Some(bits),
                TypeInfo::Pointer(..) | TypeInfo::Reference(_) => {
                    return Some(self.assembler.machine.model.pointer_bits);
                }
                TypeInfo::Const(inner) | TypeInfo::Volatile(inner) | TypeInfo::Typedef { target: inner, .. } => inner?,
                TypeInfo::Enum { base, .. } => base,
                _ => return None,
            };
        }
    }

    pub fn describe_type(&mut self, entry: UnitEntryId, ty: &TypeInfo) {
        match *ty {
            TypeInfo::Base { ref name, encoding, bytes, bits } => {
                self.set_name(entry, Some(name));
                self.set(entry, DW_AT_encoding, AttributeValue::Encoding(ENCODINGS[encoding as usize].1));
                self.set_number(entry, DW_AT_byte_size, bytes);
                if bits != bytes * 8 {
                    self.set_number(entry, DW_AT_bit_size, bits);
                }
            }
            TypeInfo::Reference(target) => self.describe_type(entry, &TypeInfo::Pointer(Some(target), 0)),
            TypeInfo::Pointer(target, space) => {
                if space != 0 {
                    self.set_number(entry, DW_AT_address_class, space);
                }
                self.set_number(entry, DW_AT_byte_size, self.assembler.machine.model.pointer_bytes());
                self.set_type(entry, target);
            }
            TypeInfo::Const(target) | TypeInfo::Volatile(target) => self.set_type(entry, target),
            TypeInfo::Typedef { ref name, target } => {
                self.set_name(entry, Some(name));
                self.set_type(entry, target);
            }
            TypeInfo::Array { element, length, ref bound, is_vector } => {
                self.set_type(entry, Some(element));
                self.set_flag(entry, DW_AT_GNU_vector, is_vector);
                let range = self.dwarf.add(entry, DW_TAG_subrange_type);
                self.set_name(range, bound.as_deref());
                length.into_iter().for_each(|length| self.set_number(range, DW_AT_count, length));
            }
            TypeInfo::Record { ref name, bytes, ref members, .. } => {
                self.set_name(entry, name.as_deref());
                self.set_flag(entry, DW_AT_declaration, bytes.is_none());
                bytes.into_iter().for_each(|bytes| self.set_number(entry, DW_AT_byte_size, bytes));
                members.iter().for_each(|member| self.member(entry, member));
            }
            TypeInfo::Enum { ref name, base, ref values } => {
                self.set_name(entry, name.as_deref());
                self.set_type(entry, Some(base));
                if let TypeInfo::Base { bytes, .. } = self.unit.types[base] {
                    self.set_number(entry, DW_AT_byte_size, bytes);
                }
                for (name, value) in values {
                    let enumerator = self.dwarf.add(entry, DW_TAG_enumerator);
                    self.set_name(enumerator, Some(name));
                    self.set(enumerator, DW_AT_const_value, AttributeValue::Sdata(*value));
                }
            }
            TypeInfo::Function { result, ref params, variadic } => {
                self.set_type(entry, result);
                self.set_flag(entry, DW_AT_prototyped, true);
                for &param in params {
                    let parameter = self.dwarf.add(entry, DW_TAG_formal_parameter);
                    self.set_type(parameter, Some(param));
                }
                if variadic {
                    self.dwarf.add(entry, DW_TAG_unspecified_parameters);
                }
            }
        }
    }

    fn member(&mut self, record: UnitEntryId, member: &Member) {
        let entry = self.dwarf.add(record, DW_TAG_member);
        self.set_name(entry, member.name.as_deref());
        self.set_type(entry, Some(member.ty));
        match member.bits {
            Some(bits) => {
                self.set_number(entry, DW_AT_data_bit_offset, member.bit_offset);
                self.set_number(entry, DW_AT_bit_size, bits);
            }
            None => self.set_number(entry, DW_AT_data_member_location, member.bit_offset / 8),
        }
    }
}
