//! Short-lived counts of instructions and stalls, in forms that are cheap to add up.

use std::ops::{Add, AddAssign, Sub};

use zsim_isa::{Machine, Stall, Stalls};

use crate::Stats;

/// The kinds of stall that the quicker tiers meet. The others come with interrupts, which are the plain path's.
const STALLS: usize = Stall::Interrupt as usize;
/// Lane 0 counts instructions, and each of the next ones a kind of stall. This one counts the parts of bundles beyond
/// the first of each.
const FURTHER_PARTS: usize = 1 + STALLS;
const LANES: usize = FURTHER_PARTS + 1;
const LANE_BITS: u32 = 32;

const fn lane_of(stall: Stall) -> usize {
    1 + stall as usize
}

/// Instructions and stalls, 32 bits each. A difference can be negative: lanes wrap, and a whole sum comes right.
#[derive(Clone, Copy)]
pub(crate) struct Tally([u32; LANES]);

impl Tally {
    pub(crate) const ZERO: Tally = Tally([0; LANES]);

    /// An instruction with so many parts. With none it is no instruction, and takes no cycle.
    #[inline]
    pub(crate) fn of_instruction(parts: u8, stalls: Stalls) -> Tally {
        Tally(std::array::from_fn(|lane| match lane {
            0 => parts.min(1).into(),
            FURTHER_PARTS => parts.saturating_sub(1).into(),
            _ => stalls.get(Stall::ALL[lane - 1]),
        }))
    }

    #[inline]
    pub(crate) fn of_stall(stall: Stall, cycles: u32) -> Tally {
        let mut tally = Tally::ZERO;
        tally.0[lane_of(stall)] = cycles;
        tally
    }

    pub(crate) fn cycles(self) -> i64 {
        i64::from(self.0[..FURTHER_PARTS].iter().copied().fold(0, u32::wrapping_add) as i32)
    }

    #[inline]
    pub(crate) fn pack(self) -> PackedTally {
        PackedTally(std::array::from_fn(|word| {
            // A negative lower lane borrows from the upper one.
            let lower = self.0[2 * word] as i32 as u64;
            let upper = self.0.get(2 * word + 1).map_or(0, |&lane| u64::from(lane));
            (upper << LANE_BITS).wrapping_add(lower)
        }))
    }
}

impl Add for Tally {
    type Output = Tally;

    #[inline]
    fn add(self, other: Tally) -> Tally {
        Tally(std::array::from_fn(|lane| self.0[lane].wrapping_add(other.0[lane])))
    }
}

impl Sub for Tally {
    type Output = Tally;

    fn sub(self, other: Tally) -> Tally {
        Tally(std::array::from_fn(|lane| self.0[lane].wrapping_sub(other.0[lane])))
    }
}

/// A tally with two lanes to a word, so that translated code adds to both at once.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub(crate) struct PackedTally(pub(crate) [u64; PackedTally::WORDS]);

impl PackedTally {
    pub(crate) const WORDS: usize = LANES.div_ceil(2);

    /// How many of the first words can be other than zero. The last counts only fetches and the parts of bundles.
    pub(crate) fn words_used_on(machine: &Machine) -> usize {
        const _: () = assert!(lane_of(Stall::Fetch) == 2 * (PackedTally::WORDS - 1));
        PackedTally::WORDS - usize::from(machine.caches.code.is_none() && machine.slots.is_empty())
    }

    /// The word that counts a stall, and how far up in it.
    pub(crate) const fn position_of(stall: Stall) -> (usize, u32) {
        (lane_of(stall) / 2, lane_of(stall) as u32 % 2 * LANE_BITS)
    }

    /// The counts, none of which may be negative.
    #[inline]
    pub(crate) fn unpack(self) -> Stats {
        let lane = |lane: usize| u64::from((self.0[lane / 2] >> (lane as u32 % 2 * LANE_BITS)) as u32);
        let stalls = Stall::ALL.map(|stall| if (stall as usize) < STALLS { lane(lane_of(stall)) } else { 0 });
        Stats { instructions: lane(0), operations: lane(0) + lane(FURTHER_PARTS), stalls }
    }
}

impl AddAssign<Tally> for PackedTally {
    #[inline]
    fn add_assign(&mut self, more: Tally) {
        for (word, more) in self.0.iter_mut().zip(more.pack().0) {
            *word = word.wrapping_add(more);
        }
    }
}
