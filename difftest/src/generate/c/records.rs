//! Makes structures and unions: plain, packed in each of the ways that GNU C has, and laid over one another.

use std::rc::Rc;

use super::Generator;
use super::types::{Packing, Rank, Struct, Type};

const PACKED: &str = " __attribute__((packed))";

impl Generator<'_> {
    pub fn declare_records(&mut self) {
        for _ in 0..self.dice.pick(&[0, 0, 1, 1, 2]) {
            let has_bit_fields = self.dice.percent(30);
            let packing = self.dice.weighted(&[(3, Packing::Plain), (2, Packing::Packed), (2, Packing::Union)]);
            let bytes = self.dice.pick(&[4, 4, 8, 8, 16]);
            let members = (0..self.dice.between(1..=6)).map(|_| match packing {
                Packing::Union => self.union_member_type(bytes),
                _ => self.member_type(has_bit_fields),
            });
            let members = members.collect();
            let record = Struct { tag: self.name("s"), packing, members };
            if record.initialised().iter().map(Type::bytes).sum::<u32>() <= self.largest {
                let ty = self.define_record(record, false);
                self.structs.push(ty);
            }
        }
    }

    /// With `is_dense`, a packed structure is sure to have no padding.
    fn define_record(&mut self, record: Struct, is_dense: bool) -> Type {
        let (mut on_members, mut on_record, mut pragma) = (0, "", None);
        match (record.packing, self.dice.between(0..=3)) {
            (Packing::Packed, 0) if !is_dense => on_members = 60,
            (Packing::Packed, 1) if !is_dense => pragma = Some(self.dice.pick(&[1, 2])),
            (Packing::Packed, _) | (Packing::Union, 0) => on_record = PACKED,
            _ => {}
        }
        let mut members = String::new();
        for (index, ty) in record.members.iter().enumerate() {
            let attribute = if self.dice.percent(on_members) { PACKED } else { "" };
            members += &format!("{}{attribute}; ", ty.declare(&format!("m{index}")));
        }
        let ty = Type::Struct(Rc::new(record));
        let definition = format!("{} {{ {members}}}{on_record};", ty.declare(""));
        match pragma {
            Some(bytes) => self.line(&format!("#pragma pack({bytes})\n{definition}\n#pragma pack()")),
            None => self.line(&definition),
        }
        ty
    }

    fn member_type(&mut self, has_bit_fields: bool) -> Type {
        let ty = self.integer_type();
        if has_bit_fields && ty.rank != Rank::Bool && self.dice.percent(70) {
            let most = self.dice.pick(&[3, 9, 64]).min(ty.bits());
            return Type::BitField(ty, self.dice.between(1..=most));
        }
        match self.dice.percent(20).then(|| self.aggregate_type(true)) {
            Some(ty) if ty.bytes() < 40 || self.dice.percent(30) => ty,
            _ => self.arithmetic_type(),
        }
    }

    /// A type that takes these bytes and may hold any bits: a number, an array of them, or a structure of pieces.
    fn union_member_type(&mut self, bytes: u32) -> Type {
        if bytes <= 8 && self.dice.percent(25) {
            return self.pieces(bytes);
        }
        let element = match self.arithmetic_type() {
            Type::Integer(ty) if !ty.takes_any_bytes() => Type::Integer(ty.with(Rank::Short, ty.signed)),
            ty if ty.bytes() > bytes => Type::Integer(self.int.with(Rank::Char, false)),
            ty => ty,
        };
        match bytes / element.bytes() {
            1 => element,
            length => Type::Array(element.into(), length),
        }
    }

    /// A packed structure whose members cover these bytes exactly, at any alignment.
    fn pieces(&mut self, bytes: u32) -> Type {
        let (mut members, mut bits_left) = (Vec::new(), bytes * 8);
        while bits_left > 0 {
            let ty = self.int.with(self.dice.pick(&[Rank::Char, Rank::Short, Rank::Long]), self.dice.percent(50));
            let is_whole = bits_left % 8 == 0 && ty.bits() <= bits_left && self.dice.percent(60);
            let width = if is_whole { ty.bits() } else { self.dice.between(1..=ty.bits()).min(bits_left) };
            members.push(if is_whole { Type::Integer(ty) } else { Type::BitField(ty, width) });
            bits_left -= width;
        }
        let record = Struct { tag: self.name("s"), packing: Packing::Packed, members };
        self.define_record(record, true)
    }
}
