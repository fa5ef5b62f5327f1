//! The two things that every interrupt handler does on the plain path, done without evaluating their meanings: a load
//! or store of a device's register, and the return.
//!
//! Only `fast` takes these, and only in their usual cases. `pipeline` never does, so comparing the engines tests them.

use zsim_asm::Executable;
use zsim_isa::{File, Form, MemoryAccess, Place, Register, SavedState, mask};

use super::{Cpu, Outcome, Taken};
use crate::decode::{Binding, Decoded, Part, is_code};
use crate::{TransferKind, slot};

impl Cpu {
    /// Does what `execute` would, or else nothing.
    #[inline]
    pub(crate) fn take_shortcut(&mut self, program: &Executable, decoded: &Decoded, start: u64) -> Option<Outcome> {
        let [part] = &decoded.parts[..] else { return None };
        let is_usual = part.instruction.guard.is_none() && self.control.loop_depth == 0;
        if !is_usual || self.memory.caches.code.is_some() || !part.is_legal_in(self.control.bank) {
            return None;
        }
        self.accesses.clear();
        self.device_accesses.clear();
        let form = part.form(&program.machine);
        match &form.effects.access {
            Some(access) => self.access_device(program, part, form, access, start),
            None if form.effects.transfer_kind() == Some(TransferKind::Resume) => self.resume(program),
            None => None,
        }
    }

    /// A whole general register, at a linear address.
    fn access_device(
        &mut self,
        program: &Executable,
        part: &Part,
        form: &Form,
        access: &MemoryAccess,
        start: u64,
    ) -> Option<Outcome> {
        let (model, linear, data) = (program.machine.model, access.linear?, part.data_register(access));
        let base = part.slot_of(Place::Operand(linear.base))?;
        let is_word = data.file == File::General && access.access.bytes == model.word_bytes();
        if !is_word || access.access.space != 0 || !slot::is_index(base) || base == self.stack.pointer {
            return None;
        }
        let base_plus = |position: Option<u8>| {
            let added = match position.map(|position| part.binding(form, Place::Operand(position))) {
                None => 0,
                Some(Binding::Value(value)) => value as u32,
                Some(Binding::Register(slot)) => self.word(slot),
                Some(_) => return None,
            };
            Some(self.word(base).wrapping_add(added) & mask(model.pointer_bits) as u32)
        };
        let (address, new_base) = (base_plus(linear.displacement)?, base_plus(linear.step)?);
        let (register, true) = self.devices.register_at(address, access.access.bytes)? else { return None };

        if access.is_store {
            self.store_device(register, self.word(slot::of(data)));
        } else {
            let word = self.load_device(register, start).ok()?;
            self.set(slot::of(data), u128::from(word) & mask(model.word_bits));
        }
        self.set(base, new_base.into());
        let wait_states = self.complete_device_accesses();
        self.control.pc = part.next;
        Some(Outcome { wait_states, ..Outcome::default() })
    }

    /// A return to code that has no loop open.
    fn resume(&mut self, program: &Executable) -> Option<Outcome> {
        let machine = &program.machine;
        let saved = [Register::SAVED_PC, Register::SAVED_STATE, Register::SAVED_PREDICATES];
        let [pc, state, predicates] = saved.map(|register| self.word(slot::of(register)));
        let (target, state) = (pc & mask(machine.model.pointer_bits) as u32, SavedState::from_word(state));
        if state.open_loops > 0 || state.bank >= machine.banks.count || !is_code(program, target) {
            return None;
        }

        let slots = self.memory.slots_mut();
        slots[usize::from(slot::of(Register::ENABLED))] = 1;
        slots[usize::from(slot::of(Register::CARRY))] = state.carry.into();
        for number in 0..machine.count(File::Predicate) {
            slots[usize::from(slot::predicate(number as u8))] = (predicates >> number & 1).into();
        }
        (self.control.pc, self.control.bank) = (target, state.bank);
        Some(Outcome { taken: Some(Taken { kind: TransferKind::Resume, target }), ..Outcome::default() })
    }
}
