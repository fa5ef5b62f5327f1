//! Transfers as an observer gets them: packed events, which translated code can write with a few stores.

use crate::{Stats, TransferKind};

/// Instructions, then each kind of stall, two to a word. A lane may borrow from its neighbour until the sum is whole.
pub(crate) type PackedTally = [u64; 4];

/// The site and the target, `sp` and the fuel, and the tally since its `Origin`.
pub(crate) type Event = [u64; 6];

const LENGTH_SHIFT: u32 = 24;
const KIND_SHIFT: u32 = 30;

/// A transfer instruction's kind, parcel and length.
pub(crate) fn site(kind: TransferKind, from: u32, next: u32) -> u32 {
    (kind as u32) << KIND_SHIFT | (next - from) << LENGTH_SHIFT | from
}

#[inline]
pub(crate) fn event(site: u32, to: u32, stack_pointer: u32, fuel: i64, [a, b, c, d]: PackedTally) -> Event {
    let pair = |low: u32, high: u32| u64::from(high) << 32 | u64::from(low);
    [pair(site, to), pair(stack_pointer, fuel as u32), a, b, c, d]
}

/// Lanes are taken as signed.
#[inline]
pub(crate) fn pack(lanes: [u32; 8]) -> PackedTally {
    std::array::from_fn(|word| (u64::from(lanes[2 * word + 1]) << 32).wrapping_add(lanes[2 * word] as i32 as u64))
}

#[inline]
pub(crate) fn add(sum: &mut PackedTally, more: PackedTally) {
    sum.iter_mut().zip(more).for_each(|(word, more)| *word = word.wrapping_add(more));
}

#[inline]
pub(crate) fn unpack(tally: PackedTally) -> Stats {
    let lane = |lane: usize| u64::from(halves(tally[lane / 2])[lane % 2]);
    Stats { instructions: lane(0), stalls: std::array::from_fn(|stall| lane(1 + stall)) }
}

#[inline]
fn halves(word: u64) -> [u32; 2] {
    [word as u32, (word >> 32) as u32]
}

/// What the events of one stretch of a run count from.
pub(crate) struct Origin {
    totals: Stats,
    /// The cycle at which the stretch's fuel would be zero.
    empty: u64,
}

impl Origin {
    pub(crate) fn new(totals: Stats, fuel: u64) -> Origin {
        Origin { totals, empty: totals.cycles() + fuel }
    }
}

/// One transfer of control, just after its instruction.
#[derive(Clone, Copy)]
pub struct Transfer<'a> {
    pub(crate) origin: &'a Origin,
    pub(crate) event: &'a Event,
}

impl Transfer<'_> {
    /// Which instruction it was.
    #[inline]
    pub fn kind(self) -> TransferKind {
        match self.site() >> KIND_SHIFT {
            0 => TransferKind::Call,
            1 => TransferKind::Return,
            _ => TransferKind::Jump,
        }
    }

    /// The instruction's parcel number.
    #[inline]
    pub fn from(self) -> u32 {
        self.site() % (1 << LENGTH_SHIFT)
    }

    /// The parcel after the instruction, to which a call will return.
    #[inline]
    pub fn next(self) -> u32 {
        self.from() + ((self.site() % (1 << KIND_SHIFT)) >> LENGTH_SHIFT)
    }

    /// Where it went.
    #[inline]
    pub fn to(self) -> u32 {
        halves(self.event[0])[1]
    }

    /// `sp`, which shows how many frames a `longjmp` has left.
    #[inline]
    pub fn stack_pointer(self) -> u32 {
        halves(self.event[1])[0]
    }

    /// The cycle at which it ended.
    #[inline]
    pub fn cycle(self) -> u64 {
        self.origin.empty.wrapping_sub(halves(self.event[1])[1] as i32 as u64)
    }

    /// The run's totals, the instruction and its stalls included.
    #[inline]
    pub fn totals(self) -> Stats {
        let [_, _, tally @ ..] = *self.event;
        self.origin.totals + unpack(tally)
    }

    #[inline]
    fn site(self) -> u32 {
        halves(self.event[0])[0]
    }
}
