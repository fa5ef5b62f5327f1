//! The fast engine: it passes control among translated code, the interpreter and the plain path.
//!
//! All three work on the same slots and memory, and count executions of the same steps. The quicker two are given a
//! *budget* of cycles, which they check only now and then, and so may overrun by at most the *margin*. The last stretch
//! before a cycle limit is therefore left to the plain path, which stops exactly.
//!
//! An interrupt sets a *deadline*, which is too frequent for that. Once a run has had one, both tiers are *punctual*:
//! they check their budget closely enough never to overrun it.

mod graph;
mod interpret;
mod jit;
mod lower;
mod polling;
mod step;
mod timing;
mod uop;
mod windows;
mod witness;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustc_hash::{FxHashMap, FxHashSet};
use zsim_asm::Executable;
use zsim_devices::NEVER;
use zsim_isa::{Form, Register, Scoreboard};

use crate::cpu::Cpu;
use crate::decode::Code;
use crate::memory::Memory;
use crate::relay::Relay;
use crate::simulator::{Pending, RECENT_INSTRUCTIONS, Stepped};
use crate::slot;
use crate::tally::PackedTally;
use crate::transfer::Functions;
use crate::{Issued, Stall, Stats, Stop};
use graph::{Graph, MAX_RUN_STEPS, MAX_STEPS};
use interpret::{Pause, SHORT_BUDGET};
use jit::{Jit, Resume};
use polling::{DeviceUse, Mirrors};
use step::{StepId, StepKind, TimedStep};
use timing::{StateId, TimingState};
use windows::Windows;
use witness::{Recorder, Unobserved, Witness};

/// The host stack that a run needs: what nested guest calls may take, and room for the engine and the translator.
pub(crate) const STACK_BYTES: usize = jit::NESTED_CALL_BYTES + (512 << 10);
/// The cycles that the interpreter runs before the engine looks round.
const INTERPRETER_BUDGET: u64 = 1000;
/// The interpreted cycles that take as long as leaving translated code and coming back.
const CHANGE_OF_TIER_CYCLES: u64 = 40;

/// When the fast engine translates code for the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Translation {
    /// Once it is hot, on a second thread.
    Background,
    /// As soon as it has run, and before going on. This is slow, and meant for testing the translator.
    Forced,
    /// Never.
    Off,
}

/// What bounds one advance, and who hears of it.
pub(crate) struct RunBounds<'a> {
    pub(crate) limit: u64,
    /// No instruction may begin at this cycle or later, and the quicker tiers go right up to it.
    pub(crate) deadline: u64,
    pub(crate) interrupt: &'a AtomicBool,
    pub(crate) breakpoints: &'a FxHashSet<u32>,
    pub(crate) functions: &'a Functions,
    pub(crate) observer: Option<&'a mut Relay>,
}

pub(crate) struct Fast {
    graph: Graph,
    jit: Jit,
    mirrors: Mirrors,
    /// The timing state before the next instruction.
    state: StateId,
    /// The shares of steps that are gone: by parcel in an observed run, and otherwise all at parcel 0.
    dropped: FxHashMap<u32, Stats>,
    /// The totals that a checkpoint gave, and the sum of all shares when it did.
    restored: (Stats, Stats),
    /// The totals, kept as the program runs. Only an observed run keeps them right.
    running_totals: Stats,
    was_observed: bool,
}

impl Fast {
    pub(crate) fn new(executable: &Arc<Executable>, memory: &Memory, translation: Translation) -> Fast {
        Fast {
            graph: Graph::new(executable, memory),
            jit: Jit::new(translation),
            mirrors: Mirrors::default(),
            state: StateId::idle_in(0),
            dropped: FxHashMap::default(),
            restored: Default::default(),
            running_totals: Stats::default(),
            was_observed: false,
        }
    }

    /// Readies the engine for a run.
    pub(crate) fn prepare(&mut self, cpu: &mut Cpu, observed: bool) {
        self.jit.prepare(&mut self.graph, cpu, observed);
        self.mirrors.forget_values();
        if observed && !self.was_observed {
            self.running_totals = self.totals(cpu);
        }
        self.was_observed = observed;
    }

    /// How far short of a limit the quicker tiers stop.
    pub(crate) fn margin(&self) -> u64 {
        self.interpreter_margin() + self.jit.margin()
    }

    fn interpreter_margin(&self) -> u64 {
        (MAX_RUN_STEPS + RECENT_INSTRUCTIONS) as u64 * u64::from(self.graph.worst_cycles)
    }

    /// Runs until the next instruction needs the plain path, the deadline has come, the limit is near or the run is
    /// interrupted.
    pub(crate) fn advance(&mut self, cpu: &mut Cpu, bounds: &mut RunBounds<'_>) {
        let stack_bounds = cpu.stack_bounds(bounds.observer.is_some());
        cpu.memory.slots_mut()[usize::from(slot::STACK_BOUNDS)] = stack_bounds;
        let deadline = bounds.deadline.min(self.mirrors.refresh(cpu));
        self.jit.adapt(&mut self.graph, cpu, deadline != NEVER);

        let mut must_interpret = false;
        while cpu.control.cycles < deadline && !bounds.interrupt.load(Ordering::Relaxed) {
            let step = self.locate(cpu, bounds.functions, bounds.breakpoints);
            if self.graph.steps[step].needs_plain_path() {
                break;
            }
            self.look_after_translation(cpu, bounds, step);
            let room = bounds.limit.saturating_sub(cpu.control.cycles).saturating_sub(self.interpreter_margin());
            let to_deadline = deadline - cpu.control.cycles;
            let is_worth_a_visit = room > self.jit.margin() && to_deadline > SHORT_BUDGET as u64;
            if self.graph.headers[step].translated && !must_interpret && is_worth_a_visit {
                must_interpret = self.visit(cpu, bounds, step, to_deadline.min(room - self.jit.margin()));
            } else if room > 0 && self.interpret(cpu, bounds, step, room, to_deadline) {
                must_interpret = false;
            } else {
                break;
            }
        }
        let TimingState { bank, loops, .. } = self.graph.states.get(self.state);
        (cpu.control.bank, cpu.control.loop_depth) = (*bank, loops.len() as u32);
        self.pass_loop_ends(cpu, bounds.functions, bounds.breakpoints);
    }

    /// Takes the steps that end loops, if those come next, since a program cannot be seen to stand at one.
    #[inline]
    fn pass_loop_ends(&mut self, cpu: &mut Cpu, functions: &Functions, breakpoints: &FxHashSet<u32>) {
        while cpu.is_at_loop_end() {
            let id = self.locate(cpu, functions, breakpoints);
            let goes_back = cpu.pass_loop_end(&self.graph.executable.machine);
            self.count(id, goes_back);
        }
    }

    /// Counts a step that the plain path has taken, and moves to the timing state after it.
    #[inline]
    fn count(&mut self, id: StepId, has_jumped: bool) {
        let TimedStep { counts, timing, .. } = &mut self.graph.steps[id];
        counts.executed += 1;
        counts.taken += u64::from(has_jumped);
        self.state = if has_jumped { timing.state_taken } else { timing.state_after };
    }

    #[inline]
    fn look_after_translation(&mut self, cpu: &mut Cpu, bounds: &RunBounds<'_>, step: StepId) {
        self.jit.poll(&mut self.graph, &mut cpu.memory);
        let TimedStep { unit, breakpoint, .. } = self.graph.steps[step];
        if !breakpoint
            && !self.graph.headers[step].translated
            && let Some(runs) = self.jit.wants_to_force(unit)
        {
            self.graph.explore(step, runs, bounds.functions, bounds.breakpoints);
            self.jit.force(&mut self.graph, &mut cpu.memory, step);
        }
    }

    /// Runs translated code from a step, and tells whether the interpreter must come next.
    fn visit(&mut self, cpu: &mut Cpu, bounds: &mut RunBounds<'_>, step: StepId, room: u64) -> bool {
        let observer = bounds.observer.as_deref_mut().map(|relay| (relay, &mut self.running_totals));
        let Resume { pc, state, interpret, cycles } =
            self.jit.visit(&mut self.graph, &mut cpu.memory, step, room, observer);
        (cpu.control.pc, self.state) = (pc, state);
        cpu.control.cycles += cycles;
        interpret
    }

    /// The step for the next instruction, which is built if it is new.
    #[inline]
    fn locate(&mut self, cpu: &mut Cpu, functions: &Functions, breakpoints: &FxHashSet<u32>) -> StepId {
        self.graph.find(cpu.control.pc, self.state).unwrap_or_else(|| {
            if self.graph.steps.len() + MAX_RUN_STEPS > MAX_STEPS {
                self.drop_graph(cpu);
            }
            self.graph.has_devices = !cpu.devices.is_empty();
            self.graph.build_run(cpu.control.pc, self.state, functions, breakpoints)
        })
    }

    /// Starts afresh with no steps, and keeps what the old ones counted.
    fn drop_graph(&mut self, cpu: &mut Cpu) {
        self.jit.drop_all(&mut self.graph, &mut cpu.memory);
        self.jit.collect_all_counts(&mut self.graph, &mut cpu.memory);
        for (pc, share) in self.graph.shares() {
            *self.dropped.entry(if self.was_observed { pc } else { 0 }).or_default() += share;
        }
        let state = self.graph.states.get(self.state).clone();
        self.graph.clear();
        self.state = self.graph.states.number(state);
    }

    /// Interprets from a step, and tells whether the quicker tiers can go on.
    fn interpret(
        &mut self,
        cpu: &mut Cpu,
        bounds: &mut RunBounds<'_>,
        start: StepId,
        room: u64,
        to_deadline: u64,
    ) -> bool {
        let given = room.min(to_deadline).min(INTERPRETER_BUDGET);
        let (mut budget, is_punctual) = (given as i64, to_deadline <= given + self.interpreter_margin());
        let pause = if let Some(observer) = &mut bounds.observer {
            let (events, stack_pointer) = (&mut observer.room, cpu.stack.pointer);
            let mut recorder = Recorder { events, count: 0, tally: PackedTally::default(), stack_pointer };
            let pause = self.run_interpreter(cpu, start, &mut budget, is_punctual, &mut recorder);
            let Recorder { count, tally, .. } = recorder;
            observer.report(self.running_totals, given, count);
            self.running_totals += tally.unpack();
            pause
        } else {
            self.run_interpreter(cpu, start, &mut budget, is_punctual, &mut Unobserved)
        };
        let spent = given.wrapping_sub(budget as u64);
        cpu.control.cycles += spent;
        // These can multiply with no new step, and are only advice to the translator.
        if self.graph.cases.len() > MAX_STEPS {
            self.graph.cases.clear();
        }

        // Where it started and where it stopped stand for wherever it was.
        let end = match pause {
            Pause::Plain(step) | Pause::Arrived { from: step, .. } => step,
            Pause::Lost { uop, .. } => self.graph.uops[uop].step,
        };
        for step in [start, end] {
            self.jit.warm(&self.graph, self.graph.steps[step].unit, (spent + CHANGE_OF_TIER_CYCLES) / 2);
        }

        match pause {
            Pause::Plain(to) | Pause::Arrived { to, .. } => self.move_to(cpu, to),
            Pause::Lost { uop, pc } => self.follow(cpu, uop, pc),
        }
        !matches!(pause, Pause::Plain(_))
    }

    #[inline]
    fn run_interpreter(
        &mut self,
        cpu: &mut Cpu,
        start: StepId,
        budget: &mut i64,
        is_punctual: bool,
        witness: &mut impl Witness,
    ) -> Pause {
        let (slots, windows) = Windows::open(&mut cpu.memory, &cpu.watches);
        if is_punctual {
            interpret::run::<true>(&mut self.graph, slots, windows, start, budget, witness)
        } else {
            interpret::run::<false>(&mut self.graph, slots, windows, start, budget, witness)
        }
    }

    fn move_to(&mut self, cpu: &mut Cpu, step: StepId) {
        (cpu.control.pc, self.state) = (self.graph.steps[step].pc, self.graph.headers[step].state);
    }

    /// Moves to where a micro-operation could not find its way, and tells it for next time if that has a step by now.
    fn follow(&mut self, cpu: &mut Cpu, uop: usize, indirect: Option<u32>) {
        let uop::Uop { code, step, .. } = self.graph.uops[uop];
        let step = &self.graph.steps[step];
        (cpu.control.pc, self.state) = match code {
            uop::Code::Continue => (step.next_pc, step.timing.state_after),
            _ => (indirect.or(step.direct_target()).unwrap_or(0), step.timing.state_taken),
        };
        if let (None, Some(to)) = (indirect, self.graph.find(cpu.control.pc, self.state)) {
            self.graph.uops[uop].value = to.as_u32();
        }
    }

    /// Runs the next instruction on the plain path, unless it would start at cycle `limit` or later.
    pub(crate) fn step(
        &mut self,
        cpu: &mut Cpu,
        code: &mut Code,
        breakpoints: &FxHashSet<u32>,
        limit: u64,
    ) -> Result<Stepped, Stop> {
        let id = self.locate(cpu, &code.functions, breakpoints);
        let (program, step) = (&*self.graph.executable, &mut self.graph.steps[id]);
        let (pc, begin, timing) = (step.pc, cpu.control.cycles, step.timing);
        let (decoded, _) = code.fetch(pc).map_err(|cause| Stop::unfetchable(cause, pc, begin, limit))?;
        let fetch = u64::from(cpu.fetch_stall(decoded));
        let start = begin + fetch + u64::from(timing.cost.get(Stall::Data));
        if start >= limit {
            return Err(Stop::Limit);
        }
        let shortcut = if step.needs_plain_path() { cpu.take_shortcut(program, decoded, start) } else { None };
        let outcome = match shortcut {
            Some(outcome) => outcome,
            None => cpu.execute(program, decoded, start).map_err(|refusal| refusal.at(pc, start))?,
        };

        let mut cost = timing.stats();
        step.counts.fetch += fetch;
        step.counts.wait_states += u64::from(outcome.wait_states) - cost[Stall::Memory];
        (cost[Stall::Fetch], cost[Stall::Memory]) = (fetch, outcome.wait_states.into());
        if outcome.taken.is_some() {
            cost[Stall::Branch] = timing.taken.into();
        }
        for access in &cpu.accesses {
            self.graph.parts[step.parts().start + access.part].note_region(access.origin);
        }
        cpu.control.cycles += cost.cycles();
        self.running_totals += cost;

        let latency = decoded.forms(&program.machine).map(Form::result_latency).max().unwrap_or(0);
        let is_foreseen = step.kind != StepKind::Plain;
        if !cpu.device_accesses.is_empty() {
            self.note_device_use(cpu, id);
        }
        self.count(id, outcome.taken.is_some());
        if !is_foreseen {
            self.follow_context(cpu);
        }
        self.pass_loop_ends(cpu, &code.functions, breakpoints);
        Ok((Issued::new(pc, begin, cost, latency, outcome.suppressed_parts), outcome.taken))
    }

    /// Learns from a step that has accessed a device, so that the quicker tiers poll it or keep away from it.
    fn note_device_use(&mut self, cpu: &mut Cpu, id: StepId) {
        self.mirrors.forget_values();
        let step = &mut self.graph.steps[id];
        let is_simple = matches!(&self.graph.parts[step.parts()], [only] if !only.guarded);
        let lead = is_simple.then(|| step.timing.cost.get(Stall::Data) + step.worst_delay);
        let device_use = self.mirrors.learn(step.device_use, cpu.device_accesses[0], lead, cpu);
        if std::mem::replace(&mut step.device_use, device_use) == device_use {
            return;
        }
        if let DeviceUse::Polls(mirror) = device_use {
            step.worst_delay += mirror.wait_states;
            self.graph.worst_cycles = self.graph.worst_cycles.max(step.timing.cycles() + step.worst_delay);
        }
        let unit = step.unit;
        self.jit.invalidate(&mut self.graph, &mut cpu.memory, unit);
    }

    /// Takes the bank and the open loops from the plain path, which may have changed them as no step can foresee.
    fn follow_context(&mut self, cpu: &Cpu) {
        let state = self.graph.states.get(self.state);
        if state.bank != cpu.control.bank || !cpu.open_loops().map(|open| open.body).eq(state.loops.iter().copied()) {
            self.relocate(cpu, &self.pending());
        }
    }

    /// Every step's parcel and share of the run.
    pub(crate) fn shares(&mut self, cpu: &mut Cpu) -> impl Iterator<Item = (u32, Stats)> + use<'_> {
        self.jit.collect_all_counts(&mut self.graph, &mut cpu.memory);
        self.graph.shares().chain(self.dropped.iter().map(|(&pc, &share)| (pc, share)))
    }

    fn sum_of_shares(&mut self, cpu: &mut Cpu) -> Stats {
        self.shares(cpu).fold(Stats::default(), |sum, (_, share)| sum + share)
    }

    pub(crate) fn totals(&mut self, cpu: &mut Cpu) -> Stats {
        self.sum_of_shares(cpu) - self.restored.1 + self.restored.0
    }

    pub(crate) fn set_totals(&mut self, cpu: &mut Cpu, totals: Stats) {
        self.running_totals = totals;
        self.restored = (totals, self.sum_of_shares(cpu));
    }

    pub(crate) fn running_totals(&self) -> Stats {
        self.running_totals
    }

    /// The cycles until the last result in flight is ready.
    pub(crate) fn longest_pending(&self) -> u32 {
        self.graph.states.get(self.state).scoreboard.pending().iter().map(|&(_, cycles)| cycles).max().unwrap_or(0)
    }

    pub(crate) fn pending(&self) -> Pending {
        self.graph.states.get(self.state).scoreboard.pending().to_vec()
    }

    /// Moves to the timing state of the plain path's bank and loops, with these results in flight.
    pub(crate) fn relocate(&mut self, cpu: &Cpu, pending: &[(Register, u32)]) {
        if pending.is_empty() && cpu.control.loop_depth == 0 {
            self.state = StateId::idle_in(cpu.control.bank);
            return;
        }
        let mut scoreboard = Scoreboard::default();
        for &(register, cycles) in pending {
            scoreboard.reserve(register, cycles);
        }
        let loops = cpu.open_loops().map(|open| open.body).collect();
        self.state = self.graph.states.number(TimingState { bank: cpu.control.bank, scoreboard, loops });
    }

    pub(crate) fn set_breakpoint(&mut self, cpu: &mut Cpu, pc: u32, enabled: bool) {
        for step in self.graph.steps_at(pc).collect::<Vec<_>>() {
            self.graph.set_breakpoint(step, enabled);
            let unit = self.graph.steps[step].unit;
            self.jit.invalidate(&mut self.graph, &mut cpu.memory, unit);
        }
    }
}
