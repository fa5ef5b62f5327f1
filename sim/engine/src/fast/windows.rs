//! The regions of space 0, as the interpreter accesses them.

use smallvec::SmallVec;
use zsim_isa::Region;

use super::step::TimedStep;
use crate::Watch;
use crate::memory::Memory;
use crate::slot::Slots;

pub(crate) struct Windows<'a> {
    /// The origin and bytes of the only region, if there is nothing to note about an access to it.
    pub(crate) sole: (u32, &'a mut [u8]),
    /// Otherwise all of them.
    pub(crate) several: Several<'a>,
    /// For loads and for stores, the start and length of a range in which an access might be watched.
    pub(crate) watched: [(u32, u32); 2],
}

#[derive(Default)]
pub(crate) struct Several<'a>(SmallVec<[(&'a Region, &'a mut [u8]); 4]>);

impl<'a> Windows<'a> {
    #[inline]
    pub(crate) fn open(memory: &'a mut Memory, watches: &[Watch]) -> (&'a mut Slots, Windows<'a>) {
        let (slots, space, mut spans) = memory.slots_and_regions();
        let (sole, several) = match &space.regions[..] {
            [only] if only.wait_states == 0 => ((only.origin, spans.next().unwrap_or_default()), Several::default()),
            regions => (Default::default(), Several(regions.iter().zip(spans).collect())),
        };
        (slots, Windows { sole, several, watched: [false, true].map(|write| watched_range(watches, write)) })
    }
}

impl Several<'_> {
    /// The bytes of an access that some region allows, and the wait states beyond those in its step's cost.
    #[inline(never)]
    pub(crate) fn access<const BYTES: usize>(
        &mut self,
        step: &mut TimedStep,
        address: u32,
        write: bool,
    ) -> Option<(&mut [u8; BYTES], u32)> {
        let (region, bytes) = self.0.iter_mut().rfind(|(region, _)| region.origin <= address)?;
        let bytes = bytes.get_mut((address - region.origin) as usize..)?.first_chunk_mut()?;
        (!(write && region.read_only)).then(|| (bytes, step.note_access(region.origin, region.wait_states)))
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
