//! Places the members of a structure or union, by the System V rules as gcc applies them.

use std::ops::Range;

use zsim_diag::Span;
use zsim_preprocess::Name;

use super::{BitField, Field, Layout, Qualifiers, Ty, Types};

/// A member as it is declared.
#[derive(Clone, Copy, Debug)]
pub struct MemberSpec {
    pub name: Option<Name>,
    pub ty: Ty,
    pub width: Option<u32>,
    pub packed: bool,
    /// From `_Alignas` or the attribute `aligned`.
    pub align: Option<u32>,
    pub span: Span,
}

/// What the whole record's attributes and `#pragma pack` ask for.
#[derive(Clone, Copy, Debug)]
pub struct Packing {
    pub packed: bool,
    pub pragma: Option<u32>,
    pub align: Option<u32>,
}

impl Types {
    /// `None` if the record would be larger than any object can be. The caller fills in `by_name`.
    pub fn lay_out(&self, members: &[MemberSpec], is_union: bool, packing: Packing) -> Option<Layout> {
        let mut layout = Layout { align: packing.align.unwrap_or(1), ..Layout::default() };
        let mut extents: Vec<Range<u64>> = Vec::with_capacity(members.len());
        let (mut next, mut end) = (0u64, 0u64);
        for member in members {
            let (extent, align) = self.place(member, if is_union { 0 } else { next }, packing);
            next = extent.end;
            end = end.max(next);
            if member.name.is_none() && member.width.is_some() {
                continue;
            }
            layout.align = layout.align.max(align);
            layout.depth = layout.depth.max(self.depth(member.ty).saturating_add(1));
            let holds_const = self.layout(self.innermost(member.ty)).is_some_and(|inner| inner.has_const_member);
            layout.has_const_member |= holds_const || member.ty.is(Qualifiers::CONST);
            layout.has_volatile_member |= self.holds_volatile(member.ty);
            let bits = member.width.map(|width| BitField { shift: 0, width: width as u8, unit_bytes: 1 });
            let offset = (extent.start / 8) as u32;
            let MemberSpec { name, ty, span, .. } = *member;
            layout.fields.push(Field { name, ty, offset, align, bits, declared_unit: None, span });
            extents.push(extent);
        }
        let size = end.div_ceil(8).next_multiple_of(layout.align.into());
        layout.size = u32::try_from(size).ok().filter(|&size| size <= self.max_size())?;
        self.choose_units(&mut layout, &extents, is_union);
        Some(layout)
    }

    /// The bits that a member takes if the first free one is `next`, and its alignment in bytes.
    fn place(&self, member: &MemberSpec, next: u64, packing: Packing) -> (Range<u64>, u32) {
        // A bit-field follows `#pragma pack` alone, if there is one.
        let packed = (member.packed || packing.packed) && (member.width.is_none() || packing.pragma.is_none());
        let natural = self.align(member.ty);
        let capped = |align: u32| packing.pragma.map_or(align, |cap| align.min(cap));
        let align = capped(if packed { 1 } else { natural }.max(member.align.unwrap_or(1)));
        let aligned = |bits: u64, bytes: u32| bits.next_multiple_of(8 * u64::from(bytes));
        let type_bits = 8 * u64::from(self.bytes(member.ty));
        let Some(width) = member.width.map(u64::from) else {
            let start = aligned(next, align);
            return (start..start + type_bits, align);
        };
        let mut start = member.align.map_or(next, |asked| aligned(next, capped(asked)));
        let straddles = start % (8 * u64::from(natural)) + width > type_bits;
        if width == 0 || (straddles && !packed && packing.pragma.is_none()) {
            start = aligned(start, natural);
        }
        (start..start + width, align)
    }

    /// Gives each run of bit-fields the widest access units that touch no other member.
    fn choose_units(&self, layout: &mut Layout, extents: &[Range<u64>], is_union: bool) {
        let widest = u64::from(layout.align.min(if self.model.word_bits == 32 { 4 } else { 2 }));
        let mut first = 0;
        while first < extents.len() {
            let count = layout.fields[first..].iter().take_while(|field| field.bits.is_some()).count();
            let count = if is_union { count.min(1) } else { count };
            let run = first..first + count;
            first += count.max(1);
            if run.is_empty() {
                continue;
            }
            let before = run.start.checked_sub(1).filter(|_| !is_union).map_or(0, |index| extents[index].end);
            let after =
                extents.get(run.end).filter(|_| !is_union).map_or(8 * u64::from(layout.size), |next| next.start);
            let run_bytes = extents[run.end - 1].end.div_ceil(8) - extents[run.start].start / 8;
            for index in run {
                let Range { start, end } = extents[index];
                let mut unit = 8 * widest.min(run_bytes.next_power_of_two());
                while unit > 8 && (start / unit * unit < before || end.next_multiple_of(unit) > after) {
                    unit /= 2;
                }
                let field = &mut layout.fields[index];
                field.offset = (start / unit * unit / 8) as u32;
                let (shift, width) = ((start % unit) as u8, (end - start) as u8);
                field.bits = Some(BitField { shift, width, unit_bytes: (unit / 8) as u8 });

                let declared = 8 * u64::from(self.bytes(field.ty));
                let (first, is_aligned) = (start / declared * declared, layout.align >= self.align(field.ty));
                if is_aligned && before <= first && end <= first + declared && first + declared <= after {
                    let bits = BitField { shift: (start - first) as u8, width, unit_bytes: (declared / 8) as u8 };
                    field.declared_unit = Some(((first / 8) as u32, bits));
                }
            }
        }
    }
}
