//! A *step* is one instruction in one timing state. Its cost is a constant, so counting how often it runs gives all
//! its stalls.
//!
//! The end of a hardware loop is a step too, which takes no time. It is at the parcel after the body, in a state in
//! which the loop is still open, so the instruction there is another step.

use std::ops::Range;

use cranelift_entity::entity_impl;

use super::graph::UnitId;
use super::polling::{DeviceUse, Mirror};
use super::timing::{StateId, StepTiming};
use super::uop::Code;
use crate::decode::MAX_STRIDES;
use crate::{Stall, Stats, TransferKind};

/// A guard is steady once it has gone one way this often, and the other at no better than these odds.
const STEADY_COUNT: u16 = 16;
const STEADY_ODDS: u16 = 2000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct StepId(u32);
entity_impl!(StepId);

impl StepId {
    /// Step 0 is a placeholder, so that zeroed tables hold no step.
    pub(crate) const NONE: StepId = StepId(0);
}

/// Where control can go from a step, besides to the next instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum StepKind {
    Straight,
    /// To this parcel, or to one in a register.
    Transfer(TransferKind, Option<u32>),
    /// Counts a trip of the innermost loop, and goes back to this parcel if there is another.
    LoopEnd(u32),
    /// Only the plain path can run it: a host call, `halt`, a system instruction, or one that may well fault.
    #[default]
    Plain,
}

/// The regions of memory that an access has used. A region is known by its origin.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum RegionsUsed {
    /// It has not run yet, and this is its likeliest region.
    Guess(u32),
    One(u32),
    /// An instruction that is no access has this too.
    #[default]
    Several,
}

impl RegionsUsed {
    pub(crate) fn origin(self) -> Option<u32> {
        match self {
            RegionsUsed::Guess(origin) | RegionsUsed::One(origin) => Some(origin),
            RegionsUsed::Several => None,
        }
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Counts {
    pub(crate) executed: u64,
    pub(crate) taken: u64,
    /// The wait states beyond those in the step's cost, with the misses of the data cache.
    pub(crate) wait_states: u64,
    /// The cycles lost to the code cache.
    pub(crate) fetch: u64,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct TimedStep {
    pub(crate) pc: u32,
    pub(crate) next_pc: u32,
    pub(crate) unit: UnitId,
    pub(crate) kind: StepKind,
    /// Whether a guard or a condition can keep it from jumping, or from needing the plain path.
    pub(crate) is_conditional: bool,
    pub(crate) breakpoint: bool,
    /// The code of its first micro-operation, which a breakpoint replaces.
    pub(crate) first_code: Code,
    /// Whether translated code has trapped at one of its accesses. With no fault, the address has wrapped round.
    pub(crate) has_trapped: bool,
    pub(crate) device_use: DeviceUse,
    pub(crate) timing: StepTiming,
    /// The most that memory and the caches can add to its cost.
    pub(crate) worst_delay: u32,
    /// Where the profiles of its parts start.
    pub(crate) first_part: u32,
    pub(crate) counts: Counts,
}

/// What one part of a step has been seen to do, which is what the translator speculates on.
#[derive(Clone, Copy, Default)]
pub(crate) struct PartProfile {
    pub(crate) regions: RegionsUsed,
    /// The wait states of its access that are in the step's cost.
    pub(crate) wait_states: u32,
    /// What each of an access's `Part::stride_slots` last held in the interpreter, and how often that has changed.
    pub(crate) strides: [u32; MAX_STRIDES],
    pub(crate) stride_changes: [u8; MAX_STRIDES],
    pub(crate) guarded: bool,
    /// How often the interpreter has found its guard false, and true. Only a plan's copy has them.
    pub(crate) guard_counts: [u16; 2],
}

/// The part of a step that the interpreter needs when it jumps, kept apart so that it stays in the host's cache.
#[derive(Clone, Copy, Default)]
pub(crate) struct StepHeader {
    /// The position of its first micro-operation.
    pub(crate) uop: u32,
    pub(crate) state: StateId,
    pub(crate) state_taken: StateId,
    /// The next older step at the same parcel.
    pub(crate) alternative: StepId,
    /// The cycles from the start of its run to the step, to the next one, and to the end of a jump that it takes.
    pub(crate) before: u32,
    pub(crate) after: u32,
    pub(crate) after_taken: u32,
    /// Whether translated code can be entered here.
    pub(crate) translated: bool,
    /// Times that the interpreter came in here, less those that it stopped here.
    pub(crate) entered: i64,
    pub(crate) taken: u64,
}

impl TimedStep {
    /// Whether the quicker tiers should not even try it.
    pub(crate) fn needs_plain_path(&self) -> bool {
        self.kind == StepKind::Plain || self.device_use.needs_plain_path()
    }

    /// The mirror that it loads, if it polls a device.
    pub(crate) fn mirror(&self) -> Option<Mirror> {
        if let DeviceUse::Polls(mirror) = self.device_use { Some(mirror) } else { None }
    }

    /// Whether the next instruction can follow it directly.
    pub(crate) fn falls_through(&self) -> bool {
        self.is_conditional || !matches!(self.kind, StepKind::Transfer(..))
    }

    /// The parcel that it jumps to, if that is not in a register.
    pub(crate) fn direct_target(&self) -> Option<u32> {
        match self.kind {
            StepKind::Transfer(_, target) => target,
            StepKind::LoopEnd(start) => Some(start),
            StepKind::Straight | StepKind::Plain => None,
        }
    }

    /// The positions of its parts' profiles.
    pub(crate) fn parts(&self) -> Range<usize> {
        self.first_part as usize..self.first_part as usize + usize::from(self.timing.parts)
    }

    /// Its part of the run's totals.
    pub(crate) fn share(&self) -> Stats {
        let mut share = self.timing.stats() * self.counts.executed;
        share[Stall::Branch] += self.counts.taken * u64::from(self.timing.taken);
        share[Stall::Memory] += self.counts.wait_states;
        share[Stall::Fetch] += self.counts.fetch;
        share
    }
}

impl PartProfile {
    /// What one of the strides of an unguarded access has been every time.
    pub(crate) fn steady_stride(&self, index: usize) -> Option<u32> {
        (self.stride_changes[index] == 1 && !self.guarded).then_some(self.strides[index])
    }

    /// Whether its guard holds, if it has nearly always gone one way.
    pub(crate) fn steady_guard(&self) -> Option<bool> {
        let [failed, held] = self.guard_counts;
        let (rare, usual) = (failed.min(held), failed.max(held));
        (usual >= STEADY_COUNT && rare <= usual / STEADY_ODDS).then_some(held > failed)
    }

    pub(crate) fn note_stride(&mut self, index: usize, stride: u32) {
        self.strides[index] = stride;
        self.stride_changes[index] = self.stride_changes[index].saturating_add(1);
    }

    /// Notes an access to the region at an origin.
    #[inline]
    pub(crate) fn note_region(&mut self, origin: u32) {
        let is_only = matches!(self.regions, RegionsUsed::Guess(_)) || self.regions == RegionsUsed::One(origin);
        self.regions = if is_only { RegionsUsed::One(origin) } else { RegionsUsed::Several };
    }
}
