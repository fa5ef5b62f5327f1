//! Telling by `sp` which call some code is running in. Recursion, handlers and other tasks may all run the same code.

use super::Session;
use crate::unwind::Activation;

/// What a callee may take off the stack as it returns. It is less than any task's stack.
const POPPED_BYTES: u32 = 32;

#[derive(Clone, Copy)]
pub(super) enum Level {
    /// In no call that is deeper than this value of `sp`.
    AtOrAbove(u32),
    /// Where a call that was made with this value of `sp` returns to.
    Returned(u32),
    /// In the call whose frame has this address.
    InFrame(u32),
}

impl Level {
    pub(super) const ANY: Level = Level::AtOrAbove(0);

    /// As far as `sp` alone can tell.
    pub(super) fn admits(self, stack_pointer: u32) -> bool {
        match self {
            Level::AtOrAbove(floor) => stack_pointer >= floor,
            Level::Returned(floor) => stack_pointer.checked_sub(floor).is_some_and(|popped| popped <= POPPED_BYTES),
            Level::InFrame(address) => stack_pointer <= address,
        }
    }
}

impl Session {
    pub(super) fn is_at_level(&self, level: Level) -> bool {
        match level {
            Level::InFrame(address) => {
                Activation::innermost(&self.program, &self.simulator, None).base.is_none_or(|base| base == address)
            }
            _ => level.admits(self.stack_pointer()),
        }
    }
}
