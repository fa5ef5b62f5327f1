//! Makes atomic operations indivisible on a machine with interrupts. Any other machine runs one thing at a time, and
//! there they are only volatile.

use zsim_ir::Interlock;

use super::function::Emitter;
use super::place::{Operand, Place};
use crate::types::Qualifiers;

impl Emitter<'_, '_> {
    /// Whether a handler could otherwise come between the steps of an operation on this place.
    pub fn needs_shielding(&self, place: Place) -> bool {
        place.ty.is(Qualifiers::ATOMIC) && self.lowering.machine.interrupts.is_some()
    }

    /// Lowers an operation such that no access moves across it, and no handler runs within it.
    pub fn atomically(&mut self, is_one_access: bool, lower: impl FnOnce(&mut Self) -> Operand) -> Operand {
        let Some(interlock) = Interlock::of(self.lowering.machine).filter(|_| !is_one_access) else {
            self.build.barrier();
            let result = lower(self);
            self.build.barrier();
            return result;
        };
        let state = interlock.hold(&mut self.build);
        let result = lower(self);
        let result = self.detached(result);
        interlock.release(&mut self.build, state);
        result
    }
}
