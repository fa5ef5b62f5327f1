//! The JIT: which unit to translate next, and the compiled units that are in use.
//!
//! A unit gathers *heat*, the cycles that the interpreter spends in it. When that is enough to pay for translating
//! it, its busy steps are compiled. If the interpreter still keeps running in it, it is translated again, more
//! completely, and if its compiled code stays busy, again with longer paths.
//!
//! A translation goes through these files in order: `plan` picks the steps, `flow` makes them a control-flow graph,
//! `tail_duplication` lengthens its busy paths, `edge_profile` places counters, `punctual` any checks, `emit` writes Cranelift's IR, and
//! `translator` compiles that. `visit` then runs the code, through `native`.

mod carried;
mod edge_profile;
mod emit;
mod flow;
mod layout;
mod native;
mod plan;
mod punctual;
mod tail_duplication;
mod translator;
mod visit;
mod worker;

use std::sync::Arc;
use std::sync::mpsc::TryRecvError;

use cranelift_entity::PrimaryMap;

use super::Translation;
use super::graph::{Graph, UnitId};
use super::step::StepId;
use crate::cpu::Cpu;
use crate::memory::Memory;
use plan::{Plan, Settings};
use translator::{CompiledUnit, Failure, Trampolines};
use worker::{Ticket, Worker};

pub(crate) use native::NESTED_CALL_BYTES;
pub(crate) use visit::Resume;

/// A number of cycles that grows with the size of a unit.
struct Threshold {
    fixed: u64,
    per_step: u64,
}

impl Threshold {
    fn for_steps(&self, steps: usize) -> u64 {
        self.fixed + self.per_step * steps as u64
    }
}

/// The heat that a first translation needs.
const FIRST_HEAT: Threshold = Threshold { fixed: 4000, per_step: 20 };
/// The same for a second translation. It doubles for each one after that.
const LATER_HEAT: Threshold = Threshold { fixed: 10_000, per_step: 100 };
/// The compiled cycles after which a unit is translated again with tail duplication. It grows eightfold each time.
const DUPLICATION_CYCLES: Threshold = Threshold { fixed: 2_000_000, per_step: 10_000 };
/// The copies that tail duplication may make beyond one for each step, and all that it makes under forced translation.
const SPARE_COPIES: usize = 600;
const FORCED_COPIES: usize = 60;
/// A first translation leaves out one part in this many of a unit's work, and each later one an eighth as much.
const FIRST_COVERAGE: u64 = 200;
/// A unit that traps this often, with no fault to show for it, is translated again with no shortcuts.
const TOO_MANY_TRAPS: u64 = 100;
/// The interpreted cycles that take as long as a trap.
const TRAP_HEAT: u64 = 2000;
/// With a second plan waiting, the translator is never idle while the engine is busy.
const MAX_SUBMITTED: usize = 2;

#[derive(Default)]
struct UnitHistory {
    heat: u64,
    /// The heat at which it is next looked at.
    due: u64,
    /// How often it has been translated.
    generation: u32,
    /// Changes whenever its breakpoints do.
    version: u32,
    /// Whether it is a candidate, or with the translator.
    is_waiting: bool,
    chosen_steps: usize,
    /// About how many cycles its compiled code has run, and how often that has led to more tail duplication.
    compiled_cycles: u64,
    duplications: u32,
    traps: u64,
    compiled: Option<CompiledUnit>,
}

pub(super) struct Jit {
    translation: Translation,
    settings: Settings,
    units: PrimaryMap<UnitId, UnitHistory>,
    /// The units that are due, and that the translator has not been given yet.
    candidates: Vec<UnitId>,
    worker: Option<Worker>,
    submitted: usize,
    /// Changes whenever all compiled code is dropped.
    epoch: u64,
    trampolines: Option<Arc<Trampolines>>,
    /// The steps whose links are set.
    linked: Vec<StepId>,
    longest_path: u64,
}

impl Jit {
    pub(super) fn new(translation: Translation) -> Jit {
        Jit {
            translation,
            settings: Settings::default(),
            units: PrimaryMap::new(),
            candidates: Vec::new(),
            worker: None,
            submitted: 0,
            epoch: 0,
            trampolines: None,
            linked: Vec::new(),
            longest_path: 0,
        }
    }

    /// How many cycles compiled code may run beyond its budget: a path that has not been charged for yet, the way to
    /// a call, the callee, and a return.
    pub(super) fn margin(&self) -> u64 {
        4 * self.longest_path
    }

    /// Drops all compiled code if a run needs it to be different.
    pub(super) fn prepare(&mut self, graph: &mut Graph, cpu: &mut Cpu, observed: bool) {
        if self.settings.observed != observed || self.settings.watches != cpu.watches {
            self.drop_all(graph, &mut cpu.memory);
        }
        let base = (cpu.memory.addresses().start + 8 * layout::BASE) as u64;
        let watches = cpu.watches.clone();
        self.settings = Settings { base, observed, watches, stack_limit: cpu.stack.limit, ..self.settings };
    }

    /// Drops all compiled code when a run first has a deadline or switches stacks, since it was made for neither.
    #[inline]
    pub(super) fn adapt(&mut self, graph: &mut Graph, cpu: &mut Cpu, has_deadline: bool) {
        let Settings { punctual, switches_stacks, .. } = self.settings;
        if (has_deadline && !punctual) || (cpu.control.has_switched_stacks && !switches_stacks) {
            self.drop_all(graph, &mut cpu.memory);
            self.settings.punctual |= has_deadline;
            self.settings.switches_stacks |= cpu.control.has_switched_stacks;
        }
    }

    fn history(&mut self, unit: UnitId) -> &mut UnitHistory {
        while !self.units.is_valid(unit) {
            self.units.push(UnitHistory::default());
        }
        &mut self.units[unit]
    }

    /// Notes that the interpreter has spent some cycles in a unit.
    #[inline]
    pub(super) fn warm(&mut self, graph: &Graph, unit: UnitId, cycles: u64) {
        let is_background = self.translation == Translation::Background;
        let history = self.history(unit);
        history.heat += cycles;
        if history.heat < history.due || history.is_waiting || !is_background {
            return;
        }

        // The unit may have grown since its threshold was last worked out.
        history.due = match history.generation {
            0 => FIRST_HEAT.for_steps(graph.units[unit].step_count()),
            generation => LATER_HEAT.for_steps(history.chosen_steps) << (generation - 1).min(32),
        };
        if history.heat >= history.due {
            history.is_waiting = true;
            self.candidates.push(unit);
        }
    }

    /// Notes that a budget ran out in a unit's compiled code. As in a sampling profiler, all of it is put down there.
    fn note_running(&mut self, unit: UnitId, cycles: u64) {
        let history = self.history(unit);
        history.compiled_cycles += cycles;
        let due = DUPLICATION_CYCLES.for_steps(history.chosen_steps) << (3 * history.duplications.min(10));
        if history.compiled_cycles >= due && !history.is_waiting && history.compiled.is_some() {
            history.is_waiting = true;
            history.duplications += 1;
            self.candidates.push(unit);
        }
    }

    /// Under forced translation, how many runs to build ahead before translating from an untranslated step, if it is
    /// time to. Doubling the wait each time keeps the work in proportion.
    pub(super) fn wants_to_force(&mut self, unit: UnitId) -> Option<usize> {
        if self.translation != Translation::Forced {
            return None;
        }
        let history = self.history(unit);
        let is_due = history.heat + 1 >= 1 << history.generation.min(40);
        is_due.then(|| 8 << history.generation.min(8))
    }

    /// Translates all of a step's unit, with an entry at the step.
    pub(super) fn force(&mut self, graph: &mut Graph, memory: &mut Memory, step: StepId) {
        self.submit(graph, memory, graph.steps[step].unit, step);
        self.poll(graph, memory);
    }

    /// Takes in finished units, and hands the translator those that will repay it soonest.
    #[inline]
    pub(super) fn poll(&mut self, graph: &mut Graph, memory: &mut Memory) {
        while self.submitted > 0 {
            match self.worker.as_mut().map(Worker::collect) {
                Some(Ok((ticket, outcome))) => self.receive(graph, memory, ticket, outcome),
                Some(Err(TryRecvError::Empty)) => break,
                // The translator's thread is gone, and the interpreter carries on alone.
                _ => (self.submitted, self.translation) = (0, Translation::Off),
            }
        }
        while self.submitted < MAX_SUBMITTED
            && self.translation == Translation::Background
            && let Some(unit) = self.take_most_overdue()
        {
            self.submit(graph, memory, unit, StepId::NONE);
        }
    }

    #[inline]
    fn take_most_overdue(&mut self) -> Option<UnitId> {
        let urgency = |unit: UnitId| (self.units[unit].heat << 8) / self.units[unit].due.max(1);
        let best = (0..self.candidates.len()).max_by_key(|&index| urgency(self.candidates[index]))?;
        Some(self.candidates.swap_remove(best))
    }

    fn submit(&mut self, graph: &mut Graph, memory: &mut Memory, unit: UnitId, wanted_entry: StepId) {
        let is_forced = self.translation == Translation::Forced;
        self.collect_counts(graph, memory, unit);
        let history = &mut self.units[unit];
        let coverage = (!is_forced).then(|| FIRST_COVERAGE << (3 * history.generation.min(12)));
        let mut plan = Plan::new(graph, unit, &self.settings, coverage);
        plan.wanted_entry = wanted_entry;
        plan.careful = history.traps > TOO_MANY_TRAPS;
        if is_forced {
            // Forced translation is for tests, which should see every kind of code.
            plan.careful |= history.generation % 3 == 2;
            plan.most_copies = FORCED_COPIES * (history.generation as usize % 2);
        } else if history.duplications > 0 {
            plan.most_copies = SPARE_COPIES + plan.chosen_steps();
        }
        history.chosen_steps = plan.chosen_steps();
        history.generation += 1;

        let ticket = Ticket { epoch: self.epoch, unit, version: history.version };
        let worker = self.worker.get_or_insert_with(if is_forced { Worker::immediate } else { Worker::thread });
        worker.submit(ticket, plan);
        self.submitted += 1;
    }

    fn receive(
        &mut self,
        graph: &mut Graph,
        memory: &mut Memory,
        ticket: Ticket,
        outcome: Result<CompiledUnit, Failure>,
    ) {
        self.submitted -= 1;
        if ticket.epoch != self.epoch {
            return;
        }
        let history = &mut self.units[ticket.unit];
        history.is_waiting = false;
        (history.heat, history.due) = (0, 0);
        match outcome {
            Ok(compiled) if ticket.version == history.version => self.install(graph, memory, ticket.unit, compiled),
            Ok(_) | Err(Failure::Untranslatable) => {}
            Err(Failure::Unsupported) => self.translation = Translation::Off,
            Err(Failure::OutOfCounters) => self.drop_all(graph, memory),
        }
    }

    /// Puts new code in the place of a unit's old code, and links every entry and every callee of it.
    fn install(&mut self, graph: &mut Graph, memory: &mut Memory, unit: UnitId, compiled: CompiledUnit) {
        self.retire(graph, memory, unit);
        let words = memory.words_mut();
        for &(step, point) in &compiled.callees {
            if words[layout::link(step)] == 0 {
                self.link(words, step, &compiled.trampolines.stub, layout::entry(point, 0));
            }
        }
        // An indirect call finds one step at each parcel, and the busiest should be the last to claim it.
        let mut entries = compiled.entries.clone();
        entries.sort_by_key(|&(step, _)| graph.steps[step].counts.executed);
        for (step, entry) in entries {
            self.link(words, step, &compiled.code, entry);
            set_step_at(words, graph.steps[step].pc, step);
            graph.headers[step].translated = true;
        }
        self.longest_path = self.longest_path.max(compiled.longest_path);
        self.trampolines = Some(Arc::clone(&compiled.trampolines));
        self.units[unit].compiled = Some(compiled);
    }

    fn link(&mut self, words: &mut [u64], step: StepId, code: &native::HostCode, entry: u64) {
        let link = layout::link(step);
        if words[link] == 0 {
            self.linked.push(step);
        }
        (words[link], words[link + 1]) = (code.address(), entry);
    }

    /// Takes a unit's code out of use, and frees it.
    fn retire(&mut self, graph: &mut Graph, memory: &mut Memory, unit: UnitId) {
        self.collect_counts(graph, memory, unit);
        let Some(compiled) = self.history(unit).compiled.take() else { return };
        for &(step, entry) in &compiled.entries {
            self.link(memory.words_mut(), step, &compiled.trampolines.stub, entry);
            graph.headers[step].translated = false;
        }
    }

    /// Drops a unit's code and any plan for it. It is translated again as promptly as it first was.
    pub(super) fn invalidate(&mut self, graph: &mut Graph, memory: &mut Memory, unit: UnitId) {
        self.retire(graph, memory, unit);
        let history = self.history(unit);
        history.version = history.version.wrapping_add(1);
        history.generation = history.generation.min(1);
        history.due = 0;
    }

    pub(super) fn drop_all(&mut self, graph: &mut Graph, memory: &mut Memory) {
        for unit in self.units.keys() {
            self.retire(graph, memory, unit);
        }
        for step in self.linked.drain(..) {
            memory.words_mut()[layout::link(step)..][..layout::LINK_WORDS].fill(0);
            set_step_at(memory.words_mut(), graph.steps[step].pc, StepId::NONE);
        }
        self.units.clear();
        self.candidates.clear();
        self.epoch += 1;
    }

    pub(super) fn collect_all_counts(&mut self, graph: &mut Graph, memory: &mut Memory) {
        for unit in graph.units.keys() {
            self.collect_counts(graph, memory, unit);
        }
    }

    /// Brings the counts of a unit's steps up to date, with what both the interpreter and compiled code have counted.
    fn collect_counts(&mut self, graph: &mut Graph, memory: &mut Memory, unit: UnitId) {
        graph.collect_counts(unit);
        if let Some(compiled) = self.units.get_mut(unit).and_then(|history| history.compiled.as_mut()) {
            compiled.profile.collect_counts(memory.words_mut(), graph);
        }
    }
}

/// Sets one of the 32-bit entries of the table at `layout::STEP_AT`.
fn set_step_at(words: &mut [u64], pc: u32, step: StepId) {
    let (word, shift) = (&mut words[layout::STEP_AT + pc as usize / 2], 32 * (pc % 2));
    *word = *word & !(u64::from(u32::MAX) << shift) | u64::from(step.as_u32()) << shift;
}
