//! Gives automatic objects their first values.

use zsim_ir::{Kind, MemoryAccess, Type, Value};

use super::function::Emitter;
use super::place::{Part, Place};
use crate::tree::{Action, Initializer, InitializerStep};

impl Emitter<'_, '_> {
    pub fn clear(&mut self, place: Place, size: Value) {
        let access = MemoryAccess { volatile: place.ty.is_volatile(), ..MemoryAccess::aligned(place.align) };
        let (to, byte) = (self.address(place), self.build.int(Type::I8, 0));
        self.build.push(Kind::Fill { to, byte, size, access }, Type::VOID);
    }

    fn clear_bytes(&mut self, place: Place, size: u32) {
        if size > 0 {
            let size = self.build.int(self.types.model.offset(), size.into());
            self.clear(place, size);
        }
    }

    /// How many bytes from the start the steps set without a gap, and whether no step overrides another.
    fn covered(&self, steps: &[InitializerStep]) -> (u32, bool) {
        let (mut covered, mut end) = (0, 0);
        for step in steps {
            let size = match step.action {
                Action::Store(value, None) => self.types.bytes(self.unit.exprs[value].ty),
                Action::Copy(_, size) => size,
                Action::Zero(_) => return (covered, false),
                Action::Store(..) | Action::Share(_) => continue,
            };
            if step.offset < end {
                return (covered, false);
            }
            end = step.offset + size;
            if step.offset == covered {
                covered = end;
            }
        }
        (covered, true)
    }

    /// `is_new` says that nothing can point to the object yet, which is not so for a compound literal in a loop.
    pub fn initialize(&mut self, place: Place, initializer: &Initializer, is_new: bool) {
        let (covered, is_orderly) = self.covered(&initializer.steps);
        self.clear_bytes(place.bytes_at(covered, place.ty), self.types.bytes(place.ty) - covered);
        for step in &initializer.steps {
            match step.action {
                Action::Store(value, None)
                    if is_orderly && step.offset > covered && self.unit.constant(value) == Some(0) => {}
                Action::Store(value, bits) => {
                    // A part's own aliasing is not at hand here, and it may lie in a union.
                    let ty = self.unit.exprs[value].ty.with(place.ty.qualifiers);
                    let part = if self.types.is_aggregate(place.ty) {
                        place.bytes_at(step.offset, ty)
                    } else {
                        place.inner(step.offset, ty)
                    };
                    let part = Place { part: bits.map_or(Part::Whole, Part::Bits), ..part };
                    if is_new {
                        self.store_new(part, value);
                    } else {
                        let operand = self.evaluate(value);
                        self.store(part, operand);
                    }
                }
                Action::Copy(literal, size) => {
                    let source = self.object_place(literal);
                    self.copy(place.bytes_at(step.offset, place.ty), source, size);
                }
                Action::Zero(size) => self.clear_bytes(place.bytes_at(step.offset, place.ty), size),
                Action::Share(value) => self.share(value),
            }
        }
    }
}
