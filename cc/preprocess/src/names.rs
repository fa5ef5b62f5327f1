//! Interned spellings.

use std::borrow::Cow;
use std::hash::Hasher;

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

#[derive(Clone, Debug)]
pub struct Names {
    bytes: Vec<u8>,
    /// Where each name starts, and where the last one ends.
    bounds: Vec<u32>,
    /// Open addressing. A slot holds a hash and a name's number plus one, and is at most half likely to be taken.
    slots: Vec<(u32, u32)>,
}

impl Default for Names {
    fn default() -> Names {
        Names { bytes: Vec::new(), bounds: vec![0], slots: vec![(0, 0); 4096] }
    }
}

#[inline]
fn hash(spelling: &[u8]) -> u32 {
    let mut hasher = rustc_hash::FxHasher::default();
    hasher.write(spelling);
    hasher.finish() as u32
}

impl Names {
    pub fn new() -> Names {
        Names::default()
    }

    /// The name, or the free slot where it belongs.
    #[inline]
    fn probe(&self, spelling: &[u8], hash: u32) -> Result<Name, usize> {
        let mut at = hash as usize;
        loop {
            at &= self.slots.len() - 1;
            match self.slots[at] {
                (_, 0) => return Err(at),
                (known, next) if known == hash && self.bytes(Name(next - 1)) == spelling => return Ok(Name(next - 1)),
                _ => at += 1,
            }
        }
    }

    #[inline]
    pub fn intern(&mut self, spelling: impl AsRef<[u8]>) -> Name {
        let (spelling, hash) = (spelling.as_ref(), hash(spelling.as_ref()));
        self.probe(spelling, hash).unwrap_or_else(|free| self.insert(spelling, hash, free))
    }

    fn insert(&mut self, spelling: &[u8], hash: u32, free: usize) -> Name {
        let name = Name(self.count() as u32);
        self.bytes.extend_from_slice(spelling);
        self.bounds.push(self.bytes.len() as u32);
        self.slots[free] = (hash, name.0 + 1);
        if self.count() * 2 > self.slots.len() {
            let size = self.slots.len() * 4;
            for slot in std::mem::replace(&mut self.slots, vec![(0, 0); size]).into_iter().filter(|slot| slot.1 != 0) {
                let mut at = slot.0 as usize & (size - 1);
                while self.slots[at].1 != 0 {
                    at = (at + 1) & (size - 1);
                }
                self.slots[at] = slot;
            }
        }
        name
    }

    pub fn find(&self, spelling: impl AsRef<[u8]>) -> Option<Name> {
        self.probe(spelling.as_ref(), hash(spelling.as_ref())).ok()
    }

    /// A literal's bytes need not be UTF-8.
    #[inline]
    pub fn bytes(&self, name: Name) -> &[u8] {
        &self.bytes[self.bounds[name.index()] as usize..self.bounds[name.index() + 1] as usize]
    }

    /// Exact for identifiers and numbers.
    pub fn text(&self, name: Name) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes(name))
    }

    pub fn count(&self) -> usize {
        self.bounds.len() - 1
    }
}
