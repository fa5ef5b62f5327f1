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
    /// Where the registers' values from the entry are, the surest place first. The others are lost.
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
            // An interrupt may have overwritten what lies below `sp`.
            if anchor == state.stack_pointer.anchor && offset < state.stack_pointer.offset {
                continue;
            }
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
        let unchanged = machine.all_registers().filter(|&register| register != machine.stack_pointer());
        let unchanged = unchanged.filter(|&register| state.get(register) == Value::Original(register));
        let mut originals: Vec<_> = unchanged.map(|register| (register, Keeper::Register(register))).collect();
        for (keeper, value) in contents {
            if let Value::Original(register) = value {
                originals.push((register, keeper));
            }
        }
        // A copy on the stack comes first, since later calls and interrupts cannot have changed it.
        originals.sort_by_key(|(_, keeper)| matches!(keeper, Keeper::Register(_)));
        FrameLayout { address, originals }
    }
}
