//! What the simulator is told to stop for, and which of its stops are hits of the user's breakpoints.

use rustc_hash::FxHashSet;
use zsim_isa::Register;
use zsim_sim::Stop;

use super::{Access, Breakpoint, Move, Session, StopReason, Trigger, Watched};
use crate::frame::Frame;
use crate::program::Site;

impl Session {
    /// Has the simulator stop for the user's breakpoints and watchpoints, and at some more parcels.
    pub(super) fn arm(&mut self, more: &[u32]) {
        let mut parcels = more.to_vec();
        let mut watches = Vec::new();
        for breakpoint in self.breakpoints.iter().filter(|breakpoint| breakpoint.is_enabled) {
            match &breakpoint.trigger {
                Trigger::Code(sites) => parcels.extend(sites.iter().flat_map(Site::parcels)),
                Trigger::Data(watched) => watches.extend(watched.watch()),
            }
        }

        // Whether some statements begin depends on the instruction before, which the simulator remembers only if it
        // has stopped there.
        let mut all: FxHashSet<u32> = parcels.iter().copied().collect();
        for pc in parcels {
            if self.program.statements_at(pc).iter().any(|statement| statement.only_in_sequence) {
                all.extend(self.program.jumps_to(pc));
            }
        }
        self.simulator.set_watches(watches);
        self.stop_only_at(all);
    }

    /// The watches stay, because changing them makes the simulator translate everything again.
    pub(super) fn stop_only_at(&mut self, parcels: FxHashSet<u32>) {
        for &pc in self.armed.symmetric_difference(&parcels) {
            self.simulator.set_breakpoint(pc, parcels.contains(&pc));
        }
        self.armed = parcels;
    }

    fn watched_registers(&self) -> Vec<Register> {
        let enabled = self.breakpoints.iter().filter(|breakpoint| breakpoint.is_enabled);
        let registers = enabled.filter_map(|breakpoint| match &breakpoint.trigger {
            Trigger::Data(watched) => watched.value.register(),
            Trigger::Code(_) => None,
        });
        registers.collect()
    }

    /// Runs as far as a cycle or the simulator's next stop. The simulator cannot watch a register, so while the user
    /// does, it goes one instruction at a time, and a change counts as a breakpoint.
    pub(super) fn run_to_stop(&mut self, limit: u64) -> Stop {
        let registers = self.watched_registers();
        if registers.is_empty() {
            return self.history.get_mut().run(&mut self.simulator, limit);
        }
        let before: Vec<u128> = registers.iter().map(|&register| self.simulator.register(register)).collect();
        loop {
            let start = self.simulator.cycles();
            let stop = self.history.get_mut().step_before(&mut self.simulator, limit);
            if stop != Stop::Limit || self.simulator.cycles() == start {
                return stop;
            }
            if registers.iter().zip(&before).any(|(&register, &old)| self.simulator.register(register) != old) {
                return Stop::Breakpoint;
            }
        }
    }

    /// Runs one instruction, and likewise has a breakpoint stand for any change of a watched register.
    pub(super) fn step_to_stop(&mut self) -> Stop {
        match self.history.get_mut().step(&mut self.simulator) {
            Stop::Limit if !self.watched_registers().is_empty() => Stop::Breakpoint,
            stop => stop,
        }
    }

    /// Looks at all that is watched, and gives what each breakpoint's held before.
    pub(super) fn note_watched(&mut self) -> Vec<Vec<u8>> {
        let note = |breakpoint: &mut Breakpoint| match &mut breakpoint.trigger {
            Trigger::Data(watched) => {
                std::mem::replace(&mut watched.bytes, watched.value.read(&self.simulator).unwrap_or_default())
            }
            Trigger::Code(_) => Vec::new(),
        };
        self.breakpoints.iter_mut().map(note).collect()
    }

    /// The watchpoints that the last instruction has set off.
    pub(super) fn watch_hits(&mut self, stop: &Stop) -> Vec<StopReason> {
        let touched = if let Stop::Watchpoint(hit) = stop { Some(hit.watch) } else { None };
        if touched.is_none() && self.watched_registers().is_empty() {
            return Vec::new();
        }
        let earlier = self.note_watched();
        let mut hits = Vec::new();
        for (breakpoint, before) in self.breakpoints.iter().zip(earlier) {
            let Trigger::Data(watched) = &breakpoint.trigger else { continue };
            let is_read = watched.access != Access::Change && watched.watch() == touched;
            let is_set_off = is_read || (watched.access != Access::Read && self.has_changed(watched, &before));
            if !breakpoint.is_enabled || !is_set_off {
                continue;
            }
            if let Some(frame) = self.frame_for(watched) {
                let (before, after) = (watched.value.holding(&before), watched.value.holding(&watched.bytes));
                hits.extend(self.if_condition_holds(
                    breakpoint,
                    || frame,
                    StopReason::Watchpoint { id: breakpoint.id, before, after },
                ));
            }
        }
        hits
    }

    /// The frame in which to test a watchpoint's condition, unless the call that holds its object has ended.
    fn frame_for(&self, watched: &Watched) -> Option<Frame> {
        let Some(owner) = watched.owner else { return self.frames().next() };
        self.frames().find(|frame| owner.call == self.call_id(&frame.activation)).or_else(|| {
            // A call in a task that is waiting cannot be seen, and is taken to last.
            let is_waiting = owner.task.zip(self.running_task()).is_some_and(|(own, running)| own != running);
            if is_waiting { self.frames().next() } else { None }
        })
    }

    /// A bit-field's bytes may change without it.
    fn has_changed(&self, watched: &Watched, before: &[u8]) -> bool {
        let number = |bytes: &[u8]| watched.value.holding(bytes).number(&self.simulator).ok();
        before != watched.bytes && (watched.value.bit_field.is_none() || number(before) != number(&watched.bytes))
    }

    /// Whether the program is at a site: at its statement if it has one, and otherwise at no statement.
    pub(super) fn is_at(&self, site: &Site) -> bool {
        // The simulator stops at `after` too, and so remembers it.
        let last = || self.simulator.recent().last().map(|issued| issued.pc);
        site.pc == self.simulator.pc() && site.view == self.view() && (site.after.is_none() || site.after == last())
    }

    /// The breakpoints on the present statement, or else on the next instruction.
    fn breakpoints_here(&self) -> impl Iterator<Item = &Breakpoint> {
        self.breakpoints.iter().filter(|breakpoint| match &breakpoint.trigger {
            Trigger::Code(sites) => breakpoint.is_enabled && sites.iter().any(|site| self.is_at(site)),
            Trigger::Data(_) => false,
        })
    }

    pub(super) fn has_breakpoint_here(&self) -> bool {
        self.breakpoints_here().next().is_some()
    }

    /// Those of them whose conditions hold, or cannot be evaluated.
    pub(super) fn code_hits(&self) -> Vec<StopReason> {
        let mut hits = Vec::new();
        for breakpoint in self.breakpoints_here() {
            let hit = StopReason::Breakpoint { id: breakpoint.id, is_temporary: breakpoint.is_temporary, error: None };
            hits.extend(self.if_condition_holds(breakpoint, || self.inspector().frame, hit));
        }
        hits
    }

    fn if_condition_holds(
        &self,
        breakpoint: &Breakpoint,
        frame: impl FnOnce() -> Frame,
        hit: StopReason,
    ) -> Option<StopReason> {
        let Some(condition) = &breakpoint.condition else { return Some(hit) };
        match self.inspect(frame()).holds(&condition.tree) {
            Ok(holds) => holds.then_some(hit),
            Err(error) => Some(StopReason::Breakpoint {
                id: breakpoint.id,
                is_temporary: breakpoint.is_temporary,
                error: Some(error),
            }),
        }
    }

    /// Counts each hit of a forward run, and ends the move at the first that is not to be ignored.
    pub(super) fn count_hits(&mut self, hits: Vec<StopReason>) -> Move {
        let mut outcome = Ok(());
        for hit in hits {
            let (StopReason::Breakpoint { id, .. } | StopReason::Watchpoint { id, .. }) = hit else { continue };
            let Some(breakpoint) = self.breakpoints.iter_mut().find(|breakpoint| breakpoint.id == id) else { continue };
            breakpoint.hits += 1;
            if breakpoint.ignore_count > 0 {
                breakpoint.ignore_count -= 1;
            } else if outcome.is_ok() {
                outcome = Err(hit);
            }
        }
        outcome
    }
}

impl Site {
    /// Where the simulator must stop for it.
    pub(super) fn parcels(&self) -> impl Iterator<Item = u32> + use<> {
        self.after.into_iter().chain([self.pc])
    }
}
