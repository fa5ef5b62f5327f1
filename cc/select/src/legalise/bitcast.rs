//! Reading any value's bits as another type.

use zsim_ir::{Op, Type, Value};
use zsim_isa::File;

use super::{Legaliser, Parts, one};

impl Legaliser<'_> {
    pub(super) fn bitcast(&mut self, from: Type, to: Type, parts: &[Value]) -> Parts {
        let ((source, count), (part, wanted)) = (self.layout(from), self.layout(to));
        let in_vectors = [source, part].iter().all(|&ty| self.target.natural_file(ty) == File::Vector);
        if from == to {
            Parts::from_slice(parts)
        } else if count == wanted && (in_vectors || (source.is_pointer() && part.is_pointer())) {
            parts.iter().map(|&value| self.retyped(value, part)).collect()
        } else {
            let bits = self.bits_of(from, parts);
            self.with_bits(to, &bits)
        }
    }

    /// A value's bits, as an integer of its whole width.
    pub(super) fn bits_of(&mut self, ty: Type, parts: &[Value]) -> Parts {
        if let Some(bits) = ty.is_vector().then(|| self.unpacked.get(&(ty, parts.into()))).flatten() {
            return bits.clone();
        }
        let unit = self.piece(ty).unwrap_or(ty.lane_type());
        let bits_of_unit = |parts: &[Value]| match unit {
            Type::BOOL => one(self.truth_as_word(parts[0])),
            _ if unit.is_pointer() => one(self.address_of(parts[0])),
            _ if self.is_in_words(unit) => Parts::from_slice(parts),
            _ => self.register_bits(parts[0]),
        };
        let fields: Vec<Parts> =
            parts.chunks(parts.len() / usize::from(ty.lanes / unit.lanes)).map(bits_of_unit).collect();
        self.concatenate(&fields, self.out.model.total_bits(unit))
    }

    /// The value of a type that has these bits.
    pub(super) fn with_bits(&mut self, ty: Type, bits: &[Value]) -> Parts {
        let unit = self.piece(ty).unwrap_or(ty.lane_type());
        let width = self.out.model.total_bits(unit);
        let each = |index: u16| {
            let field = self.field(bits, u32::from(index) * width, width);
            match unit {
                Type::BOOL => one(self.low_bit(field[0])),
                _ if unit.is_pointer() => one(self.pointer_to(field[0], unit)),
                _ if self.is_in_words(unit) => field,
                _ => one(self.register_with_bits(unit, &field)),
            }
        };
        let parts: Parts = (0..ty.lanes / unit.lanes).flat_map(each).collect();
        if ty.is_vector() && unit.is_int() && unit != Type::BOOL && width < self.word_bits {
            self.unpacked.insert((ty, parts.clone()), bits.into());
        }
        parts
    }

    /// `width` bits of an integer, from `start`.
    pub(super) fn field(&mut self, words: &[Value], start: u32, width: u32) -> Parts {
        let (first, skipped) = ((start / self.word_bits) as usize, start % self.word_bits);
        let spanned = &words[first..first + self.words_in(skipped + width)];
        let mut shifted = self.shift_by(Op::LShr, spanned, spanned.len() as u32 * self.word_bits, skipped);
        shifted.truncate(self.words_in(width));
        shifted
    }

    /// Integers of `width` bits, the first lowest, as one.
    pub(super) fn concatenate(&mut self, fields: &[Parts], width: u32) -> Parts {
        if fields.len() == 1 || width.is_multiple_of(self.word_bits) {
            return fields.iter().flatten().copied().collect();
        }
        let mut words = Parts::from_elem(self.number(0), self.words_in(width * fields.len() as u32));
        for (index, field) in fields.iter().enumerate() {
            let start = index as u32 * width;
            let skipped = start % self.word_bits;
            let room = self.words_in(skipped + width) as u32 * self.word_bits;
            let widened = self.resize(field, width, room, false);
            let shifted = self.shift_by(Op::Shl, &widened, room, skipped);
            for (word, part) in words[(start / self.word_bits) as usize..].iter_mut().zip(shifted) {
                *word = self.binary(Op::Or, *word, part);
            }
        }
        words
    }

    /// A vector register's contents as lanes of words, if words can be moved in and out of such lanes.
    fn as_words(&self, ty: Type) -> Option<Type> {
        let words = Type::I32.with_lanes((ty.bits() / 32) as u16);
        self.target.crossing.filter(|_| !words.is_vector() || self.inserts(words)).map(|_| words)
    }

    pub(super) fn register_bits(&mut self, value: Value) -> Parts {
        let ty = self.ty(value);
        if let Some(bits) = self.constant(value) {
            return self.integer_constant(ty.bits(), ty.splat(bits));
        }
        let Some(words) = self.as_words(ty) else {
            let (slot, access) = self.scratch();
            self.out.store(slot, value, access);
            return self.load(Type::int(ty.bits()), slot, access, None);
        };
        let value = self.retyped(value, words);
        if words.is_vector() { self.lanes(words, &[value]).into_iter().flatten().collect() } else { one(value) }
    }

    pub(super) fn register_with_bits(&mut self, ty: Type, bits: &[Value]) -> Value {
        if let Some(constant) = self.as_integer_constant(bits, ty.bits()).filter(|_| !ty.is_vector()) {
            return self.out.function.constant(ty, constant);
        }
        let Some(words) = self.as_words(ty) else {
            let (slot, access) = self.scratch();
            self.store(Type::int(ty.bits()), slot, bits, access);
            return self.out.load(ty, slot, access);
        };
        let lanes: Vec<Parts> = bits.iter().map(|&word| one(word)).collect();
        let built = if words.is_vector() { self.build(words, &lanes) } else { bits[0] };
        self.retyped(built, ty)
    }
}
