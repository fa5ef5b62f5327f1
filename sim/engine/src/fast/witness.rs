//! What the interpreter notes as it goes: nothing, or in an observed run its stalls and transfers.

use std::ops::Range;

use super::graph::{Flow, Step, StepId, Unit};
use crate::observe::{self, Event};
use crate::slot::{Slot, Slots};
use crate::tally::{PackedTally, Tally};
use crate::{Stall, TransferKind};

pub(crate) trait Witness {
    /// These steps of one run have been executed.
    #[inline]
    fn passed(&mut self, _steps: &[Step], _executed: Range<StepId>) {}

    /// An access has paid wait states beyond those in its step's cost.
    #[inline]
    fn waited(&mut self, _cycles: u32) {}

    /// The last step that was passed was taken: to `target`, if it is indirect.
    #[inline]
    fn took(
        &mut self,
        _steps: &[Step],
        _last: StepId,
        _units: &[Unit],
        _target: Option<u32>,
        _slots: &Slots,
        _fuel: i64,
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
    fn passed(&mut self, steps: &[Step], executed: Range<StepId>) {
        let mut sum = Tally::ZERO;
        for step in &steps[executed.start as usize..executed.end as usize] {
            sum = sum + Tally::of_instruction(step.timing.cost);
        }
        self.tally += sum;
    }

    #[inline]
    fn waited(&mut self, cycles: u32) {
        self.tally += Tally::of_stall(Stall::Memory, cycles);
    }

    #[inline]
    fn took(&mut self, steps: &[Step], last: StepId, units: &[Unit], target: Option<u32>, slots: &Slots, fuel: i64) {
        let step = &steps[last as usize];
        self.tally += Tally::of_stall(Stall::Branch, step.timing.taken);
        if let Flow::Transfer(kind, direct) = step.flow
            && let Some(to) = target.or(direct)
            && (kind != TransferKind::Jump || !units[step.unit as usize].function.contains(&to))
        {
            self.events[self.count] = Event {
                site: observe::site(kind, step.pc, step.next_pc),
                target: to,
                stack_pointer: slots[usize::from(self.stack_pointer)] as u32,
                budget: fuel as u32,
                tally: self.tally,
            };
            self.count += 1;
        }
    }
}
