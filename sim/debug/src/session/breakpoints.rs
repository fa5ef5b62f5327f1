//! Breakpoints and watchpoints: what the simulator is told, and which of its stops the user wants.

use anyhow::{Result, bail};
use rustc_hash::FxHashSet;
use zsim_sim::{Stop, Watch};

use super::{Event, Session};
use crate::expression::Expression;
use crate::stack::{self, Activation};
use crate::value::{Place, Value, read_memory};

pub struct Breakpoint {
    pub number: u32,
    pub trigger: Trigger,
    /// As typed, and as parsed.
    pub condition: Option<(String, Expression)>,
    pub is_enabled: bool,
    pub is_temporary: bool,
    pub hits: u64,
    /// How many more hits to pass, going forwards.
    pub ignored: u64,
}

pub enum Trigger {
    Code(Vec<Site>),
    Data(Watched),
}

pub struct Site {
    pub pc: u32,
    /// The instruction that must come just before, so that a function's first loop does not count as more calls.
    after: Option<u32>,
}

pub struct Watched {
    pub text: String,
    pub value: Value,
    pub watch: Watch,
    /// The call whose frame holds it, if it is on the stack. It is watched only while that call lasts.
    owner: Option<Call>,
    /// What it held when it was last looked at.
    bytes: Vec<u8>,
}

/// A function's first parcel, and a frame's address.
type Call = (u32, Option<u32>);

impl Session<'_> {
    fn call_of(&self, activation: &Activation) -> Call {
        (self.program.function_code(activation.at()).start, activation.base)
    }

    pub fn sites(&self, location: &str) -> Result<Trigger> {
        let is_function =
            location.starts_with(|it: char| it.is_alphabetic() || it == '_') && self.named_line(location)?.is_none();
        let site = |pc: u32| Site { pc, after: self.program.way_into_loop(pc).filter(|_| is_function) };
        Ok(Trigger::Code(self.parcels(location)?.into_iter().map(site).collect()))
    }

    pub fn watched(&self, text: &str, reads: bool, writes: bool) -> Result<Trigger> {
        let value = self.context().value_of(text)?;
        let Place::Memory { space, address } = value.place else {
            bail!(
                "'{text}' is not an object in memory; for a test, write 'watch x if x > 5', \
                 and for a variable in a register, build with -O0"
            );
        };
        let (bytes, is_above_sp) = (value.read(&self.simulator)?, space == 0 && address >= self.stack_pointer());
        let is_above_limit = self.program.executable.symbol("__stack_limit").is_none_or(|it| it.address <= address);
        let mut calls = stack::activations(self.program, &self.simulator).take_while(|_| is_above_sp && is_above_limit);
        let owner = calls.find(|call| call.base > Some(address)).map(|call| self.call_of(&call));
        let watch = Watch { space, address, bytes: value.extent(), reads, writes };
        Ok(Trigger::Data(Watched { text: text.to_owned(), value, watch, owner, bytes }))
    }

    /// Has the simulator stop for the user's breakpoints and watchpoints, and at some more parcels.
    pub(super) fn arm(&mut self, marks: &[u32]) {
        let (mut parcels, mut watches) = (marks.iter().copied().collect::<FxHashSet<u32>>(), Vec::new());
        for breakpoint in self.breakpoints.iter().filter(|breakpoint| breakpoint.is_enabled) {
            match &breakpoint.trigger {
                Trigger::Code(own) => {
                    parcels.extend(own.iter().flat_map(|site| site.after.into_iter().chain([site.pc])))
                }
                Trigger::Data(watched) => watches.push(watched.watch),
            }
        }
        self.simulator.set_watches(watches);
        self.stop_at(parcels);
    }

    /// The watches stay, because changing them makes the simulator translate everything again.
    pub(super) fn stop_at(&mut self, parcels: FxHashSet<u32>) {
        for &pc in self.armed.symmetric_difference(&parcels) {
            self.simulator.set_breakpoint(pc, parcels.contains(&pc));
        }
        self.armed = parcels;
    }

    /// Looks at all watched memory, and gives what each breakpoint's held before.
    pub(super) fn note_watched(&mut self) -> Vec<Vec<u8>> {
        let note = |breakpoint: &mut Breakpoint| match &mut breakpoint.trigger {
            Trigger::Data(Watched { watch, bytes, .. }) => {
                let now = read_memory(&self.simulator, watch.space, watch.address, watch.bytes).unwrap_or_default();
                std::mem::replace(bytes, now.to_vec())
            }
            Trigger::Code(_) => Vec::new(),
        };
        self.breakpoints.iter_mut().map(note).collect()
    }

    fn has_changed(&self, watched: &Watched, before: &[u8]) -> bool {
        let number = |bytes: &[u8]| watched.value.holding(bytes).number(&self.simulator).ok().map(|it| it.integer());
        before != watched.bytes && (watched.value.field.is_none() || number(before) != number(&watched.bytes))
    }

    /// The watchpoints that the last instruction has set off.
    pub(super) fn watch_events(&mut self, stop: &Stop) -> Vec<Event> {
        let Stop::Watchpoint(hit) = stop else { return Vec::new() };
        let earlier = self.note_watched();
        let event = |(breakpoint, before): (&Breakpoint, Vec<u8>)| {
            let (Trigger::Data(watched), number) = (&breakpoint.trigger, breakpoint.number) else { return None };
            let is_accessed = watched.watch.reads && watched.watch == hit.watch;
            (breakpoint.is_enabled && (is_accessed || watched.watch.writes && self.has_changed(watched, &before)))
                .then_some(())?;
            let frame =
                self.frames().find(|frame| watched.owner.is_none_or(|it| it == self.call_of(&frame.activation)))?;
            match breakpoint.condition.as_ref().map_or(Ok(true), |(_, it)| self.context_in(frame).holds(it)) {
                Ok(holds) => holds.then(|| Event::Watchpoint { number, before, after: watched.bytes.clone() }),
                Err(error) => Some(Event::Breakpoint { number, error: Some(error) }),
            }
        };
        self.breakpoints.iter().zip(earlier).filter_map(event).collect()
    }

    /// The simulator stops at `after` too, and so remembers it.
    fn is_at(&self, site: &Site) -> bool {
        let last = || self.simulator.recent().last().map(|issued| issued.pc);
        site.pc == self.simulator.pc() && (site.after.is_none() || site.after == last())
    }

    /// The breakpoints on the next instruction whose conditions hold, or cannot be evaluated.
    pub(super) fn code_events(&self) -> Vec<Event> {
        let event = |breakpoint: &Breakpoint| {
            let is_here = matches!(&breakpoint.trigger, Trigger::Code(own) if own.iter().any(|site| self.is_at(site)));
            (is_here && breakpoint.is_enabled).then_some(())?;
            let holds = breakpoint.condition.as_ref().map_or(Ok(true), |(_, it)| self.context().holds(it));
            (!matches!(holds, Ok(false))).then(|| Event::Breakpoint { number: breakpoint.number, error: holds.err() })
        };
        self.breakpoints.iter().filter_map(event).collect()
    }

    /// Counts an event's hit, and tells whether it should stop the run.
    pub(super) fn counts(&mut self, event: &Event) -> bool {
        let (Event::Breakpoint { number, .. } | Event::Watchpoint { number, .. }) = *event else { return true };
        let Some(breakpoint) = self.breakpoints.iter_mut().find(|it| it.number == number) else { return true };
        let stops = breakpoint.ignored == 0;
        (breakpoint.hits, breakpoint.ignored) = (breakpoint.hits + 1, breakpoint.ignored.saturating_sub(1));
        stops
    }
}
