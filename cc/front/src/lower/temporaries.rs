//! Reuses the slots of large temporaries from one statement to the next, which keeps frames small.

use rustc_hash::FxHashMap;
use zsim_ir::{Builder, Value};

/// A temporary of up to this size has a slot of its own, where the optimiser can best promote it.
const LARGEST_UNSHARED: u32 = 16;

#[derive(Default)]
pub struct Temporaries {
    /// Each with its size and alignment.
    taken: Vec<(Value, (u32, u32))>,
    free: FxHashMap<(u32, u32), Vec<Value>>,
}

impl Temporaries {
    pub fn take(&mut self, build: &mut Builder, size: u32, align: u32) -> Value {
        if size <= LARGEST_UNSHARED {
            return build.slot(size, align);
        }
        let slot = self.free.get_mut(&(size, align)).and_then(Vec::pop).unwrap_or_else(|| build.slot(size, align));
        self.taken.push((slot, (size, align)));
        slot
    }

    pub fn mark(&self) -> usize {
        self.taken.len()
    }

    /// Frees all that were taken since the mark.
    pub fn release(&mut self, mark: usize) {
        for (slot, shape) in self.taken.drain(mark..) {
            self.free.entry(shape).or_default().push(slot);
        }
    }
}
