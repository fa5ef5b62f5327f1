//! Interned spellings.

use std::borrow::Cow;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

/// A spelling. Names count up from 0 in order of first use, so they can index a table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Name(pub u32);

impl Name {
    /// What a punctuator has. It is in no table.
    pub const NONE: Name = Name(u32::MAX);

    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug, Default)]
pub struct Names(IndexSet<Box<[u8]>, FxBuildHasher>);

impl Names {
    #[inline]
    pub fn intern(&mut self, spelling: impl AsRef<[u8]>) -> Name {
        self.find(&spelling).unwrap_or_else(|| Name(self.0.insert_full(spelling.as_ref().into()).0 as u32))
    }

    #[inline]
    pub fn find(&self, spelling: impl AsRef<[u8]>) -> Option<Name> {
        self.0.get_index_of(spelling.as_ref()).map(|index| Name(index as u32))
    }

    /// A literal's bytes need not be UTF-8.
    #[inline]
    pub fn bytes(&self, name: Name) -> &[u8] {
        &self.0[name.index()]
    }

    /// Exact for identifiers and numbers.
    pub fn text(&self, name: Name) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes(name))
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }
}
