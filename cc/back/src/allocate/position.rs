//! Positions in a function's code, and the live ranges that are made of them.
//!
//! Blocks are laid end to end in `FlowAnalysis::order`. A block's phis take two positions, and so does each instruction: it
//! reads at the first and writes at the second. So a result may take the register of an operand that dies.

use std::ops::{Index, IndexMut};

use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position(u32);

/// How many positions an instruction takes, and so do a block's phis.
pub const POSITIONS_PER_INST: u32 = 2;

impl Position {
    pub const FIRST: Position = Position(0);

    pub fn plus(self, count: u32) -> Position {
        Position(self.0 + count)
    }

    /// Given where an instruction reads, this is where it writes.
    pub fn next(self) -> Position {
        self.plus(1)
    }

    pub fn distance_from(self, earlier: Position) -> u32 {
        self.0 - earlier.0
    }
}

/// The positions from `start` up to, but not including, `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Interval {
    pub start: Position,
    pub end: Position,
}

/// The positions at which something is live.
#[derive(Clone, Debug, Default)]
pub struct LiveRange {
    /// In order, and apart.
    pub intervals: SmallVec<[Interval; 2]>,
}

impl LiveRange {
    /// How many positions it covers.
    pub fn length(&self) -> u32 {
        self.intervals.iter().map(|interval| interval.end.distance_from(interval.start)).sum()
    }

    /// From its first position to its last, holes included.
    pub fn hull(&self) -> Interval {
        match (self.intervals.first(), self.intervals.last()) {
            (Some(first), Some(last)) => Interval { start: first.start, end: last.end },
            _ => Interval::default(),
        }
    }

    /// The time that it takes grows with the other's size, so that should be the smaller.
    pub fn overlaps(&self, other: &LiveRange) -> bool {
        other.intervals.iter().any(|interval| {
            let next = self.intervals.get(self.first_ending_after(interval.start));
            next.is_some_and(|own| own.start < interval.end)
        })
    }

    /// Adds an interval that overlaps none, and joins it to any that it touches.
    pub fn insert(&mut self, mut interval: Interval) {
        let index = self.first_ending_after(interval.start);
        if self.intervals.get(index).is_some_and(|next| next.start == interval.end) {
            interval.end = self.intervals.remove(index).end;
        }
        if index > 0 && self.intervals[index - 1].end == interval.start {
            self.intervals[index - 1].end = interval.end;
        } else {
            self.intervals.insert(index, interval);
        }
    }

    fn first_ending_after(&self, position: Position) -> usize {
        self.intervals.partition_point(|interval| interval.end <= position)
    }
}

/// A table with an entry for each position. An interval indexes a slice of it.
#[derive(Clone, Default)]
pub struct ByPosition<T>(Vec<T>);

impl<T: Clone> ByPosition<T> {
    pub fn new(end: Position, entry: T) -> ByPosition<T> {
        ByPosition(vec![entry; end.0 as usize])
    }

    /// The entries of those positions of an interval that the table has.
    pub fn clipped(&self, interval: Interval) -> &[T] {
        let end = self.0.len().min(interval.end.0 as usize);
        self.0.get(interval.start.0 as usize..end).unwrap_or(&[])
    }

    pub fn entries(&self) -> &[T] {
        &self.0
    }

    pub fn entries_mut(&mut self) -> &mut [T] {
        &mut self.0
    }

    /// Changes the entry at each position of a live range.
    pub fn update(&mut self, range: &LiveRange, change: impl Fn(&mut T)) {
        for &interval in &range.intervals {
            for entry in &mut self[interval] {
                change(entry);
            }
        }
    }
}

impl<T> Index<Position> for ByPosition<T> {
    type Output = T;

    fn index(&self, position: Position) -> &T {
        &self.0[position.0 as usize]
    }
}

impl<T> IndexMut<Position> for ByPosition<T> {
    fn index_mut(&mut self, position: Position) -> &mut T {
        &mut self.0[position.0 as usize]
    }
}

impl<T> Index<Interval> for ByPosition<T> {
    type Output = [T];

    fn index(&self, interval: Interval) -> &[T] {
        &self.0[interval.start.0 as usize..interval.end.0 as usize]
    }
}

impl<T> IndexMut<Interval> for ByPosition<T> {
    fn index_mut(&mut self, interval: Interval) -> &mut [T] {
        &mut self.0[interval.start.0 as usize..interval.end.0 as usize]
    }
}
