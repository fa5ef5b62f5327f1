//! Lowers loads and stores.

use std::cmp::Ordering;

use zsim_isa::{Access, File, MemoryAccess, Op, Type};

use super::{Emitter, Source, Writes};
use crate::fast::uop::{Code, Uop};
use crate::slot::{self, Slot};

impl Emitter<'_> {
    /// Whether the interpreter can make an access.
    pub(super) fn can_access(&self, access: &MemoryAccess) -> bool {
        let register = self.part.data_register(access);
        let loads_stack_pointer = !access.is_store && slot::of(register) == self.lowering.stack_pointer;
        let is_too_wide = register.file != File::Vector && self.machine.bits(register.file) > u64::BITS;
        access.access.space == 0 && !loads_stack_pointer && !is_too_wide
    }

    /// Lowers an access that is no part of a bundle.
    pub(super) fn lone_access(&mut self, access: &MemoryAccess) -> Option<()> {
        if !self.can_access(access) {
            return None;
        }
        let data = slot::of(self.part.data_register(access));

        // The micro-operation itself adds a stride to its base.
        if let Some((base, stride)) = self.part.base_and_stride(access) {
            if base == self.lowering.stack_pointer {
                self.push(Uop { code: Code::CheckStack, a: base, b: stride, ..Uop::default() });
            }
            self.move_data(access, data, base, stride);
            return Some(());
        }

        // Any other addressing is computed before the access, which may decline, and written after it.
        let (address, updates) = self.address_and_updates(access)?;
        self.move_data(access, data, address, slot::ZERO);
        for (slot, source) in updates {
            // A load into a register that it also updates leaves the loaded value there.
            if access.is_store || slot != data {
                self.copy(slot, source);
            }
        }
        Some(())
    }

    /// Computes an access's address, and what its updates are going to write.
    pub(super) fn address_and_updates(&mut self, access: &MemoryAccess) -> Option<(Slot, Writes)> {
        for (b, bits) in self.part.stride_slots(self.form, access).into_iter().zip(0..) {
            self.push(Uop { code: Code::NoteStride, bits, b, ..Uop::default() });
        }
        let meaning = &self.form.meaning;
        let sources = self.evaluate(meaning, access.address_nodes)?;
        let mut updates = self.writes(access.updates(meaning), &sources);
        self.secure(&mut updates, 0);
        Some((self.in_slot(sources[access.address.index()]), updates))
    }

    pub(super) fn alignment_mask(&self, access: &MemoryAccess) -> u8 {
        self.machine.model.align_for(access.access.bytes) as u8 - 1
    }

    /// Loads into `data`, or stores it, at the sum of two slots, which is left in the first.
    pub(super) fn move_data(&mut self, access: &MemoryAccess, data: Slot, base: Slot, stride: Slot) {
        let (file, Access { bytes, signed, .. }) = (self.part.data_register(access).file, access.access);
        let (in_memory, in_register) = (Type::int(8 * bytes), Type::int(self.machine.bits(file)));
        let uop = Uop { bits: self.alignment_mask(access), d: data, a: base, b: stride, ..Uop::default() };
        match file {
            _ if access.is_store => {
                let mut stored = Source::Slot(data);
                if in_memory.bits() > in_register.bits() {
                    stored = self.apply(Op::SExt, in_memory, in_register, &[stored]);
                }
                let d = self.in_slot(stored);
                self.push(Uop { code: store_code(bytes), d, ..uop });
            }
            File::General if bytes == 4 => self.push(Uop { code: Code::LoadWord, ..uop }),
            // The codes for loads know no width but the word's.
            File::Further(_) => {
                let raw = self.temporary();
                self.push(Uop { code: load_code(bytes, false), d: raw, ..uop });
                let op = match in_memory.bits().cmp(&in_register.bits()) {
                    Ordering::Greater => Op::Trunc,
                    Ordering::Less if signed => Op::SExt,
                    _ => Op::ZExt,
                };
                let loaded = self.apply(op, in_register, in_memory, &[Source::Slot(raw)]);
                self.copy(data, loaded);
            }
            _ => {
                self.push(Uop { code: load_code(bytes, signed), ..uop });
                if file == File::Vector && bytes < 16 {
                    self.copy(data.next(), Source::Constant(0));
                }
            }
        }
    }
}

fn load_code(bytes: u32, signed: bool) -> Code {
    match (bytes, signed) {
        (1, false) => Code::LoadUnsigned8,
        (1, true) => Code::LoadSigned8,
        (2, false) => Code::LoadUnsigned16,
        (2, true) => Code::LoadSigned16,
        (4, _) => Code::Load32,
        (8, _) => Code::Load64,
        _ => Code::Load128,
    }
}

fn store_code(bytes: u32) -> Code {
    match bytes {
        1 => Code::Store8,
        2 => Code::Store16,
        4 => Code::Store32,
        8 => Code::Store64,
        _ => Code::Store128,
    }
}
