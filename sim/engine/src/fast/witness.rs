//! What the interpreter notes as it goes: nothing, or in an observed run its stalls and transfers.

use std::ops::Range;

use super::graph::{Flow, Step, StepId, Unit};
use crate::observe::{self, Event, PackedTally};
use crate::slot::{Slot, Slots};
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
    pub(crate) taken_branch: u32,
}

impl Witness for Recorder<'_> {
    #[inline]
    fn passed(&mut self, steps: &[Step], executed: Range<StepId>) {
        let mut lanes = [0; 8];
        for step in &steps[executed.start as usize..executed.end as usize] {
            lanes.iter_mut().zip(step.timing.cost.lanes()).for_each(|(sum, lane)| *sum += lane);
        }
        observe::add(&mut self.tally, observe::pack(lanes));
    }

    #[inline]
    fn waited(&mut self, cycles: u32) {
        observe::add(&mut self.tally, observe::pack(Stall::Memory.alone(cycles)));
    }

    #[inline]
    fn took(&mut self, steps: &[Step], last: StepId, units: &[Unit], target: Option<u32>, slots: &Slots, fuel: i64) {
        let step = &steps[last as usize];
        observe::add(&mut self.tally, observe::pack(Stall::Branch.alone(self.taken_branch)));
        if let Flow::Transfer(kind, direct) = step.flow
            && let Some(to) = target.or(direct)
            && (kind != TransferKind::Jump || !units[step.unit as usize].function.contains(&to))
        {
            let (site, stack_pointer) =
                (observe::site(kind, step.pc, step.next_pc), slots[usize::from(self.stack_pointer)]);
            self.events[self.count] = observe::event(site, to, stack_pointer as u32, fuel, self.tally);
            self.count += 1;
        }
    }
}
