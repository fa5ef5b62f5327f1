//! What is known of all the registers and the frame, just before one instruction.

use zsim_isa::{RegSet, Register};

use super::value::{Anchor, StackAddress, Value};

/// Some bytes of the frame.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Slot {
    pub address: StackAddress,
    bytes: u32,
    pub value: Value,
}

/// Whatever is not listed is unknown.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct State {
    pub stack_pointer: StackAddress,
    /// The registers that hold their values from the routine's entry.
    originals: RegSet,
    others: Vec<(Register, Value)>,
    slots: Vec<Slot>,
}

impl State {
    pub(super) fn at_entry(registers: RegSet) -> State {
        let stack_pointer = StackAddress { anchor: Anchor::Entry, offset: 0 };
        State { stack_pointer, originals: registers, others: Vec::new(), slots: Vec::new() }
    }

    /// The bytes of stack in use since the routine was entered.
    pub(super) fn depth(&self) -> u32 {
        self.stack_pointer.offset.min(0).unsigned_abs()
    }

    /// Any register but `sp`.
    pub(super) fn get(&self, register: Register) -> Value {
        if self.originals.contains(register) {
            return Value::Original(register);
        }
        self.others.iter().find(|(other, _)| *other == register).map_or(Value::Unknown, |&(_, value)| value)
    }

    pub(super) fn set(&mut self, register: Register, value: Value) {
        self.originals.remove(register);
        self.others.retain(|&(other, _)| other != register);
        match value {
            Value::Unknown => {}
            Value::Original(original) if original == register => self.originals.insert(register),
            _ => self.others.push((register, value)),
        }
    }

    /// The registers that are known to hold something other than their own original values.
    pub(super) fn changed_registers(&self) -> &[(Register, Value)] {
        &self.others
    }

    pub(super) fn slots(&self) -> &[Slot] {
        &self.slots
    }

    pub(super) fn load(&self, address: StackAddress, bytes: u32) -> Value {
        let slot = self.slots.iter().find(|slot| slot.address == address && slot.bytes == bytes);
        slot.map_or(Value::Unknown, |slot| slot.value)
    }

    /// Slots keep saved registers and stack addresses only. Anything else may be a variable whose address is known
    /// elsewhere, and so may change unseen.
    pub(super) fn store(&mut self, address: StackAddress, bytes: u32, value: Value) {
        let overlaps = |slot: &Slot| {
            let distance = i64::from(address.offset) - i64::from(slot.address.offset);
            slot.address.anchor == address.anchor && -i64::from(bytes) < distance && distance < slot.bytes.into()
        };
        self.slots.retain(|slot| !overlaps(slot));
        if value.is_from_stack() || matches!(value, Value::Original(_)) {
            self.slots.push(Slot { address, bytes, value });
        }
    }

    /// Forgets what a call may change: these registers, and the stack below `sp`.
    pub(super) fn forget(&mut self, registers: RegSet) {
        let top = self.stack_pointer;
        self.originals = self.originals - registers;
        self.others.retain(|&(register, _)| !registers.contains(register));
        self.slots.retain(|slot| slot.address.anchor != top.anchor || slot.address.offset >= top.offset);
    }

    /// Keeps what also holds in another state of the same depth, and tells whether that has changed anything.
    pub(super) fn join(&mut self, other: &State) -> bool {
        let mut has_changed = false;
        let listed = self.others.iter().chain(&other.others).map(|&(register, _)| register);
        let differing = listed.chain((self.originals - other.originals).iter());
        for register in differing.collect::<Vec<_>>() {
            let joined = self.get(register).join(other.get(register));
            if joined != self.get(register) {
                self.set(register, joined);
                has_changed = true;
            }
        }
        self.slots.retain_mut(|slot| {
            let joined = slot.value.join(other.load(slot.address, slot.bytes));
            has_changed |= std::mem::replace(&mut slot.value, joined) != joined;
            joined != Value::Unknown
        });
        has_changed
    }
}
