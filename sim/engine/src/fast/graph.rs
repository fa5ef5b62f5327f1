//! The program as the fast engine has met it: a step for each instruction in each timing state.
//!
//! Steps are built in *runs*, which follow the code through jumps that are not taken. The interpreter counts only
//! where it enters and leaves a run, and `collect_counts` turns that into counts for each step. The runs of one
//! function are a *unit*, which is what the JIT translates.

use std::ops::Range;
use std::sync::Arc;

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use rustc_hash::{FxHashMap, FxHashSet};
use zsim_asm::Executable;
use zsim_isa::{MemoryAccess, Region};

use super::lower::Lowering;
use super::step::{PartProfile, RegionsUsed, StepHeader, StepId, StepKind, TimedStep};
use super::timing::{StateId, TimingState, TimingStates};
use super::uop::{Code, LONGEST_LEAD, Uop, set_keys};
use crate::decode::{Decoded, Part, is_code};
use crate::memory::{CacheShapes, Memory, Space, code_bytes, is_cached, wait_states};
use crate::transfer::Functions;
use crate::{LoopBody, Stall, Stats, TransferKind};

/// Beyond this the graph is dropped and grown again, which bounds its memory.
pub(crate) const MAX_STEPS: usize = 1 << 18;
pub(crate) const MAX_RUN_STEPS: usize = 64;
/// A longer function is translated in parts.
const MAX_UNIT_PARCELS: u32 = 1 << 16;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct UnitId(u32);
entity_impl!(UnitId);

/// The steps of one function, which are translated together.
pub(crate) struct Unit {
    pub(crate) parcels: Range<u32>,
    /// The whole function, of which a unit may be only a part.
    pub(crate) function: Range<u32>,
    runs: Vec<Range<StepId>>,
}

fn steps_in(run: &Range<StepId>) -> impl ExactSizeIterator<Item = StepId> + use<> {
    (run.start.index()..run.end.index()).map(StepId::new)
}

impl Unit {
    pub(crate) fn steps(&self) -> impl Iterator<Item = StepId> {
        self.runs.iter().flat_map(steps_in)
    }

    pub(crate) fn step_count(&self) -> usize {
        self.runs.iter().map(|run| steps_in(run).len()).sum()
    }
}

pub(crate) struct Graph {
    pub(crate) executable: Arc<Executable>,
    pub(crate) spaces: Vec<Space>,
    pub(crate) caches: CacheShapes,
    pub(crate) states: TimingStates,
    pub(crate) steps: PrimaryMap<StepId, TimedStep>,
    pub(crate) headers: PrimaryMap<StepId, StepHeader>,
    pub(crate) parts: Vec<PartProfile>,
    pub(crate) uops: Vec<Uop>,
    /// The newest step at each parcel, from which `StepHeader::alternative` leads to the others.
    pub(crate) newest: Vec<StepId>,
    /// About how often each indirect jump has gone to each parcel.
    pub(crate) cases: FxHashMap<(StepId, u32), u64>,
    pub(crate) units: PrimaryMap<UnitId, Unit>,
    units_by_start: FxHashMap<u32, UnitId>,
    pub(crate) lowering: Lowering,
    /// The most cycles that one step can take.
    pub(crate) worst_cycles: u32,
    /// If so, no access is sure to pay the wait states of a region.
    pub(crate) has_devices: bool,
    /// The fewest cycles that a step can take if it jumps.
    pub(crate) least_transfer_cycles: u32,
}

impl Graph {
    pub(crate) fn new(executable: &Arc<Executable>, memory: &Memory) -> Graph {
        let machine = &executable.machine;
        let transfers = machine.forms.iter().filter(|form| form.effects.transfer.is_some());
        // Room costs nothing until it is used, and growing would leave old copies in the allocator.
        let room = (2 * executable.code.len()).min(MAX_STEPS);
        let mut graph = Graph {
            executable: Arc::clone(executable),
            spaces: memory.spaces.clone(),
            caches: memory.caches,
            states: TimingStates::new(machine),
            steps: PrimaryMap::with_capacity(room),
            headers: PrimaryMap::with_capacity(room),
            parts: Vec::with_capacity(room),
            uops: Vec::with_capacity(2 * room),
            newest: vec![StepId::NONE; executable.code.len() + 1],
            cases: FxHashMap::default(),
            units: PrimaryMap::new(),
            units_by_start: FxHashMap::default(),
            lowering: Lowering::new(machine),
            worst_cycles: 1,
            has_devices: false,
            least_transfer_cycles: 1 + transfers.map(|form| form.taken).min().unwrap_or(0),
        };
        graph.add_placeholder();
        graph
    }

    fn add_placeholder(&mut self) {
        self.steps.push(TimedStep::default());
        self.headers.push(StepHeader::default());
    }

    /// Forgets every step and state, and keeps their memory for the next ones.
    pub(crate) fn clear(&mut self) {
        for step in self.steps.values() {
            self.newest[step.pc as usize] = StepId::NONE;
        }
        self.steps.clear();
        self.headers.clear();
        self.add_placeholder();
        self.parts.clear();
        self.uops.clear();
        self.cases.clear();
        self.units.clear();
        self.units_by_start.clear();
        self.states = TimingStates::new(&self.executable.machine);
    }

    /// The steps at a parcel, one for each state in which it has been reached.
    pub(crate) fn steps_at(&self, pc: u32) -> impl Iterator<Item = StepId> {
        let present = |step: StepId| (step != StepId::NONE).then_some(step);
        let newest = self.newest.get(pc as usize).copied().and_then(present);
        std::iter::successors(newest, move |&step| present(self.headers[step].alternative))
    }

    #[inline]
    pub(crate) fn find(&self, pc: u32, state: StateId) -> Option<StepId> {
        self.steps_at(pc).find(|&step| self.headers[step].state == state)
    }

    /// Builds the run that starts at a parcel and state that have no step yet.
    pub(crate) fn build_run(
        &mut self,
        mut pc: u32,
        mut state: StateId,
        functions: &Functions,
        breakpoints: &FxHashSet<u32>,
    ) -> StepId {
        let (first, unit) = (self.steps.next_key(), self.unit_for(pc, functions));
        let end = self.units[unit].parcels.end;
        let mut cycles_before = 0;
        loop {
            let id = self.add_step(pc, state, unit, cycles_before);
            if breakpoints.contains(&pc) {
                self.mark_breakpoint(id, true);
            }
            let step = &self.steps[id];
            if !step.falls_through() || step.kind == StepKind::Plain && !step.is_conditional {
                break;
            }
            (pc, state) = (step.next_pc, step.timing.state_after);
            cycles_before += step.timing.cycles();

            let known = self.find(pc, state);
            if known.is_some() || pc >= end || self.steps.len() - first.index() == MAX_RUN_STEPS {
                let value = known.unwrap_or(StepId::NONE).as_u32();
                self.uops.push(Uop { code: Code::Continue, value, step: id, ..Uop::default() });
                break;
            }
        }
        let uops = &mut self.uops[self.headers[first].uop as usize..];
        set_keys(uops, uops.len());
        self.units[unit].runs.push(first..self.steps.next_key());
        first
    }

    /// Builds about `most_runs` of the runs that the steps from `start` on could lead to within their unit.
    pub(crate) fn explore(
        &mut self,
        start: StepId,
        most_runs: usize,
        functions: &Functions,
        breakpoints: &FxHashSet<u32>,
    ) {
        let unit = self.steps[start].unit;
        let mut built = 0;
        // The steps that this adds are explored in their turn.
        for id in (start.index()..).map(StepId::new) {
            if !self.steps.is_valid(id) || built >= most_runs || self.steps.len() + 2 * MAX_RUN_STEPS >= MAX_STEPS {
                break;
            }
            if self.steps[id].unit != unit {
                continue;
            }
            for (pc, state) in self.likely_successors(id).into_iter().flatten() {
                if self.units[unit].parcels.contains(&pc) && self.find(pc, state).is_none() {
                    self.build_run(pc, state, functions, breakpoints);
                    built += 1;
                }
            }
        }
    }

    /// The next instruction, and the target of a jump or the place to which a call returns.
    fn likely_successors(&self, id: StepId) -> [Option<(u32, StateId)>; 2] {
        let (step, bank) = (&self.steps[id], self.states.get(self.headers[id].state).bank);
        let onward = (step.falls_through() && step.next_pc != 0).then_some((step.next_pc, step.timing.state_after));
        let elsewhere = match step.kind {
            StepKind::Transfer(TransferKind::Jump, Some(target)) | StepKind::LoopEnd(target) => {
                Some((target, step.timing.state_taken))
            }
            StepKind::Transfer(TransferKind::Call, _) => Some((step.next_pc, StateId::idle_in(bank))),
            _ => None,
        };
        [onward, elsewhere]
    }

    fn unit_for(&mut self, pc: u32, functions: &Functions) -> UnitId {
        let function = functions.around(pc);
        let start = pc - (pc - function.start) % MAX_UNIT_PARCELS;
        *self.units_by_start.entry(start).or_insert_with(|| {
            let parcels = start..function.end.min(start + MAX_UNIT_PARCELS);
            self.units.push(Unit { parcels, function, runs: Vec::new() })
        })
    }

    /// Adds a step with its micro-operations. `before` is the cycles of the earlier steps of its run.
    fn add_step(&mut self, pc: u32, state: StateId, unit: UnitId, before: u32) -> StepId {
        let (id, uop) = (self.steps.next_key(), self.uops.len() as u32);
        let mut step = TimedStep { pc, unit, first_part: self.parts.len() as u32, ..TimedStep::default() };
        let loops = &self.states.get(state).loops;
        if let Some(body) = loops.last().filter(|body| body.end == pc) {
            self.lowering.lower_loop_end(&self.executable.machine, loops.len() as u32 - 1, id, &mut self.uops);
            (step.kind, step.next_pc, step.is_conditional) = (StepKind::LoopEnd(body.start), pc, true);
            step.timing = self.states.time_loop_end(state);
        } else if let Some(decoded) = Decoded::at(&self.executable, pc) {
            self.describe(&mut step, &decoded, state);
            let loops = &self.states.get(state).loops;
            self.lowering.lower(&self.executable, &decoded, step.kind, loops, id, &mut self.uops);
        } else {
            self.uops.push(Uop { code: Code::Plain, step: id, ..Uop::default() });
        }
        step.first_code = self.uops[uop as usize].code;

        let cycles = step.timing.cycles();
        self.worst_cycles = self.worst_cycles.max(cycles + step.timing.taken + step.worst_delay);
        self.headers.push(StepHeader {
            uop,
            state,
            state_taken: step.timing.state_taken,
            alternative: std::mem::replace(&mut self.newest[pc as usize], id),
            before,
            after: before + cycles,
            after_taken: before + cycles + step.timing.taken,
            ..StepHeader::default()
        });
        self.steps.push(step)
    }

    /// Fills in what a step does and costs, and adds the profiles of its parts.
    fn describe(&mut self, step: &mut TimedStep, decoded: &Decoded, state: StateId) {
        let machine = &self.executable.machine;
        step.next_pc = decoded.next;
        step.kind = self.kind_of(decoded, self.states.get(state));
        let deciding = decoded.transfer().unwrap_or(&decoded.parts[0]);
        step.is_conditional =
            deciding.instruction.guard.is_some() || deciding.jump.is_some_and(|jump| jump.condition.is_some());
        let new_loop = self.loop_opened_by(deciding).filter(|_| step.kind != StepKind::Plain);
        step.timing = self.states.time(machine, decoded, new_loop, state);

        let (_, bytes) = code_bytes(step.pc, step.next_pc);
        step.worst_delay = self.caches.code.map_or(0, |cache| cache.worst_cost(bytes));
        for part in &decoded.parts {
            let mut profile = PartProfile { guarded: part.instruction.guard.is_some(), ..PartProfile::default() };
            if let Some(access) = &part.form(machine).effects.access
                && let Some(space) = self.space_of(access)
            {
                let certain =
                    space.uniform_wait_states(access.is_store).filter(|_| !profile.guarded && !self.has_devices);
                profile.wait_states = certain.unwrap_or(0);
                profile.regions = RegionsUsed::Guess(space.regions[space.main].origin);
                step.timing.cost[Stall::Memory] += profile.wait_states as u16;
                step.worst_delay += space.regions.iter().map(|it| self.worst_wait(access, it)).max().unwrap_or(0);
            }
            self.parts.push(profile);
        }
    }

    fn space_of(&self, access: &MemoryAccess) -> Option<&Space> {
        self.spaces.iter().find(|space| space.number == access.access.space)
    }

    fn worst_wait(&self, access: &MemoryAccess, region: &Region) -> u32 {
        match self.caches.data {
            Some(cache) if is_cached(region, access.is_store) => cache.worst_cost(access.access.bytes),
            _ => wait_states(region, access.is_store),
        }
    }

    fn loop_opened_by(&self, part: &Part) -> Option<LoopBody> {
        let form = part.form(&self.executable.machine);
        let end = form.effects.loop_count.and_then(|_| part.instruction.direct_target(form))?;
        Some(LoopBody { start: part.next, end })
    }

    fn kind_of(&self, decoded: &Decoded, state: &TimingState) -> StepKind {
        let machine = &self.executable.machine;
        let needs_plain_path = |part: &Part| {
            let effects = &part.form(machine).effects;
            let lacks_space = effects.access.is_some_and(|access| self.space_of(&access).is_none());
            lacks_space || !part.is_legal_in(state.bank) || effects.issues_alone()
        };
        if decoded.parts.iter().any(needs_plain_path) || self.may_break_loop_rules(decoded, &state.loops) {
            return StepKind::Plain;
        }
        let Some(part) = decoded.transfer() else { return StepKind::Straight };
        let form = part.form(machine);
        match (form.effects.transfer_kind(), part.instruction.direct_target(form)) {
            (Some(kind), target) if target.is_none_or(|it| is_code(&self.executable, it)) => {
                StepKind::Transfer(kind, target)
            }
            _ => StepKind::Plain,
        }
    }

    /// The quicker tiers check no rule of loops but that an indirect jump stays in its body.
    fn may_break_loop_rules(&self, decoded: &Decoded, loops: &[LoopBody]) -> bool {
        let (machine, innermost) = (&self.executable.machine, loops.last().copied());
        if innermost.is_some_and(|body| body.check_extent(decoded.next).is_err()) {
            return true;
        }
        let Some(part) = decoded.transfer() else { return false };
        if let Some(body) = self.loop_opened_by(part) {
            return body.check_shape(innermost).is_err() || loops.len() as u32 == machine.loop_depth;
        }
        let form = part.form(machine);
        innermost.zip(form.effects.transfer_kind()).is_some_and(|(body, kind)| {
            body.check_transfer(kind, part.instruction.direct_target(form).unwrap_or(body.start)).is_err()
        })
    }

    pub(crate) fn set_breakpoint(&mut self, id: StepId, enabled: bool) {
        self.mark_breakpoint(id, enabled);
        // The micro-operations just before it may share its dispatch.
        let changed = self.headers[id].uop as usize;
        let first = changed.saturating_sub(LONGEST_LEAD);
        set_keys(&mut self.uops[first..], changed - first + 1);
    }

    fn mark_breakpoint(&mut self, id: StepId, enabled: bool) {
        let step = &mut self.steps[id];
        if let StepKind::LoopEnd(_) = step.kind {
            return;
        }
        step.breakpoint = enabled;
        self.uops[self.headers[id].uop as usize].code = if enabled { Code::Plain } else { step.first_code };
    }

    /// Every step's parcel and share of the run, as of the last time that counts were collected.
    pub(crate) fn shares(&self) -> impl Iterator<Item = (u32, Stats)> {
        self.steps.values().map(|step| (step.pc, step.share()))
    }

    /// Adds what the interpreter has counted in a unit to its steps' counts. A step runs as often as its run was
    /// entered at or before it, less the jumps that left the run before it.
    pub(crate) fn collect_counts(&mut self, unit: UnitId) {
        for run in &self.units[unit].runs {
            let mut arriving = 0u64;
            for id in steps_in(run) {
                let (header, counts) = (&mut self.headers[id], &mut self.steps[id].counts);
                let taken = std::mem::take(&mut header.taken);
                arriving = arriving.wrapping_add_signed(std::mem::take(&mut header.entered));
                counts.executed += arriving;
                counts.taken += taken;
                arriving -= taken;
            }
        }
    }
}
