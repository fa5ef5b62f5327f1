//! Turns the front end's marks into steps.

use cranelift_entity::SecondaryMap;

use super::code::{BlockObjects, DecodedInst};
use super::decode::Decoder;
use super::promote::SlotUse;
use crate::marks::{Lifetime, Mark, Part};
use crate::{Slot, Value};

impl Decoder<'_, '_> {
    /// Lists the objects of each block. Blocks that have none are left out of the tree, and so cost nothing.
    pub fn assign_lifetimes(&mut self) {
        let Some(marks) = self.marks else { return };
        let mut objects = SecondaryMap::<Lifetime, Vec<usize>>::new();
        for (index, object) in self.code.objects.iter().enumerate() {
            if let Some(lifetime) = object.lifetime {
                objects[lifetime].push(index);
            }
        }
        for (lifetime, &outer) in &marks.lifetimes {
            let outer = self.innermost_with_objects(outer);
            self.code.lifetimes.push(BlockObjects { outer, objects: std::mem::take(&mut objects[lifetime]) });
        }
    }

    fn innermost_with_objects(&self, lifetime: Option<Lifetime>) -> Option<Lifetime> {
        let block = &self.code.lifetimes[lifetime?];
        if block.objects.is_empty() { block.outer } else { lifetime }
    }

    /// The steps for `value`, which is the sum of `pointer` and `offset` and has this mark.
    pub fn marked_sum(&mut self, value: Value, pointer: Value, offset: Value, mark: &Mark) {
        let (to, space) = (self.registers[value], self.space(pointer));
        let (pointer, offset) = (self.registers[pointer], self.registers[offset]);
        let mut part =
            |part: &Part| (self.registers[part.bytes], self.memory.objects.parts.push((part.kind, part.name.clone())));
        let step = match *mark {
            Mark::Subscript(ref whole) => {
                let (bytes, part) = part(whole);
                DecodedInst::Subscript { space, to, pointer, offset, bytes, part }
            }
            Mark::Narrow(ref whole) => {
                let (bytes, part) = part(whole);
                DecodedInst::Narrow { to, pointer, bytes, part }
            }
            Mark::Widen(widening) => DecodedInst::Widen { widening, to, pointer },
            Mark::Forget(slot) => return self.forget(slot),
            Mark::Enter(lifetime) | Mark::Leave(lifetime) if self.code.lifetimes[lifetime].objects.is_empty() => return,
            Mark::Enter(lifetime) => DecodedInst::ChangeLifetime(Some(lifetime)),
            Mark::Leave(lifetime) => DecodedInst::ChangeLifetime(self.code.lifetimes[lifetime].outer),
            Mark::Arrive(_) if !self.has_block_objects => return,
            Mark::Arrive(lifetime) => DecodedInst::ChangeLifetime(self.innermost_with_objects(lifetime)),
        };
        self.emit(step);
    }

    fn forget(&mut self, slot: Slot) {
        let (first, origin) = self.slots[slot];
        match self.usage.slots[slot] {
            SlotUse::Unused => {}
            SlotUse::Whole(ty) => {
                for (class, to) in self.classes(ty).zip(first..) {
                    let width = class.width().min(self.model.bits(ty)) as u8;
                    self.emit(DecodedInst::ForgetRegister { width, origin, to });
                }
            }
            SlotUse::Addressed => {
                self.emit(DecodedInst::ForgetObject { origin, address: first, size: self.function.slots[slot].size });
            }
        }
    }
}
