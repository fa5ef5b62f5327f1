//! Where each register lives in the array of 64-bit words that every engine shares.
//!
//! The layout is the same for every machine. It keeps the first registers of each file close together, because
//! translated code reaches those with a one-byte displacement.

use zsim_isa::{File, MAX_FURTHER_FILES, MAX_FURTHER_REGISTERS, MAX_LOOP_DEPTH, Machine, Register, Type};

/// An index into [`Slots`]. A vector register, or one of a further file, is this word and the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Slot(pub(crate) u16);

pub(crate) const COUNT: usize = 1 << u16::BITS;

/// One word for every `Slot`, so that indexing needs no check. Values are zero-extended.
pub(crate) type Slots = [u64; COUNT];

impl Slot {
    pub(crate) const fn next(self) -> Slot {
        Slot(self.0 + 1)
    }
}

impl From<Slot> for usize {
    #[inline(always)]
    fn from(slot: Slot) -> usize {
        slot.0.into()
    }
}

/// The predicates count downwards from here.
const FIRST_PREDICATE: Slot = Slot(15);
const LINK: Slot = Slot(16);
/// The values that `sp` may take without the plain path being asked: the lowest in the low half, and in the high half
/// how far they go above that.
pub(crate) const STACK_BOUNDS: Slot = Slot(17);
/// From here on, the general, index and modify registers of each number lie side by side.
const FIRST_INTERLEAVED: Slot = Slot(18);
const INTERLEAVED: [File; 3] = [File::General, File::Index, File::Modify];
const CARRY: Slot = Slot(FIRST_INTERLEAVED.0 + 3 * 256);
const FIRST_SYSTEM: Slot = CARRY.next();
const FIRST_VECTOR: Slot = Slot(FIRST_SYSTEM.0 + Register::loop_count(MAX_LOOP_DEPTH).number as u16);
const FIRST_FURTHER: Slot = Slot(FIRST_VECTOR.0 + 2 * 256);
const FURTHER_FILE_SLOTS: u16 = 2 * MAX_FURTHER_REGISTERS as u16;
/// Registers lie below this slot.
pub(crate) const REGISTERS_END: Slot = Slot(FIRST_FURTHER.0 + MAX_FURTHER_FILES as u16 * FURTHER_FILE_SLOTS);
/// Always holds zero.
pub(crate) const ZERO: Slot = REGISTERS_END;
/// How many registers of devices can have their values mirrored in slots.
pub(crate) const MIRRORS: usize = 4;
const FIRST_MIRROR: Slot = ZERO.next();
/// From here on, slots hold the values within one instruction.
pub(crate) const FIRST_TEMPORARY: Slot = Slot(FIRST_MIRROR.0 + MIRRORS as u16);

pub(crate) const fn mirror(index: u8) -> Slot {
    Slot(FIRST_MIRROR.0 + index as u16)
}

pub(crate) const fn predicate(number: u8) -> Slot {
    Slot(FIRST_PREDICATE.0 - number as u16)
}

pub(crate) fn of(register: Register) -> Slot {
    let number = u16::from(register.number);
    match register.file {
        File::General => Slot(FIRST_INTERLEAVED.0 + 3 * number),
        File::Index => Slot(FIRST_INTERLEAVED.0 + 3 * number + 1),
        File::Modify => Slot(FIRST_INTERLEAVED.0 + 3 * number + 2),
        File::Predicate => predicate(register.number),
        File::Vector => Slot(FIRST_VECTOR.0 + 2 * number),
        File::Link => LINK,
        File::Carry => CARRY,
        File::System => Slot(FIRST_SYSTEM.0 + number),
        File::Further(file) => Slot(FIRST_FURTHER.0 + FURTHER_FILE_SLOTS * u16::from(file) + 2 * number),
    }
}

/// The slot that counts the trips of a level of hardware loops.
pub(crate) fn loop_count(level: u32) -> Slot {
    of(Register::loop_count(level))
}

/// The slots of a level's count, start and end.
pub(crate) fn loop_registers(level: u32) -> [Slot; 3] {
    [Register::loop_count(level), Register::loop_start(level), Register::loop_end(level)].map(of)
}

pub(crate) fn is_loop_register(slot: Slot) -> bool {
    (loop_count(0)..FIRST_VECTOR).contains(&slot)
}

/// The file of the register in a slot.
fn file_of(slot: Slot) -> File {
    match slot {
        LINK => File::Link,
        CARRY => File::Carry,
        _ if slot <= FIRST_PREDICATE => File::Predicate,
        _ if slot >= FIRST_FURTHER => File::Further(((slot.0 - FIRST_FURTHER.0) / FURTHER_FILE_SLOTS) as u8),
        _ if slot >= FIRST_VECTOR => File::Vector,
        _ if slot >= FIRST_SYSTEM => File::System,
        _ => INTERLEAVED[usize::from(slot.0 - FIRST_INTERLEAVED.0) % 3],
    }
}

/// The high half of the pair whose low half is in `slot`.
pub(crate) const fn partner(slot: Slot) -> Slot {
    Slot(slot.0 + 3)
}

pub(crate) const fn is_vector(slot: Slot) -> bool {
    FIRST_VECTOR.0 <= slot.0 && slot.0 < FIRST_FURTHER.0
}

/// Whether a register has the next slot too.
const fn is_double(slot: Slot) -> bool {
    FIRST_VECTOR.0 <= slot.0 && slot.0 < REGISTERS_END.0
}

pub(crate) fn is_index(slot: Slot) -> bool {
    file_of(slot) == File::Index
}

/// The type of what a register holds. It must not be a vector register.
pub(crate) fn type_of(slot: Slot, machine: &Machine) -> Type {
    Type::int(machine.bits(file_of(slot)))
}

pub(crate) fn read(slots: &Slots, slot: Slot) -> u128 {
    let high = if is_double(slot) { slots[usize::from(slot.next())] } else { 0 };
    u128::from(high) << 64 | u128::from(slots[usize::from(slot)])
}

pub(crate) fn write(slots: &mut Slots, slot: Slot, value: u128) {
    slots[usize::from(slot)] = value as u64;
    if is_double(slot) {
        slots[usize::from(slot.next())] = (value >> 64) as u64;
    }
}
