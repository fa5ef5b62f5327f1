//! Counts of instructions and stalls, for a run or for one instruction.

use std::ops::{Add, AddAssign, Index, IndexMut, Mul, Sub};

use zsim_isa::Stall;

use crate::InterruptEntry;

/// Instructions, and stall cycles by cause. Index it with a [`Stall`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    /// A bundle counts as one, and so does an instruction with a false guard.
    pub instructions: u64,
    /// The same, but a bundle counts as the number of its parts.
    pub operations: u64,
    /// In the order of [`Stall::ALL`].
    pub stalls: [u64; Stall::COUNT],
}

impl Stats {
    /// Instructions plus stalls.
    #[inline]
    pub fn cycles(&self) -> u64 {
        self.instructions + self.stalls.iter().sum::<u64>()
    }

    #[inline]
    fn combine(self, other: Stats, each: impl Fn(u64, u64) -> u64) -> Stats {
        let stalls = std::array::from_fn(|index| each(self.stalls[index], other.stalls[index]));
        let instructions = each(self.instructions, other.instructions);
        Stats { instructions, operations: each(self.operations, other.operations), stalls }
    }
}

impl Index<Stall> for Stats {
    type Output = u64;

    fn index(&self, stall: Stall) -> &u64 {
        &self.stalls[stall as usize]
    }
}

impl IndexMut<Stall> for Stats {
    fn index_mut(&mut self, stall: Stall) -> &mut u64 {
        &mut self.stalls[stall as usize]
    }
}

impl Add for Stats {
    type Output = Stats;

    #[inline]
    fn add(self, other: Stats) -> Stats {
        self.combine(other, u64::add)
    }
}

impl AddAssign for Stats {
    fn add_assign(&mut self, other: Stats) {
        *self = *self + other;
    }
}

impl Sub for Stats {
    type Output = Stats;

    fn sub(self, other: Stats) -> Stats {
        self.combine(other, u64::sub)
    }
}

impl Mul<u64> for Stats {
    type Output = Stats;

    fn mul(self, times: u64) -> Stats {
        self.combine(self, |count, _| count * times)
    }
}

/// One instruction's or bundle's passage through the pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Issued {
    /// Its parcel number.
    pub pc: u32,
    /// The cycle at which the previous instruction ended.
    pub begin: u64,
    /// Itself and its stalls, with those of an interrupt that was entered after it.
    pub cost: Stats,
    /// Cycles from its issue until its last result is ready, or 0 if it has none.
    pub latency: u32,
    /// Whether its guard was false, or in a bundle every part's.
    pub suppressed: bool,
    /// Bit `n` is set if the guard of part `n` was false.
    pub suppressed_parts: u8,
    /// The interrupt that was entered as it ended.
    pub entry: Option<InterruptEntry>,
}

impl Issued {
    pub(crate) fn new(pc: u32, begin: u64, cost: Stats, latency: u32, suppressed_parts: u8) -> Issued {
        let suppressed = u64::from(suppressed_parts.count_ones()) == cost.operations;
        Issued { pc, begin, cost, latency, suppressed, suppressed_parts, entry: None }
    }

    /// The cycle at which it had been fetched and its registers were ready.
    pub fn start(&self) -> u64 {
        self.begin + self.cost[Stall::Fetch] + self.cost[Stall::Data]
    }

    /// The cycle at which the next instruction can start.
    pub fn end(&self) -> u64 {
        self.begin + self.cost.cycles()
    }

    /// What its cycles went on, in order of time. `None` is the one cycle in which it issued.
    pub fn phases(&self) -> impl Iterator<Item = (Option<Stall>, u64)> {
        let stalls = |list: &'static [Stall]| list.iter().copied().map(Some);
        (stalls(Stall::BEFORE_ISSUE).chain([None]).chain(stalls(Stall::AFTER_ISSUE)))
            .map(|phase| (phase, phase.map_or(1, |stall| self.cost[stall])))
            .filter(|&(_, cycles)| cycles > 0)
    }
}
