//! Moving forwards. A line is taken an instruction at a time. A call that is passed over runs at full speed, and so
//! does a loop once it has gone on for a while.

use std::rc::Rc;

use zsim_sim::Stop;

use super::{Event, Move, Session};
use crate::dwarf::Scope;
use crate::program::{Flow, Line};
use crate::stack::{self, Frame};

/// After this many more instructions than its function has parcels, it pays a step to work out how far it can run.
const PATIENCE: usize = 2000;

/// How a step treats calls and loops.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stride {
    Into,
    Over,
    /// As `Over`, and on past earlier lines of the same function.
    PastLoops,
}

impl<'a> Session<'a> {
    /// Turns the simulator's stop into the user's, if it is one.
    fn judge(&mut self, stop: &Stop) -> Move {
        match stop {
            Stop::Limit => Ok(()),
            Stop::Breakpoint | Stop::Watchpoint(_) => {
                let mut events = self.watch_events(stop);
                events.extend(self.code_events());
                events.retain(|event| self.counts(event));
                events.into_iter().next().map_or(Ok(()), Err)
            }
            _ => Err(Event::Stopped(stop.clone())),
        }
    }

    /// Runs to a cycle, or until one of `marks` is reached with `sp` at or above the mark's floor.
    fn run(&mut self, limit: u64, marks: &[(u32, u32)]) -> Move {
        self.arm(&marks.iter().map(|&(pc, _)| pc).collect::<Vec<_>>());
        loop {
            let stop = self.history.run(&mut self.simulator, limit);
            self.judge(&stop)?;
            let is_reached = |&(pc, floor): &(u32, u32)| pc == self.simulator.pc() && self.stack_pointer() >= floor;
            if stop == Stop::Limit || marks.iter().any(is_reached) {
                return Ok(());
            }
        }
    }

    /// The marks for the end of a call, which `longjmp` may bring about too.
    fn return_marks(&self, pc: u32, stack_pointer: u32) -> Vec<(u32, u32)> {
        self.program.landings().iter().chain(&[pc]).map(|&pc| (pc, stack_pointer)).collect()
    }

    /// Runs to the end of a function that has just been entered, and tells whether it returned to its caller.
    fn pass_call(&mut self) -> Result<bool, Event> {
        let link = self.simulator.register(self.program.machine().link_register()) as u32;
        self.run(u64::MAX, &self.return_marks(link, self.stack_pointer()))?;
        Ok(self.simulator.pc() == link)
    }

    /// Runs one instruction, and tells how it passed control.
    fn issue(&mut self) -> Result<Flow, Event> {
        let from = self.simulator.pc();
        let stop = self.history.step(&mut self.simulator);
        self.judge(&stop)?;
        Ok(self.flow_between(from, self.simulator.pc()))
    }

    /// As `issue`, but now and then it runs on to the next call, way out of the function, or parcel that may end the step.
    fn advance(&mut self, count: &mut usize, may_end: impl Fn(&Self, u32) -> bool) -> Result<Flow, Event> {
        let (program, here) = (self.program, self.simulator.pc());
        *count += 1;
        if *count < PATIENCE + program.function_code(here).len() || program.flow(here).0 != Flow::Onward {
            return self.issue();
        }
        *count = 0;
        let code = program.function_code(here);
        let marked = program.instructions(code.clone()).filter(|(pc, instruction)| {
            let stays = match program.flow(*pc).0 {
                Flow::Onward => true,
                Flow::Jump => program.target(instruction).is_some_and(|target| code.contains(&target)),
                Flow::Call | Flow::Return => false,
            };
            !stays || may_end(self, *pc)
        });
        let marks: Vec<(u32, u32)> = marked.map(|(pc, _)| pc).chain([code.end]).map(|pc| (pc, 0)).collect();
        self.run(u64::MAX, &marks).map(|()| Flow::Onward)
    }

    /// How an instruction passed control to the one that ran after it.
    pub(super) fn flow_between(&self, from: u32, to: u32) -> Flow {
        let (flow, next) = self.program.flow(from);
        // A function's last instruction may go to the function that follows it.
        let is_entry = || flow != Flow::Onward && self.program.function_code(to).start == to;
        if to != next || is_entry() { flow } else { Flow::Onward }
    }

    pub fn resume(&mut self, limit: u64) -> Move {
        self.leave();
        self.run(limit, &[])
    }

    /// Runs until one of some parcels, or until a frame returns.
    pub fn run_to(&mut self, parcels: &[u32], frame: Option<&Frame>) -> Move {
        let mut marks = frame.and_then(|frame| self.exit_marks(frame)).unwrap_or_default();
        marks.extend(parcels.iter().map(|&pc| (pc, 0)));
        self.leave();
        self.run(u64::MAX, &marks)
    }

    fn exit_marks(&self, frame: &Frame) -> Option<Vec<(u32, u32)>> {
        let own = (frame.activation.pc, frame.activation.base);
        let mut calls = stack::activations(self.program, &self.simulator).skip_while(|it| (it.pc, it.base) != own);
        Some(self.return_marks(calls.nth(1)?.pc, own.1.unwrap_or(self.stack_pointer())))
    }

    /// Runs until a frame has returned.
    pub fn finish(&mut self, frame: &Frame<'a>) -> Move {
        if !frame.is_inlined {
            return self.run_to(&[], Some(frame));
        }
        self.leave();
        if !frame.activation.is_innermost() {
            let floor = frame.activation.register(&self.simulator, self.program.machine().stack_pointer());
            self.run(u64::MAX, &self.return_marks(frame.activation.pc, floor.unwrap_or(0) as u32))?;
        }
        let (scope, mut count) = (&frame.scopes[0], 0);
        while scope.holds(self.simulator.pc()) {
            if self.advance(&mut count, |_, pc| !scope.holds(pc))? == Flow::Call {
                self.pass_call()?;
            }
        }
        Ok(())
    }

    pub fn step_instruction(&mut self, stride: Stride) -> Move {
        self.leave();
        if self.issue()? == Flow::Call && stride != Stride::Into { self.pass_call().map(drop) } else { Ok(()) }
    }

    /// Runs to the start of another of the user's lines. The library's code is never stopped in.
    pub fn step_line(&mut self, stride: Stride) -> Move {
        if stride == Stride::Into && self.hidden > 0 {
            (self.selected, self.hidden) = (0, self.hidden - 1);
            return Ok(());
        }
        let (program, is_over) = (self.program, stride != Stride::Into);
        let mut line = self.frames().next().and_then(|frame| frame.line);
        let (mut calls, mut code) = (self.leave(), program.function_code(self.simulator.pc()));
        // If the step ends at a parcel: how many inlined calls to hide there.
        let end_at = |session: &Self, line: Option<Line>, calls: &[Rc<Scope<'a>>], pc: u32| {
            (program.is_users(pc) && (line.is_some() || pc >= program.body_start(pc))).then_some(())?;
            let (seen, hidden) = session.line_within(is_over.then_some(calls), pc);
            let is_behind = seen.zip(line).is_some_and(|(seen, line)| seen.file == line.file && seen < line);
            (seen != line && !(is_behind && stride == Stride::PastLoops)).then_some(hidden)
        };
        let mut count = 0;
        loop {
            let was_users = program.is_users(self.simulator.pc());
            let mut flow = self.advance(&mut count, |session, pc| end_at(session, line, &calls, pc).is_some())?;
            let to = self.simulator.pc();
            let is_tail_call = flow == Flow::Jump
                && !code.contains(&to)
                && program.frames.at(to).is_some()
                && program.function_code(to).start == to;
            if (flow == Flow::Call || is_tail_call) && was_users && (is_over || !program.is_users(to)) {
                flow = if self.pass_call()? && !is_tail_call { Flow::Onward } else { Flow::Return };
            }
            let pc = self.simulator.pc();
            if flow == Flow::Call || flow == Flow::Return || is_tail_call {
                // After a return, the line that made the call is under way.
                let call = (flow == Flow::Return).then(|| pc.saturating_sub(1));
                (line, code) = (call.and_then(|call| program.line(call)), program.function_code(pc));
                calls = call.map(|call| program.inlined_calls(call)).unwrap_or_default();
            }
            if let Some(hidden) = end_at(self, line, &calls, pc) {
                self.hidden = hidden;
                return Ok(());
            }
        }
    }
}
