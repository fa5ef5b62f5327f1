//! Hardware loops: the levels that are open, going round them, and the rules that a body must keep.
//!
//! The rules see to it that the next instruction always lies within every open loop.

use std::fmt;

use zsim_asm::{Executable, code_address};
use zsim_isa::{Machine, mask};

use super::Cpu;
use crate::decode::is_code;
use crate::{TransferKind, slot};

/// The code that a hardware loop repeats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LoopBody {
    /// The parcel of its first instruction.
    pub start: u32,
    /// The parcel after its last instruction.
    pub end: u32,
}

/// A hardware loop that has begun and not ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OpenLoop {
    /// What it repeats.
    pub body: LoopBody,
    /// The trips that are left, the current one included.
    pub count: u32,
}

/// The ways to break the rules of hardware loops. A body in one of these is that of the innermost open loop, unless it
/// is said to be another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopError {
    /// A `loop` has this body, whose end is not after its start.
    EmptyBody(LoopBody),
    /// A `loop` ends at this parcel, beyond the body that it stands in.
    BeyondEnclosing(u32, LoopBody),
    /// A `loop` would open more levels than this, the machine's depth.
    TooDeep(u32),
    /// A call is in a body.
    Call(LoopBody),
    /// A return is in a body.
    Return(LoopBody),
    /// A jump to this parcel leaves a body.
    JumpOut(u32, LoopBody),
    /// An instruction begins in a body and ends beyond it.
    Straddles(LoopBody),
    /// An instruction in a body writes a loop register.
    RegisterWritten(LoopBody),
    /// A return from an interrupt would open a loop again, and go on outside it.
    NotResumable {
        /// The loop's level, from 0 for the outermost.
        level: u32,
        /// What that level's registers hold.
        body: LoopBody,
        /// Where the program would go on.
        pc: u32,
    },
}

impl LoopBody {
    /// Checks an instruction of the body that ends before parcel `next`.
    pub(crate) fn check_extent(self, next: u32) -> Result<(), LoopError> {
        if next > self.end { Err(LoopError::Straddles(self)) } else { Ok(()) }
    }

    /// The parcels that a jump in the body may go to. One to its end finishes the trip.
    pub(crate) fn targets(self) -> std::ops::Range<u32> {
        self.start..self.end.saturating_add(1)
    }

    /// Checks a jump, call or return that the body takes.
    pub(crate) fn check_transfer(self, kind: TransferKind, target: u32) -> Result<(), LoopError> {
        match kind {
            TransferKind::Jump if self.targets().contains(&target) => Ok(()),
            TransferKind::Jump => Err(LoopError::JumpOut(target, self)),
            TransferKind::Call => Err(LoopError::Call(self)),
            TransferKind::Return | TransferKind::Resume => Err(LoopError::Return(self)),
        }
    }

    /// Checks the body of a `loop`, which may stand in another.
    pub(crate) fn check_shape(self, enclosing: Option<LoopBody>) -> Result<(), LoopError> {
        match enclosing {
            _ if self.end <= self.start => Err(LoopError::EmptyBody(self)),
            Some(outer) if self.end > outer.end => Err(LoopError::BeyondEnclosing(self.end, outer)),
            _ => Ok(()),
        }
    }
}

impl Cpu {
    /// What the registers of a level say, whether or not it is open.
    pub(crate) fn loop_body(&self, level: u32) -> LoopBody {
        let [_, start, end] = slot::loop_registers(level).map(|slot| self.word(slot));
        LoopBody { start, end }
    }

    #[inline]
    pub(super) fn innermost_loop(&self) -> Option<LoopBody> {
        self.control.loop_depth.checked_sub(1).map(|level| self.loop_body(level))
    }

    /// The outermost comes first.
    pub(crate) fn open_loops(&self) -> impl Iterator<Item = OpenLoop> {
        (0..self.control.loop_depth)
            .map(|level| OpenLoop { body: self.loop_body(level), count: self.word(slot::loop_count(level)) })
    }

    /// Checks a `loop`. One that is not going to run needs no level.
    pub(super) fn check_new_loop(&self, body: LoopBody, count: u32, most_levels: u32) -> Result<(), LoopError> {
        body.check_shape(self.innermost_loop())?;
        if count > 0 && self.control.loop_depth == most_levels {
            return Err(LoopError::TooDeep(most_levels));
        }
        Ok(())
    }

    pub(super) fn open_loop(&mut self, body: LoopBody, count: u32) {
        for (slot, value) in
            slot::loop_registers(self.control.loop_depth).into_iter().zip([count, body.start, body.end])
        {
            self.set(slot, value.into());
        }
        self.control.loop_depth += 1;
    }

    /// How many of the first `levels` could be open with the next instruction at `pc`: each holds it, and lies within
    /// the one before.
    pub(crate) fn loops_around(&self, program: &Executable, pc: u32, levels: u32) -> u32 {
        let mut enclosing = None;
        for level in 0..levels {
            let body = self.loop_body(level);
            let starts_within = enclosing.is_none_or(|outer: LoopBody| outer.start <= body.start);
            let is_nested = starts_within && body.check_shape(enclosing).is_ok();
            if !is_nested || !is_code(program, body.start) || !(body.start..body.end).contains(&pc) {
                return level;
            }
            enclosing = Some(body);
        }
        levels
    }

    /// Whether control has reached the end of the innermost open loop.
    #[inline]
    pub(crate) fn is_at_loop_end(&self) -> bool {
        self.innermost_loop().is_some_and(|body| body.end == self.control.pc)
    }

    /// At the end of the innermost loop, counts a trip and tells whether there is another. Control then goes back to
    /// the start. Otherwise the loop is closed, and the one around it may end here too.
    pub(crate) fn pass_loop_end(&mut self, machine: &Machine) -> bool {
        let level = self.control.loop_depth - 1;
        let counter = slot::loop_count(level);
        let count = u128::from(self.word(counter).wrapping_sub(1)) & mask(machine.model.word_bits);
        self.set(counter, count);
        if count > 0 {
            self.control.pc = self.loop_body(level).start;
        } else {
            self.control.loop_depth = level;
        }
        count > 0
    }
}

impl fmt::Display for LoopBody {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "from {:#x} to {:#x}", code_address(self.start), code_address(self.end))
    }
}

impl fmt::Display for LoopError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            LoopError::EmptyBody(body) => write!(f, "a body needs an instruction, and this one would run {body}"),
            LoopError::BeyondEnclosing(end, outer) => {
                write!(f, "this loop ends at {:#x}, beyond the one around it, which runs {outer}", code_address(end))
            }
            LoopError::TooDeep(depth) => write!(f, "loops nest deeper than loops.depth, which is {depth}"),
            LoopError::Call(body) => write!(f, "a call in the body {body}"),
            LoopError::Return(body) => write!(f, "a return in the body {body}"),
            LoopError::JumpOut(target, body) => {
                write!(f, "a jump to {:#x}, out of the body {body}", code_address(target))
            }
            LoopError::Straddles(body) => write!(f, "the body {body} ends in the middle of this instruction"),
            LoopError::RegisterWritten(body) => write!(f, "a write to a loop register in the body {body}"),
            LoopError::NotResumable { level, body, pc } => {
                write!(f, "the saved loop of level {level}, {body}, cannot go on at {:#x}", code_address(pc))
            }
        }
    }
}
