//! Finds a near register for a value, and makes room if it must.

use zsim_mir::Reg;

use super::Walk;
use crate::Failure;
use crate::allocate::near::{self, Mask, bit};
use crate::allocate::plan::Region;
use crate::regset::ones;

/// How far ahead, in positions, a choice looks at the plan.
const LOOKAHEAD: u32 = 128;
/// The distance that stands for a use in a later block.
const LATER: f32 = 1e6;

impl Walk<'_> {
    fn out_of_registers(&self) -> Failure {
        Failure { message: "one instruction needs more registers than the machine has".to_owned(), loc: self.loc }
    }

    pub(super) fn file_mask(&self, value: Reg) -> Mask {
        self.facts.registers.of_file(self.function.file(value))
    }

    /// The registers that hold nothing, or only what another register holds as well.
    fn spare(&self, among: Mask) -> Mask {
        let is_second_copy = |&near: &usize| {
            self.holders[near].is_some_and(|value| {
                let others = self.places[value.index()] & !bit(near);
                others != 0 && self.planned(value) != Some(near)
            })
        };
        ones(among & self.occupied).filter(is_second_copy).fold(among & !self.occupied, |spare, near| spare | bit(near))
    }

    /// Empties and returns one of the `allowed` registers that no operand has taken.
    pub(super) fn choose(&mut self, value: Reg, allowed: Mask) -> Result<usize, Failure> {
        let allowed = allowed & !self.locked;
        let spare = self.spare(allowed);
        if let Some(planned) = self.planned(value).filter(|&near| allowed & bit(near) != 0) {
            if spare & bit(planned) != 0 {
                self.release(planned);
                return Ok(planned);
            }
            // Its holder is out of place, and will have to move sooner or later.
            let holder = self.holders[planned].filter(|&holder| self.uses.of(holder).last >= self.uses.of(value).last);
            let own_place = holder.and_then(|holder| self.planned(holder));
            if let (Some(holder), Some(own_place)) = (holder, own_place)
                && (self.occupied | self.locked | self.sources) & bit(own_place) == 0
                && self
                    .uses
                    .of(value)
                    .next()
                    .is_none_or(|_| self.uses.of(value).demand.is_some() || self.outlives_block(value))
            {
                self.fetch(holder, own_place);
                self.release(planned);
                return Ok(planned);
            }
        }
        let is_worth_a_save = self.function.blocks[self.block].frequency >= 0.9;
        let unpaid = self.facts.registers.preserved & !self.paid;
        let has_victim = allowed & self.occupied != 0;
        let free = if is_worth_a_save || !has_victim { spare } else { spare & !unpaid };
        let near = match self.best_free(value, free) {
            Some(near) => near,
            None => self.victim(allowed & self.occupied).ok_or_else(|| self.out_of_registers())?,
        };
        self.evict(near, allowed);
        Ok(near)
    }

    /// As `choose`, for a copy of `source`. What comes from the stack goes where a load can put it, if it can.
    pub(super) fn choose_for_copy(&mut self, value: Reg, source: Reg, allowed: Mask) -> Result<usize, Failure> {
        let is_loaded = self.places[source.index()] == 0
            && self.constant(source).is_none()
            && !self.plan.can_stay_far(self.home(source));
        let loadable = self.spare(allowed & self.facts.registers.memory & !self.locked);
        let must_follow_plan = self.planned(value).is_some()
            && (value != source || self.region != Region::OUTSIDE_LOOPS)
            && self.outlives_block(value);
        self.choose(value, if is_loaded && loadable != 0 && !must_follow_plan { loadable } else { allowed })
    }

    fn outlives_block(&self, value: Reg) -> bool {
        self.uses.of(value).last >= self.uses.block_end
    }

    /// The most fitting of some free registers.
    pub(super) fn best_free(&self, value: Reg, free: Mask) -> Option<usize> {
        let (registers, future) = (self.facts.registers, self.uses.of(value));
        let end = (future.last + 1).clamp(self.position + 2, self.position + LOOKAHEAD);
        let planned_soon = self.plan.occupied(self.position + 1, end);
        let narrowings = [
            !(registers.preserved & !self.paid),
            !planned_soon | self.planned(value).map_or(0, bit),
            future.demand.map_or(0, |near| bit(near.into())),
            if future.is_stored { registers.memory } else { 0 },
            !self.occupied,
            // Memory registers are scarcer than the rest.
            if self.facts.context.optimises() { !registers.memory } else { 0 },
        ];
        ones(narrowings.into_iter().fold(free, |set, better| if set & better != 0 { set & better } else { set })).next()
    }

    /// The register whose value is missed least: needed last, and cheapest to put away.
    fn victim(&self, candidates: Mask) -> Option<usize> {
        let merit = |near: usize| self.holders[near].map_or(f32::INFINITY, |value| self.ease_of_eviction(value, near));
        ones(candidates)
            .map(|near| (merit(near), near))
            .max_by(|first, second| first.0.total_cmp(&second.0))
            .map(|it| it.1)
    }

    fn ease_of_eviction(&self, value: Reg, near: usize) -> f32 {
        let future = self.uses.of(value);
        if future.is_dead() || self.places[value.index()] != bit(near) {
            return f32::MAX;
        }
        let distance = match future.next() {
            Some(next) => (next - self.position) as f32,
            None if self.planned(value).is_none() => 4.0 * LATER,
            None => LATER / (1.0 + self.plan.density(self.home(value), self.region).min(100.0)),
        };
        let is_clean = self.constant(value).is_some() || self.is_saved[value.index()];
        distance * if is_clean { 2.0 } else { 1.0 }
    }

    /// Empties a register. A value that is still needed moves to a free register outside `avoid`, or goes home.
    pub(super) fn evict(&mut self, near: usize, avoid: Mask) {
        if let Some(value) = self.holders[near].filter(|value| self.places[value.index()] == bit(near)) {
            let free =
                self.file_mask(value) & self.paid_or_scratch() & !(self.occupied | self.locked | self.sources | avoid);
            match self.best_free(value, free).filter(|_| self.constant(value).is_none()) {
                Some(refuge) => self.fetch(value, refuge),
                None => self.save(value).into_iter().for_each(|step| self.emit(step)),
            }
        }
        self.release(near);
    }

    pub(super) fn paid_or_scratch(&self) -> Mask {
        self.paid | !self.facts.registers.preserved
    }

    /// The low register of the pair that is cheapest to fill with `values` and then overwrite with `results`.
    pub(super) fn choose_pair(&self, sources: [Option<Reg>; 2], results: [Option<Reg>; 2]) -> Result<usize, Failure> {
        let file = sources[0].or(results[0]).map_or(0, |value| self.file_mask(value));
        let half_cost = |near: usize, half: usize| {
            let (source, holder) = (sources[half], self.holders[near]);
            let is_planned = results[half].or(source).and_then(|value| self.planned(value)) == Some(near);
            let moves =
                if holder == source { 0 } else { 2 * u32::from(source.is_some()) + 4 * u32::from(holder.is_some()) };
            moves + u32::from(!is_planned)
        };
        let best = near::pairs(file & !self.locked).min_by_key(|&low| half_cost(low, 0) + half_cost(low + 1, 1));
        best.ok_or_else(|| self.out_of_registers())
    }
}
