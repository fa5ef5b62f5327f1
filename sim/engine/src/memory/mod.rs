//! Guest memory: the data spaces with their regions, and the registers, in one range of host addresses.
//!
//! ```text
//! | slots | tables | caches | gap | space 0 ... | gap | space N ... |
//! ```
//!
//! A space is laid out flat, by guest address. Translated code reaches slots, tables and every space from one base
//! register. Only the pages that hold regions can be touched, and they take host memory only once they are.

mod cache;
mod mapping;
mod snapshot;

use std::io;
use std::ops::Range;

use zsim_asm::Executable;
use zsim_isa::{Cache, Machine, Region};

use crate::AccessError;
use crate::slot::Slots;
pub(crate) use cache::{CacheShape, TAG_BYTES, Tags, code_bytes, is_cached, wait_states};
pub(crate) use mapping::HEADER_WORDS;
use mapping::{HEADER_BYTES, Mapping};
pub(crate) use snapshot::Snapshot;

/// How far outside a fenced space an address may stray and still be caught.
pub(crate) const GAP_BYTES: usize = 1 << 17;
const PAGE_BYTES: usize = 4096;
/// Whether translated code can leave faults to the host's signals.
pub(crate) const HOST_TRAPS: bool = cfg!(all(target_os = "linux", target_arch = "x86_64"));

/// One data space.
#[derive(Clone, Debug)]
pub(crate) struct Space {
    pub(crate) number: u8,
    /// In order of address.
    pub(crate) regions: Vec<Region>,
    /// Which of them is the likeliest to be accessed: the largest, of the writable ones if there are any.
    pub(crate) main: usize,
    /// Where address 0 lies in the mapping.
    pub(crate) offset: usize,
    /// Whether the host's page protection refuses every address outside the regions.
    pub(crate) fenced: bool,
    /// Whether its last page runs on beyond the highest address that a pointer can hold.
    pub(crate) has_overhang: bool,
}

impl Space {
    fn of(machine: &Machine, number: u8, start: usize, fence: bool) -> (Space, usize) {
        let mut regions: Vec<Region> =
            machine.regions.iter().filter(|region| region.space == number).cloned().collect();
        regions.sort_by_key(|region| region.origin);
        for region in &mut regions {
            region.cached &= machine.caches.data.is_some();
        }
        // Shifting the space puts the first region on a page boundary, if its alignment allows.
        let skew = (PAGE_BYTES - regions[0].origin as usize % PAGE_BYTES) % PAGE_BYTES / 16 * 16;
        let on_boundary = |address: u64| (address as usize + skew).is_multiple_of(PAGE_BYTES);
        let ends_well = |end: u64| match machine.model.pointer_bits {
            32 => on_boundary(end) && end + GAP_BYTES as u64 <= 1 << 32,
            bits => on_boundary(end) || end == 1 << bits,
        };
        let fenced = fence && regions.iter().all(|region| on_boundary(region.origin.into()) && ends_well(region.end()));
        let extent = if fenced { 1 << u32::BITS } else { regions[regions.len() - 1].end() as usize };
        let has_overhang = !on_boundary(regions[regions.len() - 1].end());
        let main =
            (0..regions.len()).max_by_key(|&index| (!regions[index].read_only, regions[index].bytes)).unwrap_or(0);
        let space = Space { number, regions, main, offset: start + GAP_BYTES + skew, fenced, has_overhang };
        (space, start + (extent + 3 * GAP_BYTES) / GAP_BYTES * GAP_BYTES)
    }

    /// The wait states of every load or every store, if they do not depend on the address.
    pub(crate) fn uniform_wait_states(&self, write: bool) -> Option<u32> {
        let first = wait_states(&self.regions[0], write);
        self.regions.iter().all(|region| wait_states(region, write) == first).then_some(first)
    }

    fn span(&self, region: &Region) -> Range<usize> {
        self.offset + region.origin as usize..self.offset + region.end() as usize
    }
}

/// The caches that a machine has. Their lines lie in the mapping, so a snapshot has them too.
#[derive(Clone, Copy)]
pub(crate) struct CacheShapes {
    pub(crate) code: Option<CacheShape>,
    pub(crate) data: Option<CacheShape>,
}

impl CacheShapes {
    /// Where the lines of each lie. A cache that the machine lacks has an empty span.
    fn spans(&self) -> [Range<usize>; 2] {
        let code = self.code.map_or(HEADER_BYTES..HEADER_BYTES, |cache| cache.span());
        let data = self.data.map_or(code.end..code.end, |cache| cache.span());
        [code, data]
    }
}

/// All that the interpreter works on, borrowed at once.
pub(crate) struct Opened<'a, Regions> {
    pub(crate) slots: &'a mut Slots,
    pub(crate) code_cache: Option<(CacheShape, &'a mut Tags)>,
    pub(crate) data_cache: Option<(CacheShape, &'a mut Tags)>,
    /// Space 0, and the bytes of each of its regions.
    pub(crate) space: &'a Space,
    pub(crate) regions: Regions,
}

pub(crate) struct Memory {
    mapping: Mapping,
    pub(crate) spaces: Vec<Space>,
    pub(crate) caches: CacheShapes,
}

impl Memory {
    pub(crate) fn load(executable: &Executable) -> io::Result<Memory> {
        // A limit on address space can refuse the fences, and leave room for the regions alone.
        let machine = &executable.machine;
        let mut memory = Memory::reserve(machine, HOST_TRAPS).or_else(|_| Memory::reserve(machine, false))?;
        for region in machine.regions.iter().filter(|region| region.load_from.is_some()) {
            fill_with_garbage(memory.bytes_mut(region.space, region.origin, region.bytes));
        }
        for segment in &executable.segments {
            memory.poke(segment.space, segment.address, &segment.bytes).map_err(io::Error::other)?;
        }
        Ok(memory)
    }

    fn reserve(machine: &Machine, fence: bool) -> io::Result<Memory> {
        let mut numbers: Vec<u8> = machine.regions.iter().map(|region| region.space).collect();
        numbers.sort_unstable();
        numbers.dedup();

        let (mut spaces, mut end) = (Vec::new(), HEADER_BYTES);
        let mut place = |cache: Cache| {
            let shape = CacheShape::new(cache, end);
            end = shape.span().end.next_multiple_of(GAP_BYTES);
            shape
        };
        let caches = CacheShapes { code: machine.caches.code.map(&mut place), data: machine.caches.data.map(place) };
        for number in numbers {
            let (space, next) = Space::of(machine, number, end, fence);
            spaces.push(space);
            end = next;
        }
        let cache_spans = caches.spans().into_iter().filter(|span| !span.is_empty());
        let mapping = Mapping::new(end, cache_spans.chain(spans(&spaces)).collect())?;
        Ok(Memory { mapping, spaces, caches })
    }

    pub(crate) fn space(&self, number: u8) -> Option<&Space> {
        self.spaces.iter().find(|space| space.number == number)
    }

    /// The region that holds all of an access.
    #[inline]
    pub(crate) fn region(&self, space: u8, address: u32, bytes: u32, write: bool) -> Result<&Region, AccessError> {
        let regions = &self.space(space).ok_or(AccessError::Outside)?.regions;
        let region = regions.iter().rfind(|region| region.origin <= address).ok_or(AccessError::Null)?;
        if u64::from(address) + u64::from(bytes) > region.end() {
            return Err(AccessError::Outside);
        }
        if write && region.read_only { Err(AccessError::ReadOnly) } else { Ok(region) }
    }

    /// Checks a run of bytes that may pass from one region into its neighbour.
    pub(crate) fn check_span(&self, space: u8, address: u32, bytes: u32, write: bool) -> Result<(), AccessError> {
        let mut next = u64::from(address);
        while next < u64::from(address) + u64::from(bytes) {
            next = self.region(space, u32::try_from(next).map_err(|_| AccessError::Outside)?, 1, write)?.end();
        }
        Ok(())
    }

    fn span(&self, space: u8, address: u32, bytes: u32) -> Range<usize> {
        let start = self.space(space).map_or(0, |space| space.offset) + address as usize;
        start..start + bytes as usize
    }

    /// Bytes that have been checked.
    #[inline]
    pub(crate) fn bytes(&self, space: u8, address: u32, bytes: u32) -> &[u8] {
        self.mapping.bytes(self.span(space, address, bytes))
    }

    #[inline]
    pub(crate) fn bytes_mut(&mut self, space: u8, address: u32, bytes: u32) -> &mut [u8] {
        self.mapping.bytes_mut(self.span(space, address, bytes))
    }

    #[inline]
    pub(crate) fn open(&mut self) -> Opened<'_, impl Iterator<Item = &mut [u8]>> {
        let wanted = self.caches.spans().into_iter().chain(spans(&self.spaces[..1]));
        let (slots, mut spans) = self.mapping.slots_and_spans(wanted);
        let [code_cache, data_cache] = [self.caches.code, self.caches.data]
            .map(|cache| cache.zip(spans.next().map(|bytes| bytes.as_chunks_mut().0)));
        Opened { slots, code_cache, data_cache, space: &self.spaces[0], regions: spans }
    }

    #[inline]
    pub(crate) fn tags(&self, cache: &CacheShape) -> &Tags {
        self.mapping.bytes(cache.span()).as_chunks().0
    }

    #[inline]
    pub(crate) fn tags_mut(&mut self, cache: &CacheShape) -> &mut Tags {
        self.mapping.bytes_mut(cache.span()).as_chunks_mut().0
    }

    /// Writes as a loader or debugger does, to read-only regions too.
    pub(crate) fn poke(&mut self, space: u8, address: u32, bytes: &[u8]) -> Result<(), AccessError> {
        let count = u32::try_from(bytes.len()).map_err(|_| AccessError::Outside)?;
        self.check_span(space, address, count, false)?;
        self.bytes_mut(space, address, count).copy_from_slice(bytes);
        Ok(())
    }

    /// The host addresses of the whole reservation.
    pub(crate) fn addresses(&self) -> Range<usize> {
        self.mapping.addresses()
    }

    /// The slots and the tables.
    #[inline]
    pub(crate) fn words_mut(&mut self) -> &mut [u64; HEADER_WORDS] {
        self.mapping.words_mut()
    }

    #[inline]
    pub(crate) fn slots(&self) -> &Slots {
        self.mapping.slots()
    }

    #[inline]
    pub(crate) fn slots_mut(&mut self) -> &mut Slots {
        self.mapping.slots_and_spans(std::iter::empty()).0
    }
}

/// What memory holds at power-on: bytes that are never 0, and the same in every run.
fn fill_with_garbage(bytes: &mut [u8]) {
    // A linear congruential generator, with the constants of "Numerical Recipes".
    let states =
        std::iter::successors(Some(1u32), |state| Some(state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223)));
    let pattern: Vec<u8> = states.map(|state| state.to_be_bytes()[0].max(1)).take(PAGE_BYTES).collect();
    for page in bytes.chunks_mut(PAGE_BYTES) {
        page.copy_from_slice(&pattern[..page.len()]);
    }
}

/// Where the regions lie in the mapping.
fn spans(spaces: &[Space]) -> impl Iterator<Item = Range<usize>> {
    spaces.iter().flat_map(|space| space.regions.iter().map(|region| space.span(region)))
}
