//! What the interpreter notes as it goes: nothing, or in an observed run its stalls and transfers.

use std::ops::Range;

use cranelift_entity::PrimaryMap;

use super::graph::{Unit, UnitId};
use super::step::{StepKind, TimedStep};
use crate::observe::{self, Event};
use crate::slot::{Slot, Slots};
use crate::tally::{PackedTally, Tally};
use crate::{Stall, TransferKind};

pub(crate) trait Witness {
    /// These steps of one run have been executed.
    #[inline]
    fn passed(&mut self, _steps: &[TimedStep], _executed: Range<usize>) {}

    /// Memory or a cache has taken cycles beyond those in a step's cost.
    #[inline]
    fn waited(&mut self, _stall: Stall, _cycles: u32) {}

    /// The last step that was passed was taken: to `target`, if it is indirect.
    #[inline]
    fn took(
        &mut self,
        _step: &TimedStep,
        _units: &PrimaryMap<UnitId, Unit>,
        _target: Option<u32>,
        _slots: &Slots,
        _budget: i64,
    ) {
    }
}

pub(crate) struct Unobserved;

impl Witness for Unobserved {}

pub(crate) struct Recorder<'a> {
    pub(crate) events: &'a mut [Event],
    pub(crate) count: usize,
    pub(crate) tally: PackedTally,
    pub(crate) stack_pointer: Slot,
}

impl Witness for Recorder<'_> {
    #[inline]
    fn passed(&mut self, steps: &[TimedStep], executed: Range<usize>) {
        let mut sum = Tally::ZERO;
        for step in &steps[executed] {
            sum = sum + step.timing.tally();
        }
        self.tally += sum;
    }

    #[inline]
    fn waited(&mut self, stall: Stall, cycles: u32) {
        self.tally += Tally::of_stall(stall, cycles);
    }

    #[inline]
    fn took(
        &mut self,
        step: &TimedStep,
        units: &PrimaryMap<UnitId, Unit>,
        target: Option<u32>,
        slots: &Slots,
        budget: i64,
    ) {
        self.tally += Tally::of_stall(Stall::Branch, step.timing.taken);
        if let StepKind::Transfer(kind, direct) = step.kind
            && let Some(to) = target.or(direct)
            && (kind != TransferKind::Jump || !units[step.unit].function.contains(&to))
        {
            self.events[self.count] = Event {
                site: observe::site(kind, step.pc, step.next_pc),
                target: to,
                stack_pointer: slots[usize::from(self.stack_pointer)] as u32,
                budget: budget as u32,
                tally: self.tally,
            };
            self.count += 1;
        }
    }
}
