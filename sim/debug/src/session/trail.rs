//! Searching the past, by running stretches of it again.

use rustc_hash::FxHashSet;
use zsim_isa::{Register, TransferKind};
use zsim_sim::Stop;

use super::level::Level;
use super::{Move, Session, StopReason, check_stop};
use crate::unwind::{handlers, is_handler};

/// How many cycles of the past are listed at first, and at most.
const FIRST_STRETCH: u64 = 1 << 11;
const LONGEST_STRETCH: u64 = 1 << 20;

/// The state just before an instruction.
#[derive(Clone)]
pub(super) struct Moment {
    pub cycle: u64,
    pub pc: u32,
    pub stack_pointer: u32,
    /// If a handler is about to begin, the parcel at which it has interrupted the program.
    pub interrupted: Option<u32>,
    /// The views of the statements that begin then, if the trail is asked for those.
    pub statements: Vec<u32>,
}

/// A walk into the past, an instruction at a time.
pub(super) struct Trail {
    pub at: Moment,
    /// The moments just before, in order of time.
    earlier: Vec<Moment>,
    stretch: u64,
    lists_statements: bool,
}

impl Trail {
    /// It starts where the session is.
    pub fn new(session: &Session, lists_statements: bool) -> Trail {
        Trail { at: session.moment(lists_statements), earlier: Vec::new(), stretch: FIRST_STRETCH, lists_statements }
    }

    /// Goes back one instruction, and tells whether there was one.
    pub fn step_back(&mut self, session: &mut Session) -> Move<bool> {
        while self.earlier.is_empty() && self.at.cycle > 0 {
            session.seek(self.at.cycle.saturating_sub(self.stretch))?;
            while session.simulator.cycles() < self.at.cycle {
                self.earlier.push(session.moment(self.lists_statements));
                match check_stop(&session.history.get_mut().step(&mut session.simulator)) {
                    Ok(()) => {}
                    Err(StopReason::Interrupted) => return Err(StopReason::Interrupted),
                    Err(_) => break,
                }
            }
            // One instruction may be longer than any stretch so far.
            self.stretch *= 2;
            if !self.earlier.is_empty() {
                self.stretch = self.stretch.min(LONGEST_STRETCH);
            }
        }
        let Some(moment) = self.earlier.pop() else { return Ok(false) };
        self.at = moment;
        Ok(true)
    }

    /// As `step_back`, but past the whole of any handler that has just ended.
    pub fn step_back_past_handlers(&mut self, session: &mut Session) -> Move<bool> {
        let later = self.at.clone();
        if !self.step_back(session)? {
            return Ok(false);
        }
        // One handler may follow on another.
        let (pc, level) = (later.interrupted.unwrap_or(later.pc), Level::Returned(later.stack_pointer));
        while session.program.transfer(self.at.pc).0 == Some(TransferKind::Resume)
            && self.skip_to_entry(session, pc, level)?
        {
            if !self.step_back(session)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Goes back to the start of the handler that interrupted the program at a parcel, and tells whether there was one.
    pub fn skip_to_entry(&mut self, session: &mut Session, pc: u32, level: Level) -> Move<bool> {
        let is_entry = |moment: &Moment| moment.interrupted == Some(pc) && level.admits(moment.stack_pointer);
        let parcels = handlers(&session.simulator).collect();
        Ok(is_entry(&self.at) || self.skip_to(session, parcels, is_entry)?)
    }

    /// Goes back to the call that returns to a parcel at some level, and tells whether there was one.
    pub fn skip_to_call(&mut self, session: &mut Session, returns_to: u32, mut level: Level) -> Move<bool> {
        let Some(call) = session.program.call_before(returns_to) else { return Ok(false) };
        if let Level::Returned(floor) = level
            && session.program.moves_stack_pointer(call)
        {
            level = Level::AtOrAbove(floor);
        }
        self.skip_to(session, [call].into_iter().collect(), |moment| {
            moment.pc == call && level.admits(moment.stack_pointer)
        })
    }

    /// Goes back to the last moment that `is_wanted`, which must be at one of some parcels.
    fn skip_to(
        &mut self,
        session: &mut Session,
        parcels: FxHashSet<u32>,
        is_wanted: impl Fn(&Moment) -> bool,
    ) -> Move<bool> {
        let listed = self.earlier.iter().rposition(&is_wanted);
        self.earlier.truncate(listed.map_or(0, |index| index + 1));
        let mut found = self.earlier.pop();

        if found.is_none() {
            let end = self.at.cycle;
            session.stop_only_at(parcels);
            let cycle = session.last_stop(0, end, |session, _| {
                let moment = session.moment(false);
                (moment.cycle < end && is_wanted(&moment)).then_some(moment.cycle)
            })?;
            if let Some(cycle) = cycle {
                session.seek(cycle)?;
                found = Some(session.moment(self.lists_statements));
            }
        }
        let Some(moment) = found else { return Ok(false) };
        self.at = moment;
        Ok(true)
    }
}

impl Session {
    fn moment(&self, lists_statements: bool) -> Moment {
        let statements = if lists_statements { self.program.statements_at(self.pc()) } else { &[] };
        let begun = statements.iter().filter(|statement| self.state().begins(statement));
        Moment {
            cycle: self.simulator.cycles(),
            pc: self.pc(),
            stack_pointer: self.stack_pointer(),
            interrupted: is_handler(&self.simulator, self.pc())
                .then(|| self.simulator.register(Register::SAVED_PC) as u32),
            statements: begun.map(|statement| statement.view).collect(),
        }
    }

    /// Goes to a cycle of the past.
    pub(super) fn seek(&mut self, cycle: u64) -> Move {
        match self.history.get_mut().seek(&mut self.simulator, cycle) {
            Stop::Interrupted => Err(StopReason::Interrupted),
            _ => Ok(()),
        }
    }

    /// The same, whatever the user presses.
    pub(super) fn return_to(&mut self, cycle: u64) {
        while self.seek(cycle).is_err() {}
    }

    /// What `pick` makes of the last of the simulator's stops that it wants, from the cycle `floor` to `end`.
    pub(super) fn last_stop<T>(
        &mut self,
        floor: u64,
        mut end: u64,
        pick: impl Fn(&mut Session, &Stop) -> Option<T>,
    ) -> Move<Option<T>> {
        let mut last = None;
        // From each checkpoint to the next, the latest first.
        while last.is_none() && end >= floor.max(1) {
            self.history.get_mut().rewind(&mut self.simulator, end - 1);
            self.note_watched();
            let start = self.simulator.cycles();
            loop {
                match self.run_to_stop(end) {
                    stop @ (Stop::Breakpoint | Stop::Watchpoint(_)) => {
                        last = pick(self, &stop).filter(|_| self.simulator.cycles() >= floor).or(last);
                    }
                    Stop::Interrupted => return Err(StopReason::Interrupted),
                    _ => break,
                }
            }
            end = start;
        }
        Ok(last)
    }
}
