//! Reads and writes bit-fields, one access unit at a time.

use zsim_ir::{Op, Type, Value};
use zsim_isa::mask;

use super::function::Emitter;
use super::place::Place;
use crate::types::BitField;

/// The part of a bit-field that lies in one unit.
struct Piece {
    place: Place,
    /// Its first bit in the unit, and in the field.
    in_unit: u32,
    in_field: u32,
    width: u32,
}

fn pieces(place: Place, field: BitField) -> impl Iterator<Item = Piece> {
    let (unit, start) = (8 * u32::from(field.unit_bytes), u32::from(field.shift));
    let end = start + u32::from(field.width);
    (0..end.div_ceil(unit)).map(move |index| {
        let (first, last) = (start.max(index * unit), end.min((index + 1) * unit));
        Piece {
            place: place.bytes_at(index * unit / 8, place.ty),
            in_unit: first % unit,
            in_field: first - start,
            width: last - first,
        }
    })
}

impl Emitter<'_, '_> {
    fn keep_bits(&mut self, value: Value, bits: u128) -> Value {
        let bits = self.build.function.constant(self.build.function.ty(value), bits);
        self.build.binary(Op::And, value, bits)
    }

    /// The `width` bits of a value from bit `start`, extended to its own type.
    fn isolate(&mut self, value: Value, start: u32, width: u32, signed: bool) -> Value {
        let bits = self.build.function.ty(value).lane_bits();
        if signed {
            let at_top = self.build.shifted(Op::Shl, value, bits - start - width);
            return self.build.shifted(Op::AShr, at_top, bits - width);
        }
        let at_bottom = self.build.shifted(Op::LShr, value, start);
        if start + width == bits { at_bottom } else { self.keep_bits(at_bottom, mask(width)) }
    }

    /// The word, in which the machine computes, unless the field's unit is wider.
    fn computing_type(&self, field: BitField) -> Type {
        Type::int(self.types.model.word_bits.max(8 * u32::from(field.unit_bytes)))
    }

    fn load_unit(&mut self, piece: &Piece, field: BitField) -> Value {
        let unit = self.load_raw(piece.place, Type::int(8 * u32::from(field.unit_bytes)));
        self.build.resize(unit, self.computing_type(field), false)
    }

    pub fn load_bit_field(&mut self, place: Place, field: BitField) -> Value {
        let (ty, signed) = (self.types.value_type(place.ty), self.types.is_signed(place.ty));
        let mut result = None;
        for piece in pieces(place, field) {
            let (unit, is_top) = (self.load_unit(&piece, field), piece.in_field + piece.width == field.width.into());
            let bits = self.isolate(unit, piece.in_unit, piece.width, signed && is_top);
            let bits = self.build.resize(bits, ty, signed && is_top);
            let bits = self.build.shifted(Op::Shl, bits, piece.in_field);
            result = Some(result.map_or(bits, |low| self.build.binary(Op::Or, low, bits)));
        }
        result.expect("a named bit-field has bits")
    }

    /// Gives the value that the field then has.
    pub fn store_bit_field(&mut self, place: Place, field: BitField, value: Value) -> Value {
        let (unit_type, word) = (Type::int(8 * u32::from(field.unit_bytes)), self.computing_type(field));
        for piece in pieces(place, field) {
            let bits = self.build.shifted(Op::LShr, value, piece.in_field);
            let mut unit = self.build.resize(bits, word, false);
            if piece.width < unit_type.lane_bits() {
                let bits = self.keep_bits(unit, mask(piece.width));
                let bits = self.build.shifted(Op::Shl, bits, piece.in_unit);
                let old = self.load_unit(&piece, field);
                let others = self.keep_bits(old, !(mask(piece.width) << piece.in_unit));
                unit = self.build.binary(Op::Or, others, bits);
            }
            let unit = self.build.resize(unit, unit_type, false);
            self.store_raw(piece.place, unit);
        }
        self.isolate(value, 0, field.width.into(), self.types.is_signed(place.ty))
    }
}
