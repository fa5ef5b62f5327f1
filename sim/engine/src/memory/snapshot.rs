//! Copies of guest memory that hold only its non-zero pages, and share those that have not changed.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use super::mapping::page_bytes;
use super::{Memory, PAGE_BYTES};

type Page = [u8; PAGE_BYTES];

#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Snapshot {
    /// In order of their offset in the mapping.
    pages: Vec<(usize, Arc<Page>)>,
}

impl Snapshot {
    fn page(&self, offset: usize) -> Option<&Arc<Page>> {
        self.pages.binary_search_by_key(&offset, |(offset, _)| *offset).ok().map(|index| &self.pages[index].1)
    }

    /// The host memory that it takes beyond what it shares with `other`.
    pub(crate) fn bytes_beyond(&self, other: &Snapshot) -> usize {
        let own =
            |(offset, page): &&(usize, Arc<Page>)| !other.page(*offset).is_some_and(|twin| Arc::ptr_eq(page, twin));
        self.pages.iter().filter(own).count() * PAGE_BYTES + size_of_val(&self.pages[..])
    }
}

impl Memory {
    pub(crate) fn snapshot(&self, earlier: &Snapshot) -> Snapshot {
        let copy = |offset: usize| {
            let bytes = self.mapping.bytes(offset..offset + PAGE_BYTES);
            match earlier.page(offset) {
                Some(page) if page[..] == *bytes => Some((offset, Arc::clone(page))),
                _ if bytes == [0; PAGE_BYTES] => None,
                _ => Some((offset, Arc::new(Page::try_from(bytes).ok()?))),
            }
        };
        Snapshot { pages: self.touched_pages().into_iter().filter_map(copy).collect() }
    }

    pub(crate) fn restore(&mut self, snapshot: &Snapshot) {
        for offset in self.touched_pages().into_iter().filter(|&offset| snapshot.page(offset).is_none()) {
            let bytes = self.mapping.bytes_mut(offset..offset + PAGE_BYTES);
            if *bytes != [0; PAGE_BYTES] {
                bytes.fill(0);
            }
        }
        for (offset, page) in &snapshot.pages {
            self.mapping.bytes_mut(*offset..offset + PAGE_BYTES).copy_from_slice(&page[..]);
        }
    }

    /// The offsets of the pages that may hold something. Linux tells which those are; elsewhere all may.
    fn touched_pages(&self) -> Vec<usize> {
        const PRESENT_OR_SWAPPED: u64 = 3 << 62;
        let (page_map, host_page) = (File::open("/proc/self/pagemap").ok(), page_bytes());
        let mut touched = Vec::new();
        for span in self.mapping.open() {
            let mut entries = vec![[0; 8]; span.len() / host_page];
            let first_entry = 8 * ((self.mapping.addresses().start + span.start) / host_page) as u64;
            let known =
                page_map.as_ref().is_some_and(|map| map.read_exact_at(entries.as_flattened_mut(), first_entry).is_ok());
            touched.extend(span.clone().step_by(PAGE_BYTES).filter(|offset| {
                !known || u64::from_ne_bytes(entries[(offset - span.start) / host_page]) & PRESENT_OR_SWAPPED != 0
            }));
        }
        touched
    }
}
