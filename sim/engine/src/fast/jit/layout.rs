//! What compiled code and the engine agree on: where the tables are, and what a compiled unit takes and returns.
//!
//! A *program point* is a parcel and a timing state. A compiled unit is a host function of one word, an entry, and
//! returns the program point at which the guest goes on. A guest call is a host call through a *link*, the table entry
//! of the step that it leads to. The caller goes on afterwards only if it gets the program point that it expects.
//! Anything else is handed up the stack to the engine, so no return address is ever trusted.

use cranelift_entity::EntityRef;
use zsim_isa::MAX_CODE_PARCELS;

use super::edge_profile::RecordId;
use crate::fast::graph::{MAX_STEPS, UnitId};
use crate::fast::step::StepId;
use crate::fast::timing::StateId;
use crate::memory::HEADER_WORDS;
use crate::slot;
use crate::tally::PackedTally;

/// The word that the base address points to, in the middle of the busiest slots.
pub(super) const BASE: usize = 28;

/// The host stack pointer below which compiled code makes no more calls.
pub(super) const HOST_STACK_FLOOR: usize = slot::COUNT;
/// In an observed run, the host address for the next `Event`.
pub(super) const NEXT_EVENT: usize = HOST_STACK_FLOOR + 1;
/// Two words that an access with a false guard goes to.
pub(super) const SCRATCH: usize = NEXT_EVENT + 1;
/// In an observed run, a `PackedTally` of everything since the engine was left.
pub(super) const TALLY: usize = SCRATCH + 2;

/// For each step, the code to call and the entry to pass it.
const LINKS: usize = TALLY + PackedTally::WORDS;
pub(super) const LINK_WORDS: usize = 2;
/// For each parcel, as 32 bits, a step there whose link is valid, or none.
pub(super) const STEP_AT: usize = LINKS + LINK_WORDS * MAX_STEPS;

pub(super) const COUNTERS: std::ops::Range<usize> = STEP_AT + MAX_CODE_PARCELS as usize / 2 + 2..HEADER_WORDS;

pub(super) fn link(step: StepId) -> usize {
    LINKS + LINK_WORDS * step.index()
}

/// A word's displacement from the base address.
pub(super) const fn displacement(word: usize) -> i32 {
    8 * (word as i32 - BASE as i32)
}

const PARCEL_BITS: u32 = 24;
pub(super) const ENTRY_NUMBER_BITS: i64 = 16;

/// Added to a program point at which compiled code must not go on. A negative budget has this bit set.
pub(super) const INTERPRET: u64 = 1 << 61;
/// Added to the host address of an instruction that trapped.
pub(super) const TRAPPED: u64 = 1 << 62;
/// Added to a unit and a node, which are packed as a timing state and a parcel are.
const ROLLED_BACK: u64 = 1 << 63;

/// A parcel and a timing state, in one word.
pub(super) fn program_point(pc: u32, state: StateId) -> u64 {
    u64::from(state.as_u32()) << PARCEL_BITS | u64::from(pc)
}

/// What a compiled unit is passed: the program point to run from, and which of its entries leads there.
pub(super) const fn entry(point: u64, number: u16) -> u64 {
    point << ENTRY_NUMBER_BITS | number as u64
}

/// What a compiled unit returns to have the engine roll back to just before one of its nodes.
pub(super) fn rolled_back(unit: UnitId, node: RecordId) -> u64 {
    ROLLED_BACK | u64::from(unit.as_u32()) << PARCEL_BITS | u64::from(node.as_u32())
}

/// Why compiled code came back to the engine.
pub(super) enum Exit {
    At { pc: u32, state: StateId, must_interpret: bool },
    RolledBack { unit: UnitId, node: RecordId },
    Trapped { address: u64 },
}

/// Reads what compiled code returned.
pub(super) fn exit(result: u64) -> Exit {
    if result & TRAPPED != 0 {
        return Exit::Trapped { address: result & !TRAPPED };
    }
    let (low, high) = (result as u32 % (1 << PARCEL_BITS), (result >> PARCEL_BITS) as u32);
    if result & ROLLED_BACK != 0 {
        Exit::RolledBack { unit: UnitId::from_u32(high), node: RecordId::from_u32(low) }
    } else {
        Exit::At { pc: low, state: StateId::from_u32(high), must_interpret: result & INTERPRET != 0 }
    }
}
