//! Transfers as an observer gets them: packed events, which translated code can write with a few stores.

use crate::tally::PackedTally;
use crate::{InterruptEntry, Stats, TransferKind};

/// The state just after a transfer.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Event {
    /// What `site` gives for the instruction.
    pub(crate) site: u32,
    pub(crate) target: u32,
    pub(crate) stack_pointer: u32,
    /// The low bits of the cycle budget that is left.
    pub(crate) budget: u32,
    /// All that has run since its `Origin`.
    pub(crate) tally: PackedTally,
}

const LENGTH_SHIFT: u32 = 24;
const KIND_SHIFT: u32 = 30;

/// A transfer instruction's kind, parcel and length.
pub(crate) fn site(kind: TransferKind, from: u32, next: u32) -> u32 {
    (kind as u32) << KIND_SHIFT | (next - from) << LENGTH_SHIFT | from
}

/// What the events of one stretch of a run count from.
pub(crate) struct Origin {
    totals: Stats,
    /// The cycle at which the stretch's budget would be zero.
    empty: u64,
    /// If the one event is the entry of an interrupt.
    entry: Option<InterruptEntry>,
}

impl Origin {
    pub(crate) fn new(totals: Stats, budget: u64, entry: Option<InterruptEntry>) -> Origin {
        Origin { totals, empty: totals.cycles() + budget, entry }
    }
}

/// One transfer of control, just after its instruction.
#[derive(Clone, Copy)]
pub struct Transfer<'a> {
    pub(crate) origin: &'a Origin,
    pub(crate) event: &'a Event,
}

impl Transfer<'_> {
    /// Which instruction it was. The entry of an interrupt counts as a call.
    #[inline]
    pub fn kind(self) -> TransferKind {
        match self.event.site >> KIND_SHIFT {
            0 => TransferKind::Call,
            1 => TransferKind::Return,
            2 => TransferKind::Jump,
            _ => TransferKind::Resume,
        }
    }

    /// The interrupt, if this is its entry. Then `from` and `next` are both the parcel at which it will return.
    #[inline]
    pub fn interrupt(self) -> Option<InterruptEntry> {
        self.origin.entry
    }

    /// The instruction's parcel number.
    #[inline]
    pub fn from(self) -> u32 {
        self.event.site % (1 << LENGTH_SHIFT)
    }

    /// The parcel after the instruction, to which a call will return.
    #[inline]
    pub fn next(self) -> u32 {
        self.from() + ((self.event.site % (1 << KIND_SHIFT)) >> LENGTH_SHIFT)
    }

    /// Where it went.
    #[inline]
    pub fn to(self) -> u32 {
        self.event.target
    }

    /// `sp`, which shows how many frames a `longjmp` has left.
    #[inline]
    pub fn stack_pointer(self) -> u32 {
        self.event.stack_pointer
    }

    /// The cycle at which it ended.
    #[inline]
    pub fn cycle(self) -> u64 {
        self.origin.empty.wrapping_sub(self.event.budget as i32 as u64)
    }

    /// The run's totals, the instruction and its stalls included.
    #[inline]
    pub fn totals(self) -> Stats {
        self.origin.totals + self.event.tally.unpack()
    }
}
