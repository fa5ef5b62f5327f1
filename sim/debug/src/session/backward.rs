//! Moving backwards. Each move first finds the time that it is aiming for, and then the last breakpoint or watchpoint
//! on the way there.

use std::sync::Arc;

use zsim_asm::debug::read::Line;
use zsim_diag::Result;
use zsim_isa::TransferKind;
use zsim_sim::Stop;

use super::level::Level;
use super::stepping::Viewpoint;
use super::trail::{Moment, Trail};
use super::{Move, Progress, Session, StopReason, Stride};
use crate::frame::Frame;
use crate::program::Program;

/// A point in time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Time {
    cycle: u64,
    progress: Progress,
}

impl Time {
    const START: Time = Time { cycle: 0, progress: Progress::BeforeStatements };

    /// Just as an instruction is about to run.
    fn of_instruction(moment: &Moment) -> Time {
        Time { cycle: moment.cycle, progress: Progress::AfterStatements }
    }
}

/// Where a move is aiming for.
#[derive(Clone, Copy)]
struct Aim {
    time: Time,
    hidden_calls: usize,
}

impl From<Time> for Aim {
    fn from(time: Time) -> Aim {
        Aim { time, hidden_calls: 0 }
    }
}

/// The search for the start of the last line that was begun.
struct LineSearch<'a> {
    program: &'a Program,
    viewpoint: Viewpoint,
    now: Time,
    /// The earliest point of that line so far.
    found: Option<(Aim, Option<Line>)>,
}

impl LineSearch<'_> {
    /// Takes in one more moment, and tells whether the search goes on.
    fn look_at(&mut self, moment: &Moment) -> bool {
        if self.program.function_with_statements(moment.pc).is_none() {
            let shown = self.viewpoint.of_instruction(self.program, moment.pc);
            return match shown.filter(|_| moment.pc >= self.program.body_start(moment.pc)) {
                Some((line, hidden_calls)) => {
                    self.extend(Aim { time: Time::of_instruction(moment), hidden_calls }, line)
                }
                None => self.found.is_none(),
            };
        }
        for statement in self.program.statements_at(moment.pc).iter().rev() {
            let time = Time { cycle: moment.cycle, progress: Progress::AtStatement(statement.view) };
            let is_shown = moment.statements.contains(&statement.view) && self.viewpoint.shows(self.program, statement);
            if is_shown && time < self.now && !self.extend(time.into(), Some(statement.line.clone())) {
                return false;
            }
        }
        true
    }

    fn extend(&mut self, aim: Aim, line: Option<Line>) -> bool {
        let is_same_line = self.found.as_ref().is_none_or(|(_, found)| *found == line);
        if is_same_line {
            self.found = Some((aim, line));
        }
        is_same_line
    }

    /// Whether what has been found is a statement, and so surely the start of something.
    fn has_statement(&self) -> bool {
        self.found.as_ref().is_some_and(|(aim, _)| matches!(aim.time.progress, Progress::AtStatement(_)))
    }
}

/// A `reti` that ends no handler is how some kernels return from a call that has switched tasks.
fn is_return(kind: TransferKind) -> bool {
    matches!(kind, TransferKind::Return | TransferKind::Resume)
}

impl Session {
    /// Goes back to the call or the interrupt that made the selected frame, or to where an inlined one was entered.
    pub fn reverse_finish(&mut self) -> Result<StopReason> {
        let (frame, caller) = self.selected_frame_and_caller()?;
        let outcome = if !frame.is_inlined {
            let level = self.level_of(&caller.activation);
            self.go_back(|session| {
                let mut trail = Trail::new(session, false);
                let is_found = if caller.is_interrupted() {
                    trail.skip_to_entry(session, caller.pc(), level)? && trail.step_back(session)?
                } else {
                    trail.skip_to_call(session, caller.pc(), level)?
                };
                Ok(is_found.then(|| Time::of_instruction(&trail.at).into()))
            })
        } else {
            self.go_back(|session| session.before_inlined_call(&frame))
        };
        Ok(self.conclude(outcome))
    }

    /// The last statement, or else instruction, of a frame's own function that was outside that frame.
    fn before_inlined_call(&mut self, frame: &Frame) -> Move<Option<Aim>> {
        let program = Arc::clone(&self.program);
        let Some(scope) = frame.own_scope() else { return Ok(None) };
        let code = program.function_code(frame.at());
        let has_statements = program.function_with_statements(frame.at()).is_some();
        let now = self.now();

        let mut trail = Trail::new(self, has_statements);
        loop {
            let moment = &trail.at;
            let statements = program.statements_at(moment.pc).iter().filter(|_| code.contains(&moment.pc));
            for statement in statements.rev().filter(|statement| moment.statements.contains(&statement.view)) {
                let time = Time { cycle: moment.cycle, progress: Progress::AtStatement(statement.view) };
                if time < now && program.inlined_calls_of(statement).iter().all(|call| call.die != scope.die) {
                    return Ok(Some(time.into()));
                }
            }
            if !has_statements && moment.cycle < now.cycle && code.contains(&moment.pc) && !scope.holds(moment.pc) {
                return Ok(Some(Time::of_instruction(moment).into()));
            }
            if !trail.step_back_past_handlers(self)? {
                return Ok(None);
            }
        }
    }

    pub(super) fn reverse_resume(&mut self) -> Move {
        self.go_back(|_| Ok(None))
    }

    pub(super) fn reverse_instruction(&mut self, stride: Stride) -> Move {
        self.go_back(|session| {
            let mut trail = Trail::new(session, false);
            let later = trail.at.clone();
            let has_moved = match stride {
                Stride::Into => trail.step_back(session)?,
                _ => trail.step_back_past_handlers(session)?,
            };
            if !has_moved {
                return Ok(None);
            }
            let to = later.interrupted.unwrap_or(later.pc);
            if stride != Stride::Into && session.program.transfer_between(trail.at.pc, to).is_some_and(is_return) {
                trail.skip_to_call(session, to, Level::Returned(later.stack_pointer))?;
            }
            Ok(Some(Time::of_instruction(&trail.at).into()))
        })
    }

    /// Goes back to the start of the last of the user's lines that was begun.
    pub(super) fn reverse_line(&mut self, stride: Stride) -> Move {
        let program = Arc::clone(&self.program);
        let viewpoint =
            Viewpoint { passes_over_calls: stride != Stride::Into, inlined_calls: self.shown_inlined_calls() };
        let search = LineSearch { program: &program, viewpoint, now: self.now(), found: None };
        self.go_back(|session| session.find_line_start(search))
    }

    fn find_line_start(&mut self, mut search: LineSearch) -> Move<Option<Aim>> {
        let program = search.program;
        let mut trail = Trail::new(self, true);
        let mut goes_on = trail.at.statements.is_empty() || search.look_at(&trail.at);
        while goes_on {
            let later = trail.at.clone();
            if !trail.step_back_past_handlers(self)? {
                break;
            }
            let from = trail.at.pc;
            let is_entry = later.interrupted.is_some();
            match if is_entry { Some(TransferKind::Call) } else { program.transfer_between(from, later.pc) } {
                Some(kind) if is_return(kind) => {
                    let is_passed =
                        program.is_users(later.pc) && (search.viewpoint.passes_over_calls || !program.is_users(from));
                    let is_longjmp =
                        program.executable.function_at(from).is_some_and(|it| it.name.ends_with("longjmp"));
                    if !(is_passed
                        && !is_longjmp
                        && trail.skip_to_call(self, later.pc, Level::Returned(later.stack_pointer))?)
                    {
                        if search.has_statement() {
                            break;
                        }
                        // What followed the return was only the rest of the line that made the call.
                        search.found = None;
                        search.viewpoint.inlined_calls = program.inlined_calls_at(from);
                    }
                }
                Some(TransferKind::Call) if search.found.is_some() => break,
                Some(TransferKind::Call) => search.viewpoint.inlined_calls = program.inlined_calls_at(from),
                _ => {}
            }
            goes_on = search.look_at(&trail.at);
        }
        Ok(search.found.map(|(aim, _)| aim))
    }

    fn now(&self) -> Time {
        Time { cycle: self.simulator.cycles(), progress: self.progress }
    }

    /// Goes back to what `find_aim` finds, or else to the start, unless something stops it on the way. If the user
    /// interrupts it, nothing has moved.
    fn go_back(&mut self, find_aim: impl FnOnce(&mut Session) -> Move<Option<Aim>>) -> Move {
        self.prepare_to_move();
        let now = self.now();
        let outcome = find_aim(self).and_then(|aim| self.approach(aim, now));
        if let Err(StopReason::Interrupted) = outcome {
            self.return_to(now.cycle);
            self.progress = now.progress;
        }
        outcome
    }

    fn approach(&mut self, aim: Option<Aim>, now: Time) -> Move {
        let floor = aim.map_or(Time::START, |aim| aim.time);
        self.arm(&[]);
        let mut hit = None;
        if self.breakpoints.iter().any(|breakpoint| breakpoint.is_enabled) {
            hit = self.last_stop(floor.cycle, now.cycle, |session, stop| session.last_hit_here(stop, floor, now))?;
        }

        let Some((mut time, reason)) = hit else {
            self.seek(floor.cycle)?;
            self.progress = floor.progress;
            self.hidden_calls = aim.ok_or(StopReason::StartOfHistory)?.hidden_calls;
            return Ok(());
        };
        self.seek(time.cycle)?;
        // A watchpoint is seen after the access, and the user wants to be before it.
        if let StopReason::Watchpoint { .. } = reason {
            let mut trail = Trail::new(self, false);
            trail.step_back(self)?;
            time = Time::of_instruction(&trail.at);
            self.seek(time.cycle)?;
        }
        self.progress = time.progress;
        Err(reason)
    }

    /// The latest hit at one of the simulator's stops that lies from `floor` up to `now`.
    fn last_hit_here(&mut self, stop: &Stop, floor: Time, now: Time) -> Option<(Time, StopReason)> {
        let cycle = self.simulator.cycles();
        self.progress = Progress::BeforeStatements;
        let mut last =
            self.watch_hits(stop).into_iter().next().filter(|_| cycle > floor.cycle).map(|hit| (self.now(), hit));
        if cycle < now.cycle {
            last = self.code_hits().into_iter().next().map(|hit| (self.now(), hit)).or(last);
        }

        let program = Arc::clone(&self.program);
        for statement in program.statements_at(self.pc()) {
            self.progress = Progress::AtStatement(statement.view);
            if (floor..now).contains(&self.now()) && self.has_breakpoint_here() && self.state().begins(statement) {
                last = self.code_hits().into_iter().next().map(|hit| (self.now(), hit)).or(last);
            }
        }
        last
    }
}
