//! Moving backwards. Each move first finds the cycle that it is aiming for, by running stretches of the past again,
//! and then the last breakpoint or watchpoint on the way there.

use zsim_sim::Stop;

use super::{Event, Move, Session, Stride};
use crate::program::{Flow, Line};
use crate::stack::Frame;

/// How many cycles of the past are listed at first, and at most.
const FIRST_STRETCH: u64 = 1 << 11;
const LONGEST_STRETCH: u64 = 1 << 20;

/// The state just before an instruction.
#[derive(Clone, Copy)]
struct Moment {
    cycle: u64,
    pc: u32,
    stack_pointer: u32,
}

struct Interrupted;

type Search<T> = Result<Option<T>, Interrupted>;

/// A walk into the past.
struct Trail {
    at: Moment,
    /// The moments just before, in order of time.
    earlier: Vec<Moment>,
    stretch: u64,
}

impl Trail {
    fn behind(at: Moment) -> Trail {
        Trail { at, earlier: Vec::new(), stretch: FIRST_STRETCH }
    }

    fn step(&mut self, session: &mut Session) -> Search<Moment> {
        while self.earlier.is_empty() && self.at.cycle > 0 {
            session.seek(self.at.cycle.saturating_sub(self.stretch))?;
            while session.simulator.cycles() < self.at.cycle {
                self.earlier.push(session.moment());
                match session.history.step(&mut session.simulator) {
                    Stop::Interrupted => return Err(Interrupted),
                    Stop::Limit | Stop::Breakpoint | Stop::Watchpoint(_) => {}
                    _ => break,
                }
            }
            self.stretch =
                if self.earlier.is_empty() { 2 * self.stretch } else { LONGEST_STRETCH.min(2 * self.stretch) };
        }
        Ok(self.earlier.pop().inspect(|&moment| self.at = moment))
    }

    /// Goes back to the call that returns to a parcel, made with `sp` at or above a floor.
    fn skip_to_call(&mut self, session: &mut Session, returns_to: u32, floor: u32) -> Search<Moment> {
        let Some(call) = session.program.call_before(returns_to) else { return Ok(None) };
        let is_it = |moment: &Moment| moment.pc == call && moment.stack_pointer >= floor;
        let (listed, end) = (self.earlier.iter().rposition(is_it), self.at.cycle);
        self.earlier.truncate(listed.map_or(0, |index| index + 1));
        let found = match self.earlier.pop() {
            Some(moment) => Some(moment),
            None => {
                session.stop_at([call].into_iter().collect());
                session
                    .last_stop(0, end, |session, _| Some(session.moment()).filter(|it| it.cycle < end && is_it(it)))?
            }
        };
        Ok(found.inspect(|&moment| self.at = moment))
    }
}

/// A cycle to go back to, and how many inlined calls to hide there.
type Goal = (u64, usize);

impl<'a> Session<'a> {
    fn moment(&self) -> Moment {
        Moment { cycle: self.simulator.cycles(), pc: self.simulator.pc(), stack_pointer: self.stack_pointer() }
    }

    fn seek(&mut self, cycle: u64) -> Result<(), Interrupted> {
        if self.history.seek(&mut self.simulator, cycle) == Stop::Interrupted { Err(Interrupted) } else { Ok(()) }
    }

    /// What `pick` makes of the last stop that it wants, from `floor` to `end`.
    fn last_stop<T>(&mut self, floor: u64, mut end: u64, pick: impl Fn(&mut Self, &Stop) -> Option<T>) -> Search<T> {
        let mut last = None;
        while last.is_none() && end >= floor.max(1) {
            self.history.rewind(&mut self.simulator, end - 1);
            self.note_watched();
            let start = self.simulator.cycles();
            loop {
                match self.history.run(&mut self.simulator, end) {
                    stop @ (Stop::Breakpoint | Stop::Watchpoint(_)) => {
                        last = pick(self, &stop).filter(|_| self.simulator.cycles() >= floor).or(last);
                    }
                    Stop::Interrupted => return Err(Interrupted),
                    _ => break,
                }
            }
            end = start;
        }
        Ok(last)
    }

    /// Goes back to what `aim` finds, or else to the start, unless something stops it on the way.
    fn go_back(&mut self, aim: impl FnOnce(&mut Self, &mut Trail) -> Search<Goal>) -> Move {
        self.leave();
        let now = self.moment();
        let goal = aim(self, &mut Trail::behind(now));
        goal.and_then(|goal| self.approach(goal, now.cycle)).unwrap_or_else(|Interrupted| {
            self.return_to(now.cycle);
            Err(Event::Stopped(Stop::Interrupted))
        })
    }

    fn approach(&mut self, goal: Option<Goal>, now: u64) -> Result<Move, Interrupted> {
        let (floor, hidden) = goal.unwrap_or_default();
        let pick = |session: &mut Self, stop: &Stop| {
            let (moment, watch) = (session.moment(), session.watch_events(stop).into_iter().next());
            let code = session.code_events().into_iter().find(|_| moment.cycle < now);
            Some((moment, code.or(watch.filter(|_| moment.cycle > floor))?))
        };
        self.arm(&[]);
        let is_armed = self.breakpoints.iter().any(|breakpoint| breakpoint.is_enabled);
        let Some((mut moment, event)) = (if is_armed { self.last_stop(floor, now, pick)? } else { None }) else {
            self.seek(floor)?;
            self.hidden = hidden;
            return Ok(goal.map(|_| ()).ok_or(Event::StartOfHistory));
        };
        // A watchpoint is seen after the access, and the user wants to be before it.
        if let Event::Watchpoint { .. } = event {
            moment = Trail::behind(moment).step(self)?.unwrap_or(moment);
        }
        self.seek(moment.cycle)?;
        Ok(Err(event))
    }

    pub fn reverse(&mut self) -> Move {
        self.go_back(|_, _| Ok(None))
    }

    pub fn reverse_instruction(&mut self, stride: Stride) -> Move {
        self.go_back(|session, trail| {
            let later = trail.at;
            if let Some(moment) = trail.step(session)?
                && stride != Stride::Into
                && session.flow_between(moment.pc, later.pc) == Flow::Return
            {
                trail.skip_to_call(session, later.pc, later.stack_pointer)?;
            }
            Ok((later.cycle > 0).then_some((trail.at.cycle, 0)))
        })
    }

    /// Goes back to the call that made a frame, or to where an inlined one was entered.
    pub fn reverse_finish(&mut self, frame: &Frame<'a>, caller: &Frame<'a>) -> Move {
        self.go_back(|session, trail| {
            if !frame.is_inlined {
                let call = trail.skip_to_call(session, caller.activation.pc, frame.activation.base.unwrap_or(0))?;
                return Ok(call.map(|moment| (moment.cycle, 0)));
            }
            let function = session.program.function_code(frame.activation.at());
            while let Some(moment) = trail.step(session)? {
                if function.contains(&moment.pc) && !frame.scopes[0].holds(moment.pc) {
                    return Ok(Some((moment.cycle, 0)));
                }
            }
            Ok(None)
        })
    }

    /// Goes back to the start of the last of the user's lines that was begun.
    pub fn reverse_line(&mut self, stride: Stride) -> Move {
        let (program, is_over, mut calls) = (self.program, stride != Stride::Into, self.leave());
        self.go_back(|session, trail| {
            let (mut later, mut found) = (trail.at, None::<(Goal, Option<Line>)>);
            while let Some(mut moment) = trail.step(session)? {
                match session.flow_between(moment.pc, later.pc) {
                    Flow::Return => {
                        let is_passed = program.is_users(later.pc) && (is_over || !program.is_users(moment.pc));
                        let is_longjmp =
                            program.executable.function_at(moment.pc).is_some_and(|it| it.name.ends_with("longjmp"));
                        let call = if is_passed && !is_longjmp {
                            trail.skip_to_call(session, later.pc, later.stack_pointer)?
                        } else {
                            None
                        };
                        match call {
                            Some(call) => moment = call,
                            None => (found, calls) = (None, program.inlined_calls(moment.pc)),
                        }
                    }
                    Flow::Call if found.is_some() => break,
                    Flow::Call => calls = program.inlined_calls(moment.pc),
                    Flow::Onward | Flow::Jump => {}
                }
                later = moment;
                let is_shown = program.is_users(moment.pc) && moment.pc >= program.body_start(moment.pc);
                let (line, hidden) = session.line_within(is_over.then_some(&calls), moment.pc);
                if found.is_some_and(|(_, begun)| !is_shown || begun != line) {
                    break;
                }
                found = is_shown.then_some(((moment.cycle, hidden), line));
            }
            Ok(found.map(|(goal, _)| goal))
        })
    }
}
