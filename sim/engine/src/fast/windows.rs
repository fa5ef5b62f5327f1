//! The regions of space 0 and the caches, as the interpreter accesses them.

use smallvec::SmallVec;
use zsim_isa::Region;

use super::polling::VALID;
use super::step::{PartProfile, TimedStep};
use crate::Watch;
use crate::memory::{CacheShape, Memory, Opened, Tags, code_bytes, is_cached, wait_states};
use crate::slot::Slots;

pub(crate) struct Windows<'a> {
    /// The origin and bytes of the only region, if there is nothing to note about an access to it.
    pub(crate) sole: (u32, &'a mut [u8]),
    /// Otherwise all of them.
    pub(crate) several: Several<'a>,
    /// For loads and for stores, the start and length of a range in which an access might be watched.
    pub(crate) watched: [(u32, u32); 2],
    pub(crate) code_cache: Option<CodeCache<'a>>,
}

#[derive(Default)]
pub(crate) struct Several<'a> {
    regions: SmallVec<[(&'a Region, &'a mut [u8]); 4]>,
    cache: Option<(CacheShape, &'a mut Tags)>,
    /// Room for the word that a load gets from a mirror.
    polled: [u8; 4],
}

pub(crate) struct CodeCache<'a> {
    shape: CacheShape,
    tags: &'a mut Tags,
}

impl<'a> Windows<'a> {
    #[inline]
    pub(crate) fn open(memory: &'a mut Memory, watches: &[Watch]) -> (&'a mut Slots, Windows<'a>) {
        let Opened { slots, code_cache, data_cache, space, regions: mut spans } = memory.open();
        let (sole, several) = match &space.regions[..] {
            [only] if only.wait_states == 0 && !only.cached => {
                ((only.origin, spans.next().unwrap_or_default()), Several::default())
            }
            all => (
                Default::default(),
                Several { regions: all.iter().zip(spans).collect(), cache: data_cache, polled: [0; 4] },
            ),
        };
        let watched = [false, true].map(|write| watched_range(watches, write));
        let code_cache = code_cache.map(|(shape, tags)| CodeCache { shape, tags });
        (slots, Windows { sole, several, watched, code_cache })
    }
}

impl Several<'_> {
    /// Which region allows an access, if one does.
    #[inline]
    pub(crate) fn find(&self, address: u32, bytes: u32, write: bool) -> Option<usize> {
        let index = self.regions.iter().rposition(|(region, _)| region.origin <= address)?;
        let region = self.regions[index].0;
        let fits = u64::from(address) + u64::from(bytes) <= region.end();
        (fits && !(write && region.read_only)).then_some(index)
    }

    /// The bytes of an access that a region or a mirror allows, and the cycles that it waits beyond its step's cost.
    #[inline(never)]
    pub(crate) fn access<const BYTES: usize>(
        &mut self,
        step: &mut TimedStep,
        part: &mut PartProfile,
        slots: &Slots,
        address: u32,
        write: bool,
    ) -> Option<(&mut [u8; BYTES], u32)> {
        if let Some(mirror) = step.mirror()
            && mirror.address == address
        {
            let word = Some(slots[usize::from(mirror.slot())]).filter(|word| word & VALID != 0)?;
            self.polled = (word as u32).to_le_bytes();
            step.counts.wait_states += u64::from(mirror.wait_states);
            return Some((self.polled.first_chunk_mut()?, mirror.wait_states));
        }
        let index = self.find(address, BYTES as u32, write)?;
        let (region, bytes) = &mut self.regions[index];
        let bytes = bytes[(address - region.origin) as usize..].first_chunk_mut()?;

        let mut waited = wait_states(region, write) - part.wait_states;
        if is_cached(region, write)
            && let Some((cache, tags)) = &mut self.cache
        {
            waited += cache.look_up(tags, 0, (address, BYTES as u32));
        }
        part.note_region(region.origin);
        step.counts.wait_states += u64::from(waited);
        Some((bytes, waited))
    }
}

impl CodeCache<'_> {
    /// Looks up steps that have just run one after the other, and gives the cycles that they have lost. Nothing else
    /// depends on this cache, so it need not be asked any sooner.
    #[inline(never)]
    pub(crate) fn fetch(&mut self, steps: &mut [TimedStep]) -> u32 {
        let (mut lost, mut last_line) = (0, None);
        for step in steps {
            for line in self.shape.lines(code_bytes(step.pc, step.next_pc)) {
                if last_line.replace(line) != Some(line) {
                    let cycles = self.shape.look_up(self.tags, 0, (line, 1));
                    step.counts.fetch += u64::from(cycles);
                    lost += cycles;
                }
            }
        }
        lost
    }
}

/// The start and length of a range that holds the address of every watched access to space 0.
fn watched_range(watches: &[Watch], write: bool) -> (u32, u32) {
    const WIDEST_ACCESS: u32 = 16;
    let relevant = || watches.iter().filter(|watch| watch.covers(0, write));
    let Some(start) = relevant().map(|watch| watch.address.saturating_sub(WIDEST_ACCESS - 1)).min() else {
        return (0, 0);
    };
    let end = relevant().map(Watch::end).max().unwrap_or(0);
    (start, u32::try_from(end - u64::from(start)).unwrap_or(u32::MAX))
}
