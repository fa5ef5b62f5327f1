//! A set-associative cache that replaces the least recently used line. It holds no data: it only decides what an
//! access costs.
//!
//! A set is one word for each way, with the most recently used line first. So a hit on that line changes nothing, and
//! translated code needs only one comparison for it.

use std::ops::Range;

use zsim_isa::{Cache, Region};

/// The words of a cache's sets. A way that is empty holds 0.
pub(crate) type Tags = [[u8; TAG_BYTES]];
pub(crate) const TAG_BYTES: usize = 8;

/// The first address and the number of some bytes.
pub(crate) type Bytes = (u32, u32);

/// The bytes of code from one parcel up to another.
pub(crate) fn code_bytes(from: u32, to: u32) -> Bytes {
    (2 * from, 2 * (to - from))
}

/// Whether an access to a region goes through the data cache. A store never does.
pub(crate) fn is_cached(region: &Region, write: bool) -> bool {
    region.cached && !write
}

/// What an access to a region costs, besides any miss.
pub(crate) fn wait_states(region: &Region, write: bool) -> u32 {
    if is_cached(region, write) { 0 } else { region.wait_states }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct CacheShape {
    /// A line has two to the power of this many bytes.
    pub(crate) line_shift: u32,
    /// A power of two.
    pub(crate) sets: u32,
    pub(crate) ways: u32,
    pub(crate) miss: u32,
    /// Where its `Tags` lie in the mapping.
    pub(crate) offset: usize,
}

impl CacheShape {
    pub(super) fn new(cache: Cache, offset: usize) -> CacheShape {
        CacheShape { line_shift: cache.line.ilog2(), sets: cache.sets(), ways: cache.ways, miss: cache.miss, offset }
    }

    pub(super) fn span(&self) -> Range<usize> {
        self.offset..self.offset + TAG_BYTES * (self.sets * self.ways) as usize
    }

    /// The word that stands for the line that holds an address: the space, and the address of the line's last byte.
    pub(crate) fn tag(&self, space: u8, address: u32) -> u64 {
        u64::from(space) << 32 | u64::from(address | ((1 << self.line_shift) - 1))
    }

    /// The words of the set for an address.
    pub(crate) fn set(&self, address: u32) -> Range<usize> {
        let first = ((address >> self.line_shift & (self.sets - 1)) * self.ways) as usize;
        first..first + self.ways as usize
    }

    /// The first address of each line that some bytes lie in.
    #[inline]
    pub(crate) fn lines(&self, (address, count): Bytes) -> impl Iterator<Item = u32> + use<> {
        let (shift, first) = (self.line_shift, address >> self.line_shift);
        let end = if count == 0 { first } else { ((address + (count - 1)) >> shift) + 1 };
        (first..end).map(move |line| line << shift)
    }

    /// The most that so many bytes can cost, wherever they are.
    pub(crate) fn worst_cost(&self, bytes: u32) -> u32 {
        ((bytes >> self.line_shift) + 2) * self.miss
    }

    /// Looks up each line of some bytes in turn, and gives the cycles that are lost to misses.
    #[inline]
    pub(crate) fn look_up(&self, tags: &mut Tags, space: u8, bytes: Bytes) -> u32 {
        let mut cycles = 0;
        for line in self.lines(bytes) {
            if !move_to_front(&mut tags[self.set(line)], self.tag(space, line).to_ne_bytes()) {
                cycles += self.miss;
            }
        }
        cycles
    }

    /// What `look_up` would give, with no change to the cache.
    pub(crate) fn cost_of(&self, tags: &Tags, space: u8, bytes: Bytes) -> u32 {
        let mut cycles = 0;
        for line in self.lines(bytes) {
            let (set, tag) = (&tags[self.set(line)], |line| self.tag(space, line).to_ne_bytes());
            let is_hit = set.iter().position(|&way| way == tag(line)).is_some_and(|age| {
                // Each earlier line of the same bytes that overtakes it in its set makes it older.
                let overtakes = |&other: &u32| {
                    other < line && self.set(other) == self.set(line) && !set[..age].contains(&tag(other))
                };
                age + self.lines(bytes).filter(overtakes).count() < set.len()
            });
            if !is_hit {
                cycles += self.miss;
            }
        }
        cycles
    }
}

/// Makes a line the most recently used of its set, and tells whether it was there. If not, the oldest falls out.
#[inline]
fn move_to_front(set: &mut Tags, tag: [u8; TAG_BYTES]) -> bool {
    let mut displaced = tag;
    for way in set {
        displaced = std::mem::replace(way, displaced);
        if displaced == tag {
            return true;
        }
    }
    false
}
