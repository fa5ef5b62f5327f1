//! Copying and filling memory: inline if it is small, and otherwise by the C library or by a loop.

use smallvec::SmallVec;
use zsim_ir::names::{LIBRARY_COPY, LIBRARY_FILL};
use zsim_ir::{Hint, Kind, Leaf, MemoryAccess, Op, Type, Value};
use zsim_isa::File;

use super::support::Routine;
use super::{Legaliser, Parts};
use crate::Goal;

/// The most values in flight at once. Within such a group, each pointer walks without a break.
const GROUP: usize = 3;
/// The most units of an overlapping copy, which are all loaded before any is stored.
const OVERLAPPING_UNITS: usize = 4;

/// The offset and type of each access.
type Units = SmallVec<[(u32, Type); 16]>;

impl Legaliser<'_> {
    pub(super) fn copy(&mut self, to: Value, from: Value, size: Value, may_overlap: bool, mut access: MemoryAccess) {
        access.align = access.align.max(self.alignment(to).min(self.alignment(from)));
        let units = self.units(size, &[(false, to), (true, from)], access, true);
        if let Some(units) = units.filter(|units| !may_overlap || units.len() <= OVERLAPPING_UNITS) {
            let group = if may_overlap {
                OVERLAPPING_UNITS
            } else {
                GROUP.min(self.target.machine.banks.memory_registers as usize)
            };
            for units in units.chunks(group) {
                let load = |&(offset, ty): &(u32, Type)| {
                    let address = self.offset(from, offset as i32);
                    self.load(ty, address, access.displaced(offset), None)
                };
                let loaded: SmallVec<[Parts; 4]> = units.iter().map(load).collect();
                for (&(offset, ty), parts) in units.iter().zip(loaded) {
                    let address = self.offset(to, offset as i32);
                    self.store(ty, address, &parts, access.displaced(offset));
                }
            }
            return;
        }
        let routine = Routine::Named(match (may_overlap, access.replaces_loop) {
            (true, _) => "memmove",
            (false, false) => "memcpy",
            (false, true) => LIBRARY_COPY,
        });
        let size = self.extend(size, self.out.model.pointer_bits, false);
        if self.space(to) == 0 && self.space(from) == 0 && !self.is_routine(routine) {
            self.call_routine(routine, &[to, from, size], Type::VOID);
            return;
        }
        let backwards = if may_overlap && self.space(to) == self.space(from) {
            self.compare_pointers(Op::UGt, to, from)
        } else {
            self.truth(false)
        };
        self.for_each_byte(size, backwards, |this, offset| {
            let (to, from) = (this.advance(to, offset), this.advance(from, offset));
            let byte = this.load(Type::I8, from, access.displaced(1), None);
            this.store(Type::I8, to, &byte, access.displaced(1));
        });
    }

    pub(super) fn fill(&mut self, to: Value, byte: Value, size: Value, mut access: MemoryAccess) {
        access.align = access.align.max(self.alignment(to));
        if let Some(units) = self.units(size, &[(false, to)], access, self.is_zero(byte)) {
            let widest = units.iter().map(|unit| unit.1.bits()).max().unwrap_or(8).min(self.word_bits);
            let mut pattern = if widest > 8 { self.extend(byte, 8, false) } else { byte };
            for shift in [8, 16].into_iter().filter(|&shift| shift < widest) {
                let shifted = self.by(Op::Shl, pattern, shift);
                pattern = self.binary(Op::Or, pattern, shifted);
            }
            for (offset, ty) in units {
                let address = self.offset(to, offset as i32);
                let value = if ty.is_vector() { self.out.function.constant(ty, 0) } else { pattern };
                self.store(ty, address, &[value], access.displaced(offset));
            }
            return;
        }
        let size = self.extend(size, self.out.model.pointer_bits, false);
        let routine = Routine::Named(if access.replaces_loop { LIBRARY_FILL } else { "memset" });
        if self.space(to) == 0 && !self.is_routine(routine) {
            self.call_routine(routine, &[to, byte, size], Type::VOID);
            return;
        }
        let backwards = self.truth(false);
        self.for_each_byte(size, backwards, |this, offset| {
            let to = this.advance(to, offset);
            this.store(Type::I8, to, &[byte], access.displaced(1));
        });
    }

    /// The alignment that an address has by its own definition.
    fn alignment(&self, address: Value) -> u16 {
        let align = match self.out.function.as_leaf(address) {
            Some(Leaf::Symbol(symbol, offset)) => {
                let is_final = self.job.module.symbols[symbol].linkage == zsim_ir::Linkage::Internal;
                let data = self.job.module.data[symbol].as_ref().filter(|_| is_final);
                1 << (data.map_or(1, |data| data.align) | offset as u32).trailing_zeros()
            }
            _ => 1 << self.known(address).trailing_zeros().min(12),
        };
        MemoryAccess::aligned(align).align
    }

    /// The accesses that cover a constant size, if they are few. Each of `ends` says whether it is loaded.
    fn units(&self, size: Value, ends: &[(bool, Value)], access: MemoryAccess, uses_vectors: bool) -> Option<Units> {
        let size = (self.constant(size)? & zsim_isa::mask(self.out.model.pointer_bits)) as u32;
        let limit = if self.job.goal == Goal::Speed { 32 } else { 8 } / ends.len();
        let vectors = [4, 2]
            .map(|lanes| Type::I32.with_lanes(lanes))
            .into_iter()
            .filter(|&ty| uses_vectors && self.piece(ty).is_some());
        let types = vectors.chain([Type::I32, Type::I16].into_iter().filter(|ty| ty.bits() <= self.word_bits));
        let mut units = Units::new();
        let mut offset = 0;
        while offset < size && units.len() < limit {
            let fits = |ty: &Type| {
                let (file, bytes) = (if ty.is_vector() { File::Vector } else { File::General }, ty.bits() / 8);
                let align = access.displaced(offset).align;
                bytes <= size - offset
                    && ends.iter().all(|&(is_load, address)| self.can_access(is_load, file, address, bytes, align))
            };
            let ty = types.clone().find(fits).unwrap_or(Type::I8);
            units.push((offset, ty));
            offset += ty.bits() / 8;
        }
        (offset == size).then_some(units)
    }

    /// A loop over the offsets below `size`.
    fn for_each_byte(&mut self, size: Value, backwards: Value, body: impl FnOnce(&mut Self, Value)) {
        let [zero, up, down] = [0, 1, -1].map(|number| self.number(number));
        let last = self.binary(Op::Sub, size, up);
        let [first, step, end] = self.choose(backwards, &[last, down, down], &[zero, up, size])[..] else { return };
        let (header, work, done) = (self.add_block(), self.add_block(), self.add_block());
        let offset = self.add_phi(header, self.word, Vec::new());
        let before = self.out.block;
        self.out.jump(header);
        self.enter(header);
        // What the loop computes is not there for the code after it.
        let extended = self.extended.clone();
        let goes_on = self.compare_words(Op::Ne, offset, end);
        self.branch(goes_on, [work, done], Hint::None);
        self.enter(work);
        body(self, offset);
        let next = self.binary(Op::Add, offset, step);
        self.out.function.values[offset].kind = Kind::Phi(vec![(before, first), (self.out.block, next)]);
        self.out.jump(header);
        self.enter(done);
        self.extended = extended;
    }
}
