//! Where a routine keeps its caller's registers: what call frame information says, found from the code alone.

use zsim_isa::{Machine, Register};

use super::state::State;
use super::value::{Anchor, StackAddress, Value};

/// Something that holds a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keeper {
    Register(Register),
    /// The memory at this offset from what a register holds.
    Memory(Register, i32),
    /// The memory at this offset from the frame's address.
    Frame(i32),
}

/// A routine's frame, just before one instruction.
#[derive(Clone, Debug)]
pub struct FrameLayout {
    /// The frame's address, which is `sp` at entry, is what a keeper holds plus an offset.
    pub address: Option<(Keeper, i32)>,
    /// Where the registers' values from the entry are. The others are lost.
    pub originals: Vec<(Register, Keeper)>,
}

impl FrameLayout {
    pub(super) fn of(machine: &Machine, state: &State) -> FrameLayout {
        let pointer = (machine.stack_pointer(), Value::Stack(state.stack_pointer));
        let mut contents = Vec::new();
        for &(register, value) in [pointer].iter().chain(state.changed_registers()) {
            contents.push((Keeper::Register(register), value));
        }
        for slot in state.slots() {
            let StackAddress { anchor, offset } = slot.address;
            if anchor == Anchor::Entry {
                contents.push((Keeper::Frame(offset), slot.value));
            } else if anchor == state.stack_pointer.anchor {
                let offset = offset.wrapping_sub(state.stack_pointer.offset);
                contents.push((Keeper::Memory(machine.stack_pointer(), offset), slot.value));
            }
        }

        let address = contents.iter().find_map(|&(keeper, value)| match (keeper, value) {
            (Keeper::Frame(_), _) => None,
            (_, Value::Stack(StackAddress { anchor: Anchor::Entry, offset })) => Some((keeper, offset.wrapping_neg())),
            _ => None,
        });
        // A copy on the stack comes first, since later calls and interrupts cannot have changed it.
        contents.sort_by_key(|(keeper, _)| matches!(keeper, Keeper::Register(_)));
        let keeper_of = |register: Register| {
            let copy =
                contents.iter().find(|&&(_, value)| value == Value::Original(register)).map(|&(keeper, _)| keeper);
            let own = (state.get(register) == Value::Original(register)).then_some(Keeper::Register(register));
            match copy {
                Some(Keeper::Register(_)) => own.or(copy),
                _ => copy.or(own),
            }
        };
        let registers = machine.all_registers().filter(|&register| register != machine.stack_pointer());
        let originals = registers.filter_map(|register| Some((register, keeper_of(register)?))).collect();
        FrameLayout { address, originals }
    }
}
