//! One program being debugged: where it is in time, which frame is selected, and the ways to move.

mod backward;
mod breakpoints;
mod forward;
mod locations;

use std::rc::Rc;

use anyhow::{Result, anyhow, bail};
use rustc_hash::FxHashSet;
use zsim_sim::{Simulator, Stop};

pub use breakpoints::{Breakpoint, Trigger};
pub use forward::Stride;

use crate::dwarf::Scope;
use crate::expression::{Context, Expression, Remembered};
use crate::history::History;
use crate::program::{Line, Program};
use crate::stack::{self, Frame};
use crate::value::Value;

/// Why a move did not end where it was meant to.
pub enum Event {
    /// With the error, if its condition could not be evaluated.
    Breakpoint {
        number: u32,
        error: Option<anyhow::Error>,
    },
    /// With the watched bytes before and after the access.
    Watchpoint {
        number: u32,
        before: Vec<u8>,
        after: Vec<u8>,
    },
    Stopped(Stop),
    StartOfHistory,
}

impl Event {
    pub fn is_hit(&self) -> bool {
        matches!(self, Event::Breakpoint { error: None, .. } | Event::Watchpoint { .. })
    }
}

pub type Move = Result<(), Event>;

pub struct Session<'a> {
    pub program: &'a Program<'a>,
    pub simulator: Simulator,
    pub history: History,
    pub breakpoints: Vec<Breakpoint>,
    pub remembered: Remembered,
    /// The number of the selected frame.
    pub selected: usize,
    /// How many inlined calls are shown as yet to be made, because `next` has stopped at their first instruction.
    hidden: usize,
    /// The parcels at which the simulator stops.
    armed: FxHashSet<u32>,
}

impl<'a> Session<'a> {
    pub fn new(program: &'a Program<'a>, mut simulator: Simulator) -> Session<'a> {
        let (history, (breakpoints, remembered, armed)) = (History::new(&mut simulator), Default::default());
        Session { program, simulator, history, breakpoints, remembered, selected: 0, hidden: 0, armed }
    }

    /// Innermost first. There is always one.
    pub fn frames(&self) -> impl Iterator<Item = Frame<'a>> {
        stack::frames(self.program, &self.simulator).skip(self.hidden)
    }

    pub fn context(&self) -> Context<'a, '_> {
        self.context_in(self.frames().take(self.selected + 1).last().expect("the innermost frame is always known"))
    }

    pub fn context_in(&self, frame: Frame<'a>) -> Context<'a, '_> {
        Context { program: self.program, simulator: &self.simulator, frame, remembered: &self.remembered }
    }

    fn stack_pointer(&self) -> u32 {
        self.simulator.register(self.program.machine().stack_pointer()) as u32
    }

    /// Gets ready to move, and gives the inlined calls that the innermost frame was shown to be in.
    fn leave(&mut self) -> Vec<Rc<Scope<'a>>> {
        let mut calls = self.program.inlined_calls(self.simulator.pc());
        calls.truncate(calls.len() - self.hidden);
        (self.selected, self.hidden) = (0, 0);
        self.arm(&[]);
        self.note_watched();
        calls
    }

    /// A parcel's line as seen from within some inlined calls, and how many further calls that hides.
    fn line_within(&self, calls: Option<&[Rc<Scope<'a>>]>, pc: u32) -> (Option<Line<'a>>, usize) {
        let Some(calls) = calls else { return (self.program.line(pc), 0) };
        let own = self.program.inlined_calls(pc);
        let shared = own.iter().zip(calls).take_while(|(own, other)| own.die == other.die).count();
        (own.get(shared).map_or(self.program.line(pc), |call| call.call), own.len() - shared)
    }

    pub fn restart(&mut self) {
        self.leave();
        self.history.restart(&mut self.simulator);
    }

    /// Goes to a cycle, earlier or later, past any breakpoints.
    pub fn go_to(&mut self, cycle: u64) -> Move {
        self.leave();
        self.stop_at(FxHashSet::default());
        match self.history.seek(&mut self.simulator, cycle) {
            Stop::Limit => Ok(()),
            stop => Err(Event::Stopped(stop)),
        }
    }

    /// Makes the simulator run the last instructions again, so that it remembers them.
    pub fn replay_recent(&mut self) {
        let now = self.simulator.cycles();
        self.return_to(now.saturating_sub(1 << 12));
        while self.simulator.cycles() < now
            && matches!(
                self.history.step(&mut self.simulator),
                Stop::Limit | Stop::Breakpoint | Stop::Watchpoint(_) | Stop::Interrupted
            )
        {}
    }

    /// Goes to a moment that has been seen before, whatever the user presses.
    fn return_to(&mut self, cycle: u64) {
        while self.history.seek(&mut self.simulator, cycle) == Stop::Interrupted {}
    }

    /// Evaluates an expression, which may be an assignment.
    pub fn perform(&mut self, expression: &Expression) -> Result<Value> {
        let context = self.context();
        let Expression::Assign(operator, sides) = expression else { return context.evaluate(expression) };
        let mut source = context.evaluate(&sides[1])?;
        if let Some(operator) = operator {
            source = context.binary(operator, context.evaluate(&sides[0])?, source)?;
        }
        match &sides[0] {
            Expression::Dollar(name) if context.is_free(name) => {
                let value = source.snapshot(&self.simulator)?;
                self.remembered.named.insert(name.clone(), value.clone());
                return Ok(value);
            }
            Expression::Dollar(name) if name == "pc" => {
                let pc = context.parcel(source)?;
                self.simulator.set_pc(pc).map_err(|cause| anyhow!("{cause}"))?;
                (self.selected, self.hidden) = (0, 0);
            }
            Expression::Dollar(name) if name == "bank" => {
                let (bank, count) = (context.number(source)?.integer(), self.program.machine().banks.count);
                if !(0..count.into()).contains(&bank) {
                    bail!("the banks are numbered from 0 to {}", count - 1);
                }
                self.simulator.set_bank(bank as u32);
            }
            left => {
                let target = context.evaluate(left)?;
                let bytes = context.converted(&target, source)?;
                target.write(&mut self.simulator, &bytes)?;
                self.history.branch(&mut self.simulator);
                return Ok(target);
            }
        }
        self.history.branch(&mut self.simulator);
        self.context().evaluate(&sides[0])
    }
}
