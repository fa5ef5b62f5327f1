//! What translated code and the engine agree on: where the tables are, and what a region returns.
//!
//! A region is a host function of one word, an entry. It returns where the program goes on.
//! A guest call is a host call through a link, after which the caller goes on only if it gets the place that it
//! expects. Anything else is handed up the stack to the engine, so no return address is ever trusted.

use zsim_isa::MAX_CODE_PARCELS;

use crate::fast::graph::{MAX_STEPS, StepId};
use crate::fast::timing::StateId;
use crate::memory::HEADER_WORDS;
use crate::slot;
use crate::tally::PackedTally;

/// The word that the base address points to, in the middle of the busiest slots.
pub(super) const BASE: usize = 28;

/// The host stack pointer below which a region makes no more calls.
pub(super) const HOST_STACK_FLOOR: usize = 1 << slot::Slot::BITS;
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

pub(super) const fn link(step: StepId) -> usize {
    LINKS + LINK_WORDS * step as usize
}

/// A word's displacement from the base address.
pub(super) const fn displacement(word: usize) -> i32 {
    8 * (word as i32 - BASE as i32)
}

pub(super) const PARCEL_BITS: u32 = 24;
pub(super) const ENTRY_NUMBER_BITS: i64 = 16;

/// A parcel and a timing state, in one word.
pub(super) fn place(pc: u32, state: StateId) -> u64 {
    u64::from(state.as_u32()) << PARCEL_BITS | pc as u64
}

pub(super) fn parts(place: u64) -> (u32, StateId) {
    (place as u32 % (1 << PARCEL_BITS), StateId::from_bits((place >> PARCEL_BITS) as u32))
}

/// What a region is passed: the place to run, and which of its entries leads there.
pub(super) const fn entry(place: u64, number: u16) -> u64 {
    place << ENTRY_NUMBER_BITS | number as u64
}

/// Added to a place at which translated code must not go on. A negative fuel has this bit set.
pub(super) const INTERPRET: u64 = 1 << 61;
/// Added to the host address of an instruction that trapped.
pub(super) const TRAPPED: u64 = 1 << 62;
/// Added to the account to roll back to and its unit, which are packed as a parcel and a state are.
pub(super) const ROLLED_BACK: u64 = 1 << 63;
