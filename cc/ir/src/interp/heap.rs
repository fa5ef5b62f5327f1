//! Hands out the heap's addresses: best fit, with neighbouring gaps merged.

use std::collections::{BTreeMap, BTreeSet};

use super::objects::ObjectId;

pub(super) struct Heap {
    /// Each block's object and the end of its share, by its address.
    blocks: BTreeMap<u64, (ObjectId, u64)>,
    gaps: BTreeMap<u64, u64>,
    gaps_by_size: BTreeSet<(u64, u64)>,
    /// Blocks start at multiples of this.
    grain: u64,
}

impl Heap {
    pub fn new(start: u64, end: u64, grain: u64) -> Heap {
        let mut heap = Heap { blocks: BTreeMap::new(), gaps: BTreeMap::new(), gaps_by_size: BTreeSet::new(), grain };
        heap.add_gap(start.next_multiple_of(grain), end);
        heap
    }

    fn add_gap(&mut self, start: u64, end: u64) {
        if start < end {
            self.gaps.insert(start, end);
            self.gaps_by_size.insert((end - start, start));
        }
    }

    fn remove_gap(&mut self, start: u64) -> Option<u64> {
        let end = self.gaps.remove(&start)?;
        self.gaps_by_size.remove(&(end - start, start));
        Some(end)
    }

    /// Finds room for a block, and has `create` make its object at that address.
    pub fn allocate(&mut self, size: u64, align: u64, create: impl FnOnce(u32) -> ObjectId) -> Option<ObjectId> {
        // A spare byte keeps a pointer to the end of one block from being a pointer to the next.
        let (share, align) = ((size + 1).next_multiple_of(self.grain), align.max(self.grain));
        let &(_, start) = self.gaps_by_size.range((share + align - self.grain, 0)..).next()?;
        let (end, address) = (self.remove_gap(start)?, start.next_multiple_of(align));
        self.add_gap(start, address);
        self.add_gap(address + share, end);
        let object = create(address as u32);
        self.blocks.insert(address, (object, address + share));
        Some(object)
    }

    pub fn release(&mut self, address: u32) {
        let mut start = u64::from(address);
        let Some((_, end)) = self.blocks.remove(&start) else { return };
        let end = self.remove_gap(end).unwrap_or(end);
        if let Some((&before, _)) = self.gaps.range(..start).next_back().filter(|&(_, &end)| end == start) {
            self.remove_gap(before);
            start = before;
        }
        self.add_gap(start, end);
    }

    /// The last block that starts at or before the address.
    pub fn block_before(&self, address: u32) -> Option<ObjectId> {
        self.blocks.range(..=u64::from(address)).next_back().map(|(_, &(object, _))| object)
    }
}
