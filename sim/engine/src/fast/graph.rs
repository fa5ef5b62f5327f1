//! The program as the fast engine has met it: a step for each instruction in each timing state.
//!
//! A step has a constant cost, so counting its executions gives all its stalls. Steps are built in runs, which
//! follow the code through jumps that are not taken. The interpreter counts only where it enters and leaves a run,
//! and `settle` turns that into counts for each step.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use zsim_asm::Executable;
use zsim_isa::MemoryAccess;

use super::interpret::Hop;
use super::lower::Lowering;
use super::timing::{StateId, StepTiming, TimingStates};
use super::uop::{Code, LONGEST_LEAD, Uop, set_keys};
use crate::decode::{Decoded, is_code};
use crate::memory::{Memory, Space};
use crate::transfer::Functions;
use crate::{Stall, Stats, TransferKind};

pub(crate) type StepId = u32;
/// Step 0 is a placeholder, so that zeroed tables hold no step.
pub(crate) const NO_STEP: StepId = 0;
/// Beyond this the graph is dropped and grown again, which bounds its memory.
pub(crate) const MAX_STEPS: usize = 1 << 18;
pub(crate) const MAX_RUN_STEPS: usize = 64;
/// A guard is steady once it has gone one way this often, and the other at no better than these odds.
const STEADY_COUNT: u16 = 16;
const STEADY_ODDS: u16 = 2000;
/// A longer function is translated in parts.
const MAX_UNIT_PARCELS: u32 = 1 << 16;

/// Where control can go from a step, besides to the next instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Flow {
    Straight,
    /// To this parcel, or to one in a register.
    Transfer(TransferKind, Option<u32>),
    /// Only the plain path can run it: a host call, `halt`, or an instruction that is sure to fault.
    #[default]
    Plain,
}

/// Where an access has gone. A region is known by its origin.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Reach {
    /// It has not run yet, and this is its likeliest region.
    Guess(u32),
    One(u32),
    /// To several regions. An instruction that is no access has this too.
    #[default]
    Any,
}

impl Reach {
    pub(crate) fn origin(self) -> Option<u32> {
        match self {
            Reach::Guess(origin) | Reach::One(origin) => Some(origin),
            Reach::Any => None,
        }
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Counts {
    pub(crate) executed: u64,
    pub(crate) taken: u64,
    /// The wait states beyond those in the step's cost.
    pub(crate) wait_states: u64,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Step {
    pub(crate) pc: u32,
    pub(crate) next_pc: u32,
    pub(crate) unit: u32,
    pub(crate) flow: Flow,
    pub(crate) guarded: bool,
    pub(crate) breakpoint: bool,
    pub(crate) reach: Reach,
    /// Whether translated code has trapped at this access. With no fault, its address has wrapped round.
    pub(crate) has_trapped: bool,
    /// What a breakpoint replaces.
    first_code: Code,
    pub(crate) timing: StepTiming,
    pub(crate) counts: Counts,
    /// What an access last added to its index register in the interpreter, and how often that has changed.
    pub(crate) stride: u32,
    pub(crate) stride_changes: u8,
    /// How often the interpreter has found its guard false, and true. Only a plan's copy has them.
    pub(crate) guard_counts: [u16; 2],
}

impl Step {
    /// Whether the next instruction can follow it directly.
    pub(crate) fn falls_through(&self) -> bool {
        self.guarded || !matches!(self.flow, Flow::Transfer(..))
    }

    /// What an unguarded access has added to its index register every time.
    pub(crate) fn steady_stride(&self) -> Option<u32> {
        (self.stride_changes == 1 && !self.guarded).then_some(self.stride)
    }

    /// Whether its guard holds, if it has nearly always gone one way.
    pub(crate) fn steady_guard(&self) -> Option<bool> {
        let [failed, held] = self.guard_counts;
        (failed.min(held) <= failed.max(held) / STEADY_ODDS && failed.max(held) >= STEADY_COUNT)
            .then_some(held > failed)
    }

    /// Notes an access to a region, and gives the wait states beyond those in the step's cost.
    #[inline]
    pub(crate) fn note_access(&mut self, origin: u32, wait_states: u32) -> u32 {
        let is_only = matches!(self.reach, Reach::Guess(_)) || self.reach == Reach::One(origin);
        self.reach = if is_only { Reach::One(origin) } else { Reach::Any };
        let beyond = wait_states - self.timing.cost.get(Stall::Memory);
        self.counts.wait_states += u64::from(beyond);
        beyond
    }

    fn share(&self) -> Stats {
        let mut share = Stats::of_instruction(self.timing.cost) * self.counts.executed;
        share[Stall::Branch] += self.counts.taken * u64::from(self.timing.taken);
        share[Stall::Memory] += self.counts.wait_states;
        share
    }
}

/// The steps of one function, which are translated together.
pub(crate) struct Unit {
    pub(crate) parcels: Range<u32>,
    /// The whole function, of which a unit may be only a part.
    pub(crate) function: Range<u32>,
    pub(crate) runs: Vec<Range<StepId>>,
}

impl Unit {
    pub(crate) fn steps(&self) -> usize {
        self.runs.iter().map(Range::len).sum()
    }
}

pub(crate) struct Graph {
    pub(crate) executable: Arc<Executable>,
    pub(crate) spaces: Vec<Space>,
    pub(crate) states: TimingStates,
    pub(crate) steps: Vec<Step>,
    /// The part of each step that the interpreter uses.
    pub(crate) hops: Vec<Hop>,
    pub(crate) uops: Vec<Uop>,
    /// The newest step at each parcel, from which `Hop::alternative` leads to the others.
    pub(crate) first: Vec<StepId>,
    /// About how often each indirect jump has gone to each parcel.
    pub(crate) cases: FxHashMap<(StepId, u32), u64>,
    pub(crate) units: Vec<Unit>,
    unit_numbers: FxHashMap<u32, u32>,
    pub(crate) lowering: Lowering,
    /// The most cycles that one step can take.
    pub(crate) worst_cycles: u32,
    /// The fewest cycles that a step can take if it jumps.
    pub(crate) least_transfer_cycles: u32,
}

impl Graph {
    pub(crate) fn new(executable: &Arc<Executable>, memory: &Memory) -> Graph {
        // Room costs nothing until it is used, and growing would leave old copies in the allocator.
        let room = (2 * executable.code.len()).min(MAX_STEPS);
        let (mut steps, mut hops) = (Vec::with_capacity(room), Vec::with_capacity(room));
        steps.push(Step::default());
        hops.push(Hop::default());
        let transfers = executable.machine.forms.iter().filter(|form| form.effects.transfer.is_some());
        Graph {
            executable: Arc::clone(executable),
            spaces: memory.spaces.clone(),
            states: TimingStates::new(&executable.machine),
            steps,
            hops,
            uops: Vec::with_capacity(2 * room),
            first: vec![NO_STEP; executable.code.len() + 1],
            cases: FxHashMap::default(),
            units: Vec::new(),
            unit_numbers: FxHashMap::default(),
            lowering: Lowering::new(&executable.machine),
            worst_cycles: 1,
            least_transfer_cycles: 1 + transfers.map(|form| form.taken).min().unwrap_or(0),
        }
    }

    /// Forgets every step and state, and keeps their memory for the next ones.
    pub(crate) fn clear(&mut self) {
        self.steps.drain(1..).for_each(|step| self.first[step.pc as usize] = NO_STEP);
        self.hops.truncate(1);
        self.uops.clear();
        self.cases.clear();
        self.units.clear();
        self.unit_numbers.clear();
        self.states = TimingStates::new(&self.executable.machine);
    }

    /// The steps at a parcel, one for each state in which it has been reached.
    pub(crate) fn steps_at(&self, pc: u32) -> impl Iterator<Item = StepId> {
        let present = |step: StepId| Some(step).filter(|&step| step != NO_STEP);
        let first = self.first.get(pc as usize).copied().and_then(present);
        std::iter::successors(first, move |&step| present(self.hops[step as usize].alternative))
    }

    #[inline]
    pub(crate) fn find(&self, pc: u32, state: StateId) -> Option<StepId> {
        self.steps_at(pc).find(|&step| self.hops[step as usize].state == state)
    }

    /// Builds the run that starts at a parcel and state that have no step yet.
    pub(crate) fn build_run(
        &mut self,
        mut pc: u32,
        mut state: StateId,
        functions: &Functions,
        breakpoints: &FxHashSet<u32>,
    ) -> StepId {
        let (first, unit) = (self.steps.len() as StepId, self.unit_for(pc, functions));
        let (end, mut before) = (self.units[unit as usize].parcels.end, 0);
        loop {
            let id = self.add_step(pc, state, unit, before);
            if breakpoints.contains(&pc) {
                self.mark_breakpoint(id, true);
            }
            let step = &self.steps[id as usize];
            if !step.falls_through() || step.flow == Flow::Plain && !step.guarded {
                break;
            }
            (pc, state, before) = (step.next_pc, step.timing.state_after, before + step.timing.cost.cycles());
            let known = self.find(pc, state);
            if known.is_some() || pc >= end || (id - first + 1) as usize == MAX_RUN_STEPS {
                self.uops.push(Uop {
                    code: Code::Continue,
                    value: known.unwrap_or(NO_STEP),
                    step: id,
                    ..Uop::default()
                });
                break;
            }
        }
        let uops = &mut self.uops[self.hops[first as usize].uop as usize..];
        set_keys(uops, uops.len());
        self.units[unit as usize].runs.push(first..self.steps.len() as StepId);
        first
    }

    /// Builds up to `budget` runs that the steps from `start` on could lead to within their unit.
    pub(crate) fn explore(
        &mut self,
        start: StepId,
        budget: usize,
        functions: &Functions,
        breakpoints: &FxHashSet<u32>,
    ) {
        let (unit, mut left, mut next) = (self.steps[start as usize].unit, budget, start as usize);
        while next < self.steps.len() && left > 0 && self.steps.len() + 2 * MAX_RUN_STEPS < MAX_STEPS {
            let (step, bank) = (self.steps[next], self.states.get(self.hops[next].state).bank);
            next += 1;
            let onward = (step.falls_through() && step.next_pc != 0).then_some((step.next_pc, step.timing.state_after));
            let elsewhere = match step.flow {
                Flow::Transfer(TransferKind::Jump, Some(target)) => Some((target, step.timing.state_taken)),
                Flow::Transfer(TransferKind::Call, _) => Some((step.next_pc, StateId::idle_in(bank))),
                _ => None,
            };
            for (pc, state) in onward.into_iter().chain(elsewhere).filter(|_| step.unit == unit) {
                if self.units[unit as usize].parcels.contains(&pc) && self.find(pc, state).is_none() {
                    self.build_run(pc, state, functions, breakpoints);
                    left = left.saturating_sub(1);
                }
            }
        }
    }

    fn unit_for(&mut self, pc: u32, functions: &Functions) -> u32 {
        let function = functions.around(pc);
        let start = pc - (pc - function.start) % MAX_UNIT_PARCELS;
        *self.unit_numbers.entry(start).or_insert_with(|| {
            let parcels = start..function.end.min(start + MAX_UNIT_PARCELS);
            self.units.push(Unit { parcels, function, runs: Vec::new() });
            self.units.len() as u32 - 1
        })
    }

    fn add_step(&mut self, pc: u32, state: StateId, unit: u32, before: u32) -> StepId {
        let (id, uop) = (self.steps.len() as StepId, self.uops.len() as u32);
        let (machine, mut step) = (&self.executable.machine, Step { pc, unit, ..Step::default() });
        let mut worst_wait = 0;
        match Decoded::at(&self.executable, pc) {
            None => self.uops.push(Uop { step: id, ..Uop::default() }),
            Some(decoded) => {
                step.next_pc = decoded.next;
                step.guarded = decoded.instruction.guard.is_some();
                step.timing = self.states.time(machine, &decoded.instruction, state);
                step.flow = self.flow(&decoded, self.states.get(state).bank);
                if let Some(MemoryAccess { access, .. }) = decoded.form(machine).effects.access
                    && let Some(space) = self.spaces.iter().find(|space| space.number == access.space)
                {
                    let certain = space.uniform_wait_states().filter(|_| !step.guarded);
                    step.timing.cost.set(Stall::Memory, certain.unwrap_or(0));
                    step.reach = Reach::Guess(space.regions[space.main].origin);
                    worst_wait = space.regions.iter().map(|region| region.wait_states).max().unwrap_or(0);
                }
                self.lowering.lower(machine, &decoded, &step, id, &mut self.uops);
            }
        }
        step.first_code = self.uops[uop as usize].code;
        let cycles = step.timing.cost.cycles();
        self.worst_cycles = self.worst_cycles.max(cycles + step.timing.taken + worst_wait);
        let alternative = std::mem::replace(&mut self.first[pc as usize], id);
        let (state_taken, after) = (step.timing.state_taken, before + cycles);
        let after_taken = after + step.timing.taken;
        self.hops.push(Hop { uop, state, alternative, state_taken, before, after, after_taken, ..Hop::default() });
        self.steps.push(step);
        id
    }

    fn flow(&self, decoded: &Decoded, bank: u32) -> Flow {
        let form = decoded.form(&self.executable.machine);
        let is_absent = |number: u8| self.spaces.iter().all(|space| space.number != number);
        let lacks_space = form.effects.access.is_some_and(|it| is_absent(it.access.space));
        if lacks_space || !decoded.is_legal_in(bank) || form.effects.drains() {
            return Flow::Plain;
        }
        match (form.effects.transfer_kind(), decoded.instruction.direct_target(form)) {
            (Some(_), Some(target)) if !is_code(&self.executable, target) => Flow::Plain,
            (Some(kind), target) => Flow::Transfer(kind, target),
            (None, _) => Flow::Straight,
        }
    }

    pub(crate) fn set_breakpoint(&mut self, id: StepId, enabled: bool) {
        self.mark_breakpoint(id, enabled);
        let changed = self.hops[id as usize].uop as usize;
        let first = changed.saturating_sub(LONGEST_LEAD);
        set_keys(&mut self.uops[first..], changed - first + 1);
    }

    fn mark_breakpoint(&mut self, id: StepId, enabled: bool) {
        let step = &mut self.steps[id as usize];
        step.breakpoint = enabled;
        self.uops[self.hops[id as usize].uop as usize].code = if enabled { Code::Plain } else { step.first_code };
    }

    /// Every step's parcel and share of the run, as last settled.
    pub(crate) fn shares(&self) -> impl Iterator<Item = (u32, Stats)> {
        self.steps.iter().map(|step| (step.pc, step.share()))
    }

    /// Adds what the interpreter has counted in a unit to its steps' counts.
    pub(crate) fn settle(&mut self, unit: u32) {
        for run in &self.units[unit as usize].runs {
            let mut flowing = 0u64;
            for id in run.clone() {
                let (hop, counts) = (&mut self.hops[id as usize], &mut self.steps[id as usize].counts);
                let (entered, taken) = (std::mem::take(&mut hop.entered), std::mem::take(&mut hop.taken));
                flowing = flowing.wrapping_add_signed(entered);
                counts.executed += flowing;
                counts.taken += taken;
                flowing -= taken;
            }
        }
    }
}
