//! Pointers, and loads and stores of any type at any alignment.

use smallvec::SmallVec;
use zsim_ir::{Interlock, Kind, Leaf, MemoryAccess, Op, Scalar, Type, Value};
use zsim_isa::{Access, File, mask};

use super::{Legaliser, Parts, one};

/// Some bytes of a word of an integer, which one access moves.
#[derive(Clone, Copy)]
struct Chunk {
    offset: u32,
    bytes: u32,
}

impl Legaliser<'_> {
    /// A pointer plus the offset in the low bits of a word.
    pub(super) fn advance(&mut self, pointer: Value, offset: Value) -> Value {
        let bits = self.out.model.pointer_bits;
        if let Some(bytes) = self.constant(offset) {
            return self.offset(pointer, zsim_isa::signed(bytes, bits) as i32);
        }
        let offset = self.narrowed(offset, bits);
        self.out.push(Kind::PtrAdd(pointer, offset), self.ty(pointer))
    }

    /// As `advance`. An element of a static array is addressed at `first_offset`, which the linker adds for free.
    pub(super) fn index(&mut self, pointer: Value, offset: Value, first_offset: i32) -> Value {
        let is_static = matches!(self.out.function.as_leaf(pointer), Some(Leaf::Symbol(..)));
        if !is_static || first_offset == 0 || self.constant(offset).is_some() {
            return self.advance(pointer, offset);
        }
        let start = self.offset(pointer, first_offset);
        let field = self.advance(start, offset);
        let element = self.offset(field, first_offset.wrapping_neg());
        self.elements.insert(element, (field, first_offset));
        element
    }

    pub(super) fn offset(&mut self, pointer: Value, bytes: i32) -> Value {
        let ty = self.ty(pointer);
        match *self.out.function.kind(pointer) {
            _ if bytes == 0 => pointer,
            Kind::PtrAdd(..) if let Some(&(field, offset)) = self.elements.get(&pointer) => {
                self.offset(field, bytes.wrapping_sub(offset))
            }
            Kind::Leaf(Leaf::Symbol(symbol, offset)) => {
                self.out.function.leaf(Leaf::Symbol(symbol, offset.wrapping_add(bytes)), ty)
            }
            Kind::Leaf(Leaf::Constant(address)) => self.out.int(ty, address.get() as i128 + i128::from(bytes)),
            _ => self.out.offset(pointer, bytes.into()),
        }
    }

    /// A pointer's address, with zeros above it.
    pub(super) fn address_of(&mut self, pointer: Value) -> Value {
        if let Some(address) = self.constant(pointer) {
            return self.bits_constant(address);
        }
        let address = self.out.op(Op::Bitcast, self.out.model.offset(), &[pointer]);
        self.out.resize(address, self.word, false)
    }

    pub(super) fn pointer_to(&mut self, word: Value, ty: Type) -> Value {
        let address = self.narrowed(word, self.out.model.pointer_bits);
        match self.constant(address) {
            Some(address) => self.out.function.constant(ty, address),
            None => self.out.op(Op::Bitcast, ty, &[address]),
        }
    }

    pub(super) fn space(&self, address: Value) -> u8 {
        if let Scalar::Ptr(space) = self.ty(address).lane { space } else { 0 }
    }

    /// Whether one instruction moves this many bytes between a file and an address of this alignment.
    pub(super) fn can_access(&self, is_load: bool, file: File, address: Value, bytes: u32, align: u16) -> bool {
        let exists = |signed| self.target.accesses(is_load, file, Access { bytes, signed, space: self.space(address) });
        self.out.model.align_for(bytes) <= align.into() && (exists(false) || exists(true))
    }

    /// Whether one instruction moves a whole legal value.
    fn moves_whole(&self, is_load: bool, ty: Type, address: Value, access: MemoryAccess) -> bool {
        self.can_access(is_load, self.target.natural_file(ty), address, self.out.model.size(ty), access.align)
    }

    /// `signed` says how the uses would like a narrow integer extended.
    pub(super) fn load(&mut self, ty: Type, address: Value, access: MemoryAccess, signed: Option<bool>) -> Parts {
        let unit = self.piece(ty).unwrap_or(ty.lane_type());
        if self.target.packs_in_word(ty) && self.moves_whole(true, self.word, address, access) {
            let word = self.out.load(self.word, address, access);
            return self.with_bits(ty, &[word]);
        }
        if unit != ty {
            let size = self.out.model.size(unit);
            let each = |offset: u32| {
                let address = self.offset(address, offset as i32);
                self.load(unit, address, access.displaced(offset), None)
            };
            return (0..u32::from(ty.lanes / unit.lanes)).map(|index| index * size).flat_map(each).collect();
        }
        if (ty == self.word || !self.is_in_words(ty)) && self.moves_whole(true, ty, address, access) {
            return one(self.out.load(ty, address, access));
        }
        let bits = self.out.model.total_bits(ty);
        let mut words = Parts::from_elem(self.number(0), self.words_in(bits));
        let word_bytes = self.word_bits / 8;
        for Chunk { offset, bytes } in self.chunks(true, bits.div_ceil(8), address, access) {
            let with_sign = signed == Some(true) && (offset + bytes) * 8 == bits;
            let chunk_address = self.offset(address, offset as i32);
            let loaded = self.load_chunk(chunk_address, bytes, with_sign, access.displaced(offset));
            let placed = self.by(Op::Shl, loaded, offset % word_bytes * 8);
            let word = &mut words[(offset / word_bytes) as usize];
            *word = self.binary(Op::Or, *word, placed);
        }
        if ty.is_int() { words } else { self.with_bits(ty, &words) }
    }

    pub(super) fn store(&mut self, ty: Type, address: Value, parts: &[Value], access: MemoryAccess) {
        let unit = self.piece(ty).unwrap_or(ty.lane_type());
        let size = self.out.model.size(unit);
        if self.target.packs_in_word(ty) && self.moves_whole(false, self.word, address, access) {
            let word = self.bits_of(ty, parts)[0];
            return self.out.store(address, word, access);
        }
        if unit != ty {
            for (index, parts) in parts.chunks(self.layout(unit).1).enumerate() {
                let offset = index as u32 * size;
                let address = self.offset(address, offset as i32);
                self.store(unit, address, parts, access.displaced(offset));
            }
            return;
        }
        // With one free index register, the address needs it.
        let is_crowded = ty.is_pointer() && self.target.skeleton.free_index_registers < 2;
        if (ty == self.word || !self.is_in_words(ty)) && !is_crowded && self.moves_whole(false, ty, address, access) {
            return self.out.store(address, parts[0], access);
        }
        let bits = self.out.model.total_bits(ty);
        let words = if ty.is_int() { Parts::from_slice(parts) } else { self.bits_of(ty, parts) };
        let words = self.resize(&words, bits, size * 8, ty == self.word);
        let word_bytes = self.word_bits / 8;
        for Chunk { offset, bytes } in self.chunks(false, size, address, access) {
            let shifted = self.by(Op::LShr, words[(offset / word_bytes) as usize], offset % word_bytes * 8);
            let chunk_address = self.offset(address, offset as i32);
            self.store_chunk(chunk_address, shifted, bytes, access.displaced(offset));
        }
    }

    /// Covers the bytes of an integer, in order, with the widest accesses that stay within one of its words.
    ///
    /// A 24-bit word's access touches a fourth byte. That must be part of the integer, which a later chunk stores.
    fn chunks(&self, is_load: bool, size: u32, address: Value, access: MemoryAccess) -> SmallVec<[Chunk; 4]> {
        let word_bytes = self.word_bits / 8;
        let mut chunks = SmallVec::new();
        let mut offset = 0;
        while offset < size {
            let room = (word_bytes - offset % word_bytes).min(size - offset);
            let fits = |&bytes: &u32| {
                let touched = bytes.next_power_of_two();
                bytes <= room
                    && (touched == bytes || (offset + touched <= size && !access.volatile))
                    && self.can_access(is_load, File::General, address, touched, access.displaced(offset).align)
            };
            let bytes = [word_bytes, 2].into_iter().find(fits).unwrap_or(1);
            chunks.push(Chunk { offset, bytes });
            offset += bytes;
        }
        chunks
    }

    /// An extended word from one access, or from the larger unit that holds a byte if no access is that small.
    fn load_chunk(&mut self, address: Value, bytes: u32, with_sign: bool, access: MemoryAccess) -> Value {
        let ty = Type::int(bytes * 8);
        if ty == self.word {
            return self.out.load(ty, address, access);
        }
        let exists = |&signed: &bool| {
            self.target.accesses(true, File::General, Access { bytes, signed, space: self.space(address) })
        };
        let word = if let Some(signed) = [with_sign, !with_sign].into_iter().find(exists) {
            let loaded = self.out.load(ty, address, access);
            self.out.resize(loaded, self.word, signed)
        } else {
            let Some((unit, bytes, shift, access)) = self.containing_unit(true, address, access) else {
                return self.number(0);
            };
            let loaded = self.load_chunk(unit, bytes, false, access);
            self.binary(Op::LShr, loaded, shift)
        };
        self.extend(word, bytes * 8, with_sign)
    }

    fn store_chunk(&mut self, address: Value, word: Value, bytes: u32, access: MemoryAccess) {
        if bytes > 1 || self.can_access(false, File::General, address, 1, 1) {
            let value = self.narrowed(word, bytes * 8);
            return self.out.store(address, value, access);
        }
        let Some((unit, bytes, shift, access)) = self.containing_unit(false, address, access) else { return };
        // A handler that changed one of the other bytes meanwhile would lose its store.
        let interlock = Interlock::of(self.target.machine);
        let state = interlock.as_ref().map(|interlock| interlock.hold(&mut self.out));
        let old = self.load(Type::int(bytes * 8), unit, access, None)[0];
        let (new, byte) = (self.binary(Op::Shl, word, shift), self.number(0xff));
        let (differing, place) = (self.binary(Op::Xor, old, new), self.binary(Op::Shl, byte, shift));
        let changes = self.binary(Op::And, differing, place);
        let merged = self.binary(Op::Xor, old, changes);
        self.store_chunk(unit, merged, bytes, access);
        if let Some((interlock, state)) = interlock.zip(state) {
            interlock.release(&mut self.out, state);
        }
    }

    /// The address and size of the smallest unit around a byte that can be accessed, and the byte's bit offset.
    fn containing_unit(
        &mut self,
        is_load: bool,
        address: Value,
        access: MemoryAccess,
    ) -> Option<(Value, u32, Value, MemoryAccess)> {
        let exists = |&bytes: &u32| {
            bytes * 8 <= self.word_bits && self.can_access(is_load, File::General, address, bytes, u16::MAX)
        };
        let Some(bytes) = [2, 4].into_iter().find(exists) else {
            let (action, space) = (if is_load { "load" } else { "store" }, self.space(address));
            self.fail(&format!(
                "the machine cannot {action} in data space {space}: add a memory region with `space = {space}`"
            ));
            return None;
        };
        let known = u128::from(access.align).min(bytes.into()) - 1;
        let number = self.address_of(address);
        let within = self.by(Op::And, number, mask(bytes.ilog2()) & !known);
        let back = self.unary(Op::Neg, within);
        let access = MemoryAccess { volatile: access.volatile, ..MemoryAccess::aligned(bytes) };
        Some((self.advance(address, back), bytes, self.by(Op::Shl, within, 3u32), access))
    }
}
