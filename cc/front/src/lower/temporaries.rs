//! Reuses the slots of large temporaries from one statement to the next, which keeps frames small.
//!
//! Only temporaries of one type share a slot, so that the optimiser can still replace it by values.

use rustc_hash::FxHashMap;
use zsim_ir::{Builder, Value};

use crate::types::{Ty, Types};

/// A temporary of up to this size has a slot of its own, where the optimiser can best promote it.
const LARGEST_UNSHARED: u32 = 16;

#[derive(Default)]
pub struct Temporaries {
    taken: Vec<(Value, Ty)>,
    free: FxHashMap<Ty, Vec<Value>>,
}

impl Temporaries {
    pub fn take(&mut self, build: &mut Builder, ty: Ty, types: &Types) -> Value {
        let (size, align) = (types.bytes(ty), types.align(ty));
        if size <= LARGEST_UNSHARED {
            return build.slot(size, align);
        }
        let slot = self.free.get_mut(&ty).and_then(Vec::pop).unwrap_or_else(|| build.slot(size, align));
        self.taken.push((slot, ty));
        slot
    }

    pub fn mark(&self) -> usize {
        self.taken.len()
    }

    /// Frees all that were taken since the mark.
    pub fn release(&mut self, mark: usize) {
        for (slot, ty) in self.taken.drain(mark..) {
            self.free.entry(ty).or_default().push(slot);
        }
    }
}
