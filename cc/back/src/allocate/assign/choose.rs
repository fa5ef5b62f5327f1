//! Finds a near register for a value, and makes room if it must.

use zsim_mir::Reg;

use super::Assigner;
use super::next_use::NextUse;
use crate::Failure;
use crate::allocate::near::{Near, NearSet};
use crate::allocate::plan::LoopRegion;
use crate::allocate::position::{Interval, POSITIONS_PER_INST};

/// How far ahead, in positions, a choice looks at the plan.
const LOOKAHEAD: u32 = 128;

/// The distance that stands for a use in a later block.
const LATER: f32 = 1e6;

/// Beyond this, a higher priority no longer makes a use in a later block seem nearer.
const HIGHEST_PRIORITY: f32 = 100.0;

/// In a block that runs less often than this for each call, a spill costs less than one more save in the prologue.
const WORTH_A_SAVE: f32 = 0.9;

impl Assigner<'_> {
    /// Empties and returns one of the `allowed` registers that no operand has taken: the planned one if it can be had,
    /// or else the best free one, or else the one whose value is missed least.
    pub(super) fn choose(&mut self, value: Reg, allowed: NearSet) -> Result<Near, Failure> {
        let allowed = allowed - self.locked;
        let mut spare = self.spare_among(allowed);
        if let Some(planned) = self.planned(value)
            && allowed.contains(planned)
            && (spare.contains(planned) || self.send_holder_to_its_own(planned, value))
        {
            self.release(planned);
            return Ok(planned);
        }

        let victims = allowed & self.occupied;
        if !victims.is_empty() && self.function.blocks[self.block].frequency < WORTH_A_SAVE {
            spare -= self.unpaid();
        }
        let near = self.best_free(value, spare).or_else(|| self.best_victim(victims));
        let near = near.ok_or_else(|| self.out_of_registers())?;
        self.evict(near, allowed);
        Ok(near)
    }

    /// As `choose`, for a value that starts as a copy of `source`.
    ///
    /// What comes from the stack goes to a memory register if one is spare, since any other would take a second move.
    /// But a value that outlives the block keeps to the plan, which later blocks expect.
    pub(super) fn choose_for_copy(&mut self, value: Reg, source: Reg, allowed: NearSet) -> Result<Near, Failure> {
        let comes_from_stack = !self.is_near(source) && self.constant(source).is_none() && !self.has_far_home(source);
        let loadable = self.spare_among((allowed & self.analyses.registers.memory) - self.locked);
        let must_follow_plan = self.planned(value).is_some()
            && (value != source || self.region != LoopRegion::OUTSIDE_LOOPS)
            && self.uses.outlives_block(value);
        if comes_from_stack && !loadable.is_empty() && !must_follow_plan {
            self.choose(value, loadable)
        } else {
            self.choose(value, allowed)
        }
    }

    /// The registers that hold nothing, or only an unplanned copy of what another register holds as well.
    fn spare_among(&self, registers: NearSet) -> NearSet {
        let mut spare = registers - self.occupied;
        for near in (registers & self.occupied).iter() {
            if let Some(value) = self.holder(near)
                && !self.is_only_copy(value, near)
                && self.planned(value) != Some(near)
            {
                spare.insert(near);
            }
        }
        spare
    }

    fn is_only_copy(&self, value: Reg, near: Near) -> bool {
        self.registers_of[value] == NearSet::of(near)
    }

    /// Moves the value that is in the way of `value` to its own planned register, if that is free. Returns whether it did.
    ///
    /// The holder would have to move sooner or later, so this costs nothing if it is the longer-lived of the two. It is
    /// not worth doing for a value whose uses are all in this block and would take any register.
    fn send_holder_to_its_own(&mut self, near: Near, value: Reg) -> bool {
        let Some(holder) = self.holder(near) else { return false };
        let Some(own) = self.planned(holder) else { return false };
        let future = self.uses.of(value);
        let is_own_free = !(self.occupied | self.locked | self.sources).contains(own);
        let takes_any_register =
            matches!(future.next, NextUse::At(_)) && future.hint.is_none() && !self.uses.outlives_block(value);
        if !is_own_free || takes_any_register || self.uses.of(holder).last < future.last {
            return false;
        }
        self.fetch(holder, own);
        true
    }

    /// The most fitting of some free registers. Each wish, from the weightiest down, narrows the choice if it can be met.
    pub(super) fn best_free(&self, value: Reg, free: NearSet) -> Option<Near> {
        let (memory_registers, future) = (self.analyses.registers.memory, self.uses.of(value));
        let end = future.last.next().clamp(self.position.plus(POSITIONS_PER_INST), self.position.plus(LOOKAHEAD));
        let planned_soon = self.plan.occupied_in(Interval { start: self.position.next(), end });
        let planned_for_others = planned_soon - NearSet::of(self.planned(value));

        let mut best = free.preferring(!self.unpaid());
        best = best.preferring(!planned_for_others);
        best = best.preferring(NearSet::of(future.hint));
        if future.is_stored {
            best = best.preferring(memory_registers);
        }
        best = best.preferring(!self.occupied);
        if self.analyses.context.optimises() {
            // Memory registers are scarcer than the rest.
            best = best.preferring(!memory_registers);
        }
        best.first()
    }

    fn best_victim(&self, occupied: NearSet) -> Option<Near> {
        let rated = occupied.iter().map(|near| (self.ease_of_eviction(near), near));
        rated.max_by(|first, second| first.0.total_cmp(&second.0)).map(|(_, near)| near)
    }

    /// Belady's rule: the value to evict is the one whose next use is furthest away. A clean one counts double, since
    /// it needs no store.
    fn ease_of_eviction(&self, near: Near) -> f32 {
        let Some(value) = self.holder(near).filter(|&value| self.is_only_copy(value, near)) else { return f32::MAX };
        let distance = match self.uses.of(value).next {
            NextUse::Never => return f32::MAX,
            NextUse::At(position) => position.distance_from(self.position) as f32,
            NextUse::InLaterBlock if self.planned(value).is_none() => 4.0 * LATER,
            NextUse::InLaterBlock => {
                let priority = self.plan.priority(self.analyses.webs.of(value), self.region);
                LATER / (1.0 + priority.min(HIGHEST_PRIORITY))
            }
        };
        if self.is_clean(value) { 2.0 * distance } else { distance }
    }

    /// Empties a register. If it has the only copy of a value, that moves to a free register outside `avoid`, or is spilled.
    pub(super) fn evict(&mut self, near: Near, avoid: NearSet) {
        if let Some(value) = self.holder(near)
            && self.is_only_copy(value, near)
            && self.constant(value).is_none()
        {
            let unavailable = self.occupied | self.locked | self.sources | self.unpaid() | avoid;
            if let Some(refuge) = self.best_free(value, self.file_of(value) - unavailable) {
                self.fetch(value, refuge);
            } else if let Some(spill) = self.spill(value) {
                self.emit(spill);
            }
        }
        self.release(near);
    }

    /// The low register of the pair that is cheapest to fill with `sources` and then overwrite with `results`.
    /// Each array has the low half first.
    pub(super) fn choose_pair(&self, sources: [Option<Reg>; 2], results: [Option<Reg>; 2]) -> Result<Near, Failure> {
        const OFF_PLAN: u32 = 1;
        const FETCH: u32 = 2;
        const EVICTION: u32 = 4;
        let cost_of_half = |near: Near, half: usize| {
            let (source, holder) = (sources[half], self.holder(near));
            let planned = results[half].or(source).and_then(|value| self.planned(value));
            let mut cost = if planned == Some(near) { 0 } else { OFF_PLAN };
            if holder != source {
                cost += if source.is_some() { FETCH } else { 0 };
                cost += if holder.is_some() { EVICTION } else { 0 };
            }
            cost
        };
        let file = sources[0].or(results[0]).map_or(NearSet::EMPTY, |value| self.file_of(value));
        let pairs = (file - self.locked).pairs();
        let best = pairs.iter().min_by_key(|&low| cost_of_half(low, 0) + cost_of_half(low.pair_high(), 1));
        best.ok_or_else(|| self.out_of_registers())
    }

    fn out_of_registers(&self) -> Failure {
        Failure { message: "one instruction needs more registers than the machine has".to_owned(), loc: self.loc }
    }
}
