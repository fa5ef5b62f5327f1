//! Translation of hot code: which unit is next, and the regions that are in use.
//!
//! A unit gathers heat while the interpreter runs in it. When that is enough to pay for translating it, its busy
//! steps become a region. If the interpreter still keeps running in it, it is translated again, more completely.

mod emit;
mod flow;
mod forecast;
mod layout;
mod ledger;
mod native;
mod plan;
mod traces;
mod translator;
mod visit;
mod worker;

use std::sync::Arc;
use std::sync::mpsc::TryRecvError;

use super::Translation;
use super::graph::{Graph, NO_STEP, StepId};
use crate::cpu::Cpu;
use crate::memory::Memory;
use plan::{Plan, Settings};
use translator::{Failure, Fixtures, Region};
use worker::{Ticket, Worker};

pub(crate) use native::NESTED_CALL_BYTES;
pub(crate) use visit::Resume;

/// The heat, in interpreted cycles, that a first translation needs: a fixed part, and one for each step.
const FIRST_HEAT: (u64, u64) = (4000, 20);
/// The same for a second translation. It doubles for each one after that.
const LATER_HEAT: (u64, u64) = (10_000, 100);
/// The translated cycles after which a unit is translated again with traces. It grows eightfold each time.
const TRACE_CYCLES: (u64, u64) = (2_000_000, 10_000);
/// The copies that traces may take beyond one for each step, and all that they take under forced translation.
const TRACE_COPIES: usize = 600;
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
struct UnitRecord {
    heat: u64,
    /// The heat at which it is next looked at.
    due: u64,
    /// How often it has been translated.
    generation: u32,
    version: u32,
    /// Whether it is a candidate, or with the translator.
    is_waiting: bool,
    chosen_steps: usize,
    /// About how many cycles its translated code has run, and how often that has led to longer traces.
    cycles_translated: u64,
    growths: u32,
    traps: u64,
    region: Option<Region>,
}

pub(super) struct Jit {
    translation: Translation,
    settings: Settings,
    units: Vec<UnitRecord>,
    candidates: Vec<u32>,
    worker: Option<Worker>,
    submitted: usize,
    epoch: u64,
    fixtures: Option<Arc<Fixtures>>,
    /// The steps whose links are set.
    linked: Vec<StepId>,
    longest_path: u64,
}

impl Jit {
    pub(super) fn new(translation: Translation) -> Jit {
        Jit {
            translation,
            settings: Settings::default(),
            units: Vec::new(),
            candidates: Vec::new(),
            worker: None,
            submitted: 0,
            epoch: 0,
            fixtures: None,
            linked: Vec::new(),
            longest_path: 0,
        }
    }

    /// How many cycles translated code may run beyond its fuel: a debt, the way to a call, the callee, and a return.
    pub(super) fn margin(&self) -> u64 {
        4 * self.longest_path
    }

    /// Drops all translated code if a run needs it to be different.
    pub(super) fn prepare(&mut self, graph: &mut Graph, cpu: &mut Cpu, observed: bool) {
        if (self.settings.observed, &self.settings.watches) != (observed, &cpu.watches) {
            self.drop_all(graph, &mut cpu.memory);
        }
        let base = (cpu.memory.addresses().start + 8 * layout::BASE) as u64;
        self.settings = Settings { base, observed, watches: cpu.watches.clone(), stack_limit: cpu.stack_limit };
    }

    fn record(&mut self, unit: u32) -> &mut UnitRecord {
        if self.units.len() <= unit as usize {
            self.units.resize_with(unit as usize + 1, UnitRecord::default);
        }
        &mut self.units[unit as usize]
    }

    /// Notes that the interpreter has spent some cycles in a unit.
    #[inline]
    pub(super) fn warm(&mut self, graph: &Graph, unit: u32, cycles: u64) {
        let is_background = self.translation == Translation::Background;
        let record = self.record(unit);
        record.heat += cycles;
        if record.heat >= record.due && !record.is_waiting && is_background {
            record.due = match record.generation {
                0 => FIRST_HEAT.0 + FIRST_HEAT.1 * graph.units[unit as usize].steps() as u64,
                generation => (LATER_HEAT.0 + LATER_HEAT.1 * record.chosen_steps as u64) << (generation - 1).min(32),
            };
            if record.heat >= record.due {
                record.is_waiting = true;
                self.candidates.push(unit);
            }
        }
    }

    /// Notes that the fuel ran out in a unit, which stands for having spent it there.
    fn note_running(&mut self, unit: u32, cycles: u64) {
        let record = self.record(unit);
        record.cycles_translated += cycles;
        let due = (TRACE_CYCLES.0 + TRACE_CYCLES.1 * record.chosen_steps as u64) << (3 * record.growths.min(10));
        if record.cycles_translated >= due && !record.is_waiting && record.region.is_some() {
            (record.is_waiting, record.growths) = (true, record.growths + 1);
            self.candidates.push(unit);
        }
    }

    /// Under forced translation, how many runs to build ahead before translating from an untranslated step, if it is
    /// time to. Doubling the wait each time keeps the work in proportion.
    pub(super) fn wants_to_force(&mut self, unit: u32) -> Option<usize> {
        let is_forced = self.translation == Translation::Forced;
        let record = Some(self).filter(|_| is_forced)?.record(unit);
        (record.heat + 1 >= 1 << record.generation.min(40)).then(|| 8 << record.generation.min(8))
    }

    /// Translates all of a step's unit, with an entry at the step.
    pub(super) fn force(&mut self, graph: &mut Graph, memory: &mut Memory, step: StepId) {
        self.submit(graph, memory, graph.steps[step as usize].unit, step);
        self.poll(graph, memory);
    }

    /// Takes in finished regions, and hands the translator the units that will repay it soonest.
    #[inline]
    pub(super) fn poll(&mut self, graph: &mut Graph, memory: &mut Memory) {
        while self.submitted > 0 {
            match self.worker.as_mut().map(Worker::collect) {
                Some(Ok((ticket, outcome))) => self.receive(graph, memory, ticket, outcome),
                Some(Err(TryRecvError::Empty)) => break,
                _ => (self.submitted, self.translation) = (0, Translation::Off),
            }
        }
        while self.submitted < MAX_SUBMITTED
            && !self.candidates.is_empty()
            && self.translation == Translation::Background
        {
            let urgency = |unit: u32| (self.units[unit as usize].heat << 8) / self.units[unit as usize].due.max(1);
            let best = (0..self.candidates.len()).max_by_key(|&index| urgency(self.candidates[index])).unwrap_or(0);
            let unit = self.candidates.swap_remove(best);
            self.submit(graph, memory, unit, NO_STEP);
        }
    }

    fn submit(&mut self, graph: &mut Graph, memory: &mut Memory, unit: u32, wanted_entry: StepId) {
        let is_forced = self.translation == Translation::Forced;
        self.settle(graph, memory, unit);
        let record = &mut self.units[unit as usize];
        let coverage = (!is_forced).then(|| FIRST_COVERAGE << (3 * record.generation.min(12)));
        let plan = Plan::new(graph, unit, &self.settings, coverage);
        // Forced translation is for tests, which should see every kind of code.
        let careful = record.traps > TOO_MANY_TRAPS || is_forced && record.generation % 3 == 2;
        let most_copies = match is_forced {
            true => FORCED_COPIES * (record.generation as usize % 2),
            false => (TRACE_COPIES + plan.chosen_steps()) * usize::from(record.growths > 0),
        };
        (record.chosen_steps, record.generation) = (plan.chosen_steps(), record.generation + 1);
        let ticket = Ticket { epoch: self.epoch, unit, version: record.version };
        let worker = self.worker.get_or_insert_with(if is_forced { Worker::immediate } else { Worker::thread });
        worker.submit(ticket, Plan { wanted_entry, careful, most_copies, ..plan });
        self.submitted += 1;
    }

    fn receive(&mut self, graph: &mut Graph, memory: &mut Memory, ticket: Ticket, outcome: Result<Region, Failure>) {
        self.submitted -= 1;
        if ticket.epoch != self.epoch {
            return;
        }
        let record = &mut self.units[ticket.unit as usize];
        (record.is_waiting, record.heat, record.due) = (false, 0, 0);
        match outcome {
            Ok(region) if ticket.version == record.version => self.install(graph, memory, ticket.unit, region),
            Ok(_) | Err(Failure::Untranslatable) => {}
            Err(Failure::Unsupported) => self.translation = Translation::Off,
            Err(Failure::OutOfCounters) => self.drop_all(graph, memory),
        }
    }

    fn install(&mut self, graph: &mut Graph, memory: &mut Memory, unit: u32, region: Region) {
        self.retire(graph, memory, unit);
        let words = memory.words_mut();
        for &(step, place) in &region.callees {
            if words[layout::link(step)] == 0 {
                self.link(words, step, &region.fixtures.stub, layout::entry(place, 0));
            }
        }
        // An indirect call finds one step at each parcel, and the busiest should be the last to claim it.
        let mut entries = region.entries.clone();
        entries.sort_by_key(|&(step, _)| graph.steps[step as usize].counts.executed);
        for (step, entry) in entries {
            self.link(words, step, &region.code, entry);
            set_step_at(words, graph.steps[step as usize].pc, step);
            graph.hops[step as usize].translated = true;
        }
        self.longest_path = self.longest_path.max(region.longest_path);
        self.fixtures = Some(Arc::clone(&region.fixtures));
        self.units[unit as usize].region = Some(region);
    }

    fn link(&mut self, words: &mut [u64], step: StepId, code: &native::HostCode, entry: u64) {
        if std::mem::replace(&mut words[layout::link(step)], code.address()) == 0 {
            self.linked.push(step);
        }
        words[layout::link(step) + 1] = entry;
    }

    /// Takes a unit's region out of use, and frees it.
    fn retire(&mut self, graph: &mut Graph, memory: &mut Memory, unit: u32) {
        self.settle(graph, memory, unit);
        let Some(region) = self.record(unit).region.take() else { return };
        for &(step, entry) in &region.entries {
            self.link(memory.words_mut(), step, &region.fixtures.stub, entry);
            graph.hops[step as usize].translated = false;
        }
    }

    /// Drops a unit's region and any plan for it. It is translated again as promptly as it first was.
    pub(super) fn invalidate(&mut self, graph: &mut Graph, memory: &mut Memory, unit: u32) {
        self.retire(graph, memory, unit);
        let record = self.record(unit);
        (record.version, record.generation, record.due) = (record.version.wrapping_add(1), record.generation.min(1), 0);
    }

    pub(super) fn drop_all(&mut self, graph: &mut Graph, memory: &mut Memory) {
        (0..self.units.len()).for_each(|unit| self.retire(graph, memory, unit as u32));
        for step in self.linked.drain(..) {
            memory.words_mut()[layout::link(step)..][..layout::LINK_WORDS].fill(0);
            set_step_at(memory.words_mut(), graph.steps[step as usize].pc, NO_STEP);
        }
        self.units.clear();
        self.candidates.clear();
        self.epoch += 1;
    }

    pub(super) fn settle_all(&mut self, graph: &mut Graph, memory: &mut Memory) {
        (0..graph.units.len()).for_each(|unit| self.settle(graph, memory, unit as u32));
    }

    /// Brings the counts of a unit's steps up to date.
    fn settle(&mut self, graph: &mut Graph, memory: &mut Memory, unit: u32) {
        graph.settle(unit);
        if let Some(region) = self.units.get_mut(unit as usize).and_then(|record| record.region.as_mut()) {
            region.ledger.settle(memory.words_mut(), graph);
        }
    }
}

fn set_step_at(words: &mut [u64], pc: u32, step: StepId) {
    let (word, shift) = (&mut words[layout::STEP_AT + pc as usize / 2], 32 * (pc % 2));
    *word = *word & !(u64::from(u32::MAX) << shift) | u64::from(step) << shift;
}
