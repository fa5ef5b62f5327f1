//! Running forwards at full speed: to a breakpoint, a location or the end of a call.

use std::sync::Arc;

use zsim_asm::debug::read::Statement;
use zsim_diag::Result;
use zsim_isa::TransferKind;
use zsim_sim::Stop;

use super::level::Level;
use super::{Location, Move, Progress, Session, StopReason, Stride, check_stop};
use crate::frame::Frame;
use crate::program::Site;
use crate::unwind::{Activation, activations};
use crate::value::Value;

/// In which calls reaching a location ends a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    AnyCall,
    /// Not in a recursive call that the selected frame makes of its own function.
    NotInRecursion,
}

/// A parcel that ends a run if it is reached at some level.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub pc: u32,
    pub level: Level,
}

/// What ends a run, besides the user's breakpoints.
#[derive(Default)]
pub(super) struct Goal {
    marks: Vec<Mark>,
    sites: Vec<Site>,
    /// A frame whose recursive calls pass the sites.
    outside: Option<Frame>,
}

impl Goal {
    pub(super) fn marks(marks: Vec<Mark>) -> Goal {
        Goal { marks, ..Goal::default() }
    }

    fn is_met(&self, session: &Session) -> bool {
        let is_at_mark = |mark: &Mark| mark.pc == session.pc() && session.is_at_level(mark.level);
        if session.view().is_none() && self.marks.iter().any(is_at_mark) {
            return true;
        }
        self.sites.iter().any(|site| session.is_at(site)) && !self.is_in_recursion(session)
    }

    fn is_in_recursion(&self, session: &Session) -> bool {
        let Some(outer) = &self.outside else { return false };
        let is_deeper = |frame: &Frame| match frame.address().cmp(&outer.address()) {
            std::cmp::Ordering::Equal => frame.inlined_depth > outer.inlined_depth,
            order => order.is_lt(),
        };
        session.frames().next().is_some_and(|frame| frame.name == outer.name && is_deeper(&frame))
    }
}

impl Session {
    /// Runs to a location, or until the selected frame returns.
    pub fn run_to(&mut self, location: &Location, reach: Reach) -> Result<StopReason> {
        let frame = self.inspector().frame;
        let has_caller = self.selected_frame_and_caller().is_ok();
        let goal = Goal {
            sites: self.sites(location)?,
            marks: if has_caller { self.exit_marks(&frame) } else { Vec::new() },
            outside: (reach == Reach::NotInRecursion).then_some(frame),
        };
        self.prepare_to_move();
        let outcome = self.run(u64::MAX, &goal);
        Ok(self.conclude(outcome))
    }

    /// Runs until the selected frame has returned. It also gives the result, if that is known.
    pub fn finish(&mut self) -> Result<(StopReason, Option<Value>)> {
        let (frame, caller) = self.selected_frame_and_caller()?;
        let goal = Goal::marks(self.exit_marks(&frame));
        let outcome = if frame.is_inlined {
            self.finish_inlined(&frame)
        } else {
            self.prepare_to_move();
            self.run(u64::MAX, &goal)
        };
        let has_returned = outcome.is_ok() && self.pc() == caller.pc();
        let result = if has_returned { self.result_of(&frame) } else { None };
        Ok((self.conclude(outcome), result))
    }

    pub(super) fn resume(&mut self, limit: u64) -> Move {
        self.prepare_to_move();
        self.run(limit, &Goal::default())
    }

    pub(super) fn step_instruction(&mut self, stride: Stride) -> Move {
        self.prepare_to_move();
        self.pass_statements(|_, _| false)?;
        if stride == Stride::Into {
            self.issue_alone()?;
        } else if self.issue()? == Some(TransferKind::Call) {
            self.pass_call()?;
        }
        self.pass_statements(|_, _| false).map(drop)
    }

    /// Runs to a cycle or a goal. At a mark, it stops before any statements that begin there.
    pub(super) fn run(&mut self, limit: u64, goal: &Goal) -> Move {
        let marked = goal.marks.iter().map(|mark| mark.pc);
        self.arm(&marked.chain(goal.sites.iter().flat_map(Site::parcels)).collect::<Vec<_>>());
        loop {
            if self.pass_statements(|session, _| goal.is_met(session))? {
                return Ok(());
            }
            let start = self.simulator.cycles();
            let stop = self.run_to_stop(limit);
            self.arrive(start, &stop)?;
            if stop == Stop::Limit || goal.is_met(self) {
                return Ok(());
            }
        }
    }

    /// Runs one instruction, and any handler that is entered after it. Tells how the instruction passed control
    /// elsewhere, if it did.
    pub(super) fn issue(&mut self) -> Move<Option<TransferKind>> {
        let from = self.pc();
        self.issue_alone()?;
        if let Some(entry) = self.simulator.recent().last().and_then(|issued| issued.entry) {
            let marks = self.return_marks(entry.interrupted, Level::Returned(self.stack_pointer()));
            self.run(u64::MAX, &Goal::marks(marks))?;
            if self.pc() != entry.interrupted {
                return Ok(Some(TransferKind::Return));
            }
        }
        Ok(self.program.transfer_between(from, self.pc()))
    }

    fn issue_alone(&mut self) -> Move {
        let start = self.simulator.cycles();
        let stop = self.step_to_stop();
        self.arrive(start, &stop)
    }

    /// Takes in a stop of the simulator, which had been running since the cycle `start`.
    fn arrive(&mut self, start: u64, stop: &Stop) -> Move {
        if matches!(stop, Stop::Fault(_) | Stop::Exited(_)) {
            self.progress = Progress::AfterStatements;
        } else if self.simulator.cycles() != start {
            self.progress = Progress::BeforeStatements;
        }
        if let Stop::Breakpoint | Stop::Watchpoint(_) = stop {
            let mut hits = self.watch_hits(stop);
            hits.extend(self.code_hits());
            self.count_hits(hits)?;
        }
        check_stop(stop)
    }

    /// Goes through the rest of the statements that begin at the next instruction, heeding their breakpoints. It tells
    /// whether it has stopped at one that `is_wanted`.
    pub(super) fn pass_statements(&mut self, is_wanted: impl Fn(&Session, &Statement) -> bool) -> Move<bool> {
        let program = Arc::clone(&self.program);
        for statement in program.statements_at(self.pc()) {
            let at_statement = Progress::AtStatement(statement.view);
            if at_statement <= self.progress {
                continue;
            }
            self.progress = at_statement;
            // A condition may be costly, so it is tested only where the answer matters.
            let is_wanted = is_wanted(self, statement);
            if (is_wanted || self.has_breakpoint_here()) && self.state().begins(statement) {
                self.count_hits(self.code_hits())?;
                if is_wanted {
                    return Ok(true);
                }
            }
        }
        self.progress = Progress::AfterStatements;
        Ok(false)
    }

    /// Runs to the end of a function that has just been entered, and tells whether it returned to its caller.
    pub(super) fn pass_call(&mut self) -> Move<bool> {
        let link = self.simulator.register(self.program.machine().link_register()) as u32;
        self.run(u64::MAX, &Goal::marks(self.return_marks(link, Level::Returned(self.stack_pointer()))))?;
        Ok(self.pc() == link)
    }

    /// The marks for the end of a call, which `longjmp` may bring about too.
    pub(super) fn return_marks(&self, returns_to: u32, level: Level) -> Vec<Mark> {
        let (Level::AtOrAbove(floor) | Level::Returned(floor) | Level::InFrame(floor)) = level;
        let longjmps = self.program.longjmp_targets().iter().map(|&pc| Mark { pc, level: Level::AtOrAbove(floor) });
        longjmps.chain([Mark { pc: returns_to, level }]).collect()
    }

    /// The level at which an activation will go on.
    pub(super) fn level_of(&self, activation: &Activation) -> Level {
        match activation.register(&self.simulator, self.program.machine().stack_pointer()) {
            Some(stack_pointer) => Level::Returned(stack_pointer as u32),
            None => Level::AtOrAbove(self.stack_pointer()),
        }
    }

    /// The marks for the end of the real call that a frame is in. There are none if its caller is unknown.
    fn exit_marks(&self, frame: &Frame) -> Vec<Mark> {
        let calls = activations(&self.program, &self.simulator, None);
        match calls.skip_while(|call| (call.pc, call.base) != (frame.pc(), frame.address())).nth(1) {
            Some(caller) => self.return_marks(caller.pc, self.level_of(&caller)),
            None => Vec::new(),
        }
    }
}
