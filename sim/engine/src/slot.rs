//! Where each register lives in the array of 64-bit words that every engine shares.
//!
//! The layout is the same for every machine. It keeps the first registers of each file close together, because
//! translated code reaches those with a one-byte displacement.

use zsim_isa::{File, Machine, Register, Type};

/// An index into [`Slots`]. A vector register is this word and the next.
pub(crate) type Slot = u16;

/// One word for every `Slot`, so that indexing needs no check. Values are zero-extended.
pub(crate) type Slots = [u64; 1 << Slot::BITS];

const FIRST_PREDICATE: Slot = 15;
const LINK: Slot = 16;
/// The lowest value that `sp` may take without the plain path being asked.
pub(crate) const STACK_FLOOR: Slot = 17;
const FIRST_INTERLEAVED: Slot = 18;
const CARRY: Slot = FIRST_INTERLEAVED + 3 * 256;
const FIRST_VECTOR: Slot = CARRY + 1;
/// Registers lie below this slot.
pub(crate) const REGISTERS_END: Slot = FIRST_VECTOR + 2 * 256;
/// Always holds zero.
pub(crate) const ZERO: Slot = REGISTERS_END;
/// From here on, slots hold the values within one instruction.
pub(crate) const FIRST_TEMPORARY: Slot = ZERO + 1;

const fn general(number: u8) -> Slot {
    FIRST_INTERLEAVED + 3 * number as Slot
}

pub(crate) const fn predicate(number: u8) -> Slot {
    FIRST_PREDICATE - number as Slot
}

pub(crate) fn of(register: Register) -> Slot {
    match register.file {
        File::General => general(register.number),
        File::Index => general(register.number) + 1,
        File::Modify => general(register.number) + 2,
        File::Predicate => predicate(register.number),
        File::Vector => FIRST_VECTOR + 2 * Slot::from(register.number),
        File::Link => LINK,
        File::Carry => CARRY,
    }
}

/// The high half of the pair whose low half is in `slot`.
pub(crate) const fn partner(slot: Slot) -> Slot {
    slot + 3
}

pub(crate) const fn is_vector(slot: Slot) -> bool {
    FIRST_VECTOR <= slot && slot < REGISTERS_END
}

pub(crate) const fn is_index(slot: Slot) -> bool {
    FIRST_INTERLEAVED <= slot && slot < CARRY && (slot - FIRST_INTERLEAVED) % 3 == 1
}

/// The type of what a register holds. It must not be a vector register.
pub(crate) fn type_of(slot: Slot, machine: &Machine) -> Type {
    match slot {
        ..=FIRST_PREDICATE | CARRY => Type::BOOL,
        FIRST_INTERLEAVED.. if (slot - FIRST_INTERLEAVED).is_multiple_of(3) => machine.model.word(),
        _ => machine.model.offset(),
    }
}

pub(crate) fn read(slots: &Slots, slot: Slot) -> u128 {
    let high = if is_vector(slot) { slots[usize::from(slot + 1)] } else { 0 };
    u128::from(high) << 64 | u128::from(slots[usize::from(slot)])
}

pub(crate) fn write(slots: &mut Slots, slot: Slot, value: u128) {
    slots[usize::from(slot)] = value as u64;
    if is_vector(slot) {
        slots[usize::from(slot + 1)] = (value >> 64) as u64;
    }
}
