//! A reserved range of host addresses, of which only the header and the regions' pages are open.

#![allow(unsafe_code)]

use std::io;
use std::ops::Range;

use crate::slot::Slots;

/// The slots, then the tables of translated code.
pub(crate) const HEADER_WORDS: usize = 8 << 20;
pub(super) const HEADER_BYTES: usize = 8 * HEADER_WORDS;

pub(super) struct Mapping {
    base: *mut u8,
    length: usize,
    /// Whole pages that can be read and written, in order, with neighbours joined. The header is not among them.
    open: Vec<Range<usize>>,
}

impl Mapping {
    /// Reserves `length` bytes and opens the pages of `spans`, which are in order and lie beyond the header.
    pub(super) fn new(length: usize, spans: Vec<Range<usize>>) -> io::Result<Mapping> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a new anonymous mapping, at an address that the kernel picks, touches nothing that exists.
        let base = unsafe { libc::mmap(std::ptr::null_mut(), length, libc::PROT_NONE, flags, -1, 0) };
        if base == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let mut mapping = Mapping { base: base.cast(), length, open: Vec::new() };
        mapping.unprotect(0..HEADER_BYTES)?;
        let page = page_bytes();
        for span in spans {
            let pages = span.start / page * page..span.end.next_multiple_of(page);
            assert!(pages.start >= HEADER_BYTES);
            mapping.unprotect(pages.clone())?;
            match mapping.open.last_mut() {
                Some(last) if last.end >= pages.start => last.end = pages.end,
                _ => mapping.open.push(pages),
            }
        }
        Ok(mapping)
    }

    fn unprotect(&mut self, pages: Range<usize>) -> io::Result<()> {
        assert!(pages.end <= self.length);
        // SAFETY: the pages lie within this mapping, and only gain permissions.
        let status = unsafe {
            libc::mprotect(self.base.add(pages.start).cast(), pages.len(), libc::PROT_READ | libc::PROT_WRITE)
        };
        if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }

    pub(super) fn open(&self) -> &[Range<usize>] {
        &self.open
    }

    pub(super) fn addresses(&self) -> Range<usize> {
        let start = self.base.expose_provenance();
        start..start + self.length
    }

    #[inline]
    pub(super) fn words_mut(&mut self) -> &mut [u64; HEADER_WORDS] {
        // SAFETY: the header is open and aligned to a page, and any bits are valid words.
        unsafe { &mut *self.base.cast() }
    }

    /// The start of `span`, which must be empty or open.
    #[inline]
    fn start_of(&self, span: &Range<usize>) -> *mut u8 {
        assert!(span.is_empty() || self.open.iter().any(|open| open.start <= span.start && span.end <= open.end));
        self.base.wrapping_add(span.start)
    }

    #[inline]
    pub(super) fn bytes(&self, span: Range<usize>) -> &[u8] {
        // SAFETY: the span is open, and nothing writes to the mapping while `self` is borrowed.
        unsafe { std::slice::from_raw_parts(self.start_of(&span), span.len()) }
    }

    #[inline]
    pub(super) fn slots(&self) -> &Slots {
        // SAFETY: the header is open, aligned to a page and larger than the slots, and any bits are valid words.
        unsafe { &*self.base.cast() }
    }

    #[inline]
    pub(super) fn bytes_mut(&mut self, span: Range<usize>) -> &mut [u8] {
        self.slots_and_spans([span].into_iter()).1.next().unwrap_or_default()
    }

    /// The spans must be in order, and apart.
    #[inline]
    pub(super) fn slots_and_spans(
        &mut self,
        spans: impl Iterator<Item = Range<usize>>,
    ) -> (&mut Slots, impl Iterator<Item = &mut [u8]>) {
        let (this, mut last_end) = (&*self, 0);
        let spans = spans.map(move |span| {
            assert!(std::mem::replace(&mut last_end, span.end) <= span.start && span.start <= span.end);
            // SAFETY: as in `bytes`. The span lies beyond the header and every earlier one, and `self` is borrowed.
            unsafe { std::slice::from_raw_parts_mut(this.start_of(&span), span.len()) }
        });
        // SAFETY: as in `slots`.
        (unsafe { &mut *this.base.cast() }, spans)
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the whole of a mapping that `self` owns, and no borrow of it outlives `self`.
        unsafe { libc::munmap(self.base.cast(), self.length) };
    }
}

pub(super) fn page_bytes() -> usize {
    // SAFETY: `sysconf` only reads a constant of the system.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}
