//! What is said at each stop: why, where, the displays, and the cycle.

use zsim_asm::code_address;
use zsim_sim::Stop;

use super::{Debugger, say};
use crate::session::{Breakpoint, Event, Move, Trigger};
use crate::stack::Frame;
use crate::value::{Format, Value};

/// How much of the place to show.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// The source line, and the frame if it has changed.
    Line,
    Frame,
    /// As `Line`, with the next instruction.
    Instruction,
}

impl<'a> Debugger<'a> {
    /// Such as `area (r=0x1000) at area.c:13`.
    pub(super) fn frame_text(&self, frame: &Frame<'a>) -> String {
        let (context, place) = (self.session.context_in(frame.clone()), frame.line.map(|line| format!(" at {line}")));
        let parameters = frame.variables().filter(|variable| variable.is_parameter).map(|parameter| {
            let value = Value::variable(context.program, context.simulator, frame, parameter.die);
            format!("{}={}", parameter.name, context.printer(Format::default()).show_briefly(&value))
        });
        let place = place.unwrap_or_else(|| format!(" at {:#x}", code_address(frame.activation.pc)));
        let inlined = if frame.is_inlined { " [inlined]" } else { "" };
        format!("{} ({}){place}{inlined}", frame.name, parameters.collect::<Vec<_>>().join(", "))
    }

    fn frame_identity(&self) -> Option<(&'a str, Option<u32>)> {
        self.session.frames().next().map(|frame| (frame.name, frame.activation.base))
    }

    /// Makes a move, and reports the stop.
    pub(super) fn travel(&mut self, detail: Detail, go: impl FnOnce(&mut Self) -> Move) {
        let arrived = self.announce(detail, go);
        self.conclude(self.session.simulator.cycles(), arrived.is_some());
    }

    /// Makes a move, and says why and where it stopped. It gives whether the move went as far as it was meant to, or
    /// `None` if the program has exited.
    pub(super) fn announce(&mut self, detail: Detail, go: impl FnOnce(&mut Self) -> Move) -> Option<bool> {
        let (before, start) = (self.frame_identity(), self.session.simulator.cycles());
        let event = go(self).err();
        let host = self.session.simulator.host();
        host.flush().ok();
        if host.line_is_open() && std::mem::replace(&mut self.traffic, host.terminal_traffic()) != self.traffic {
            say!(self, "");
        }
        if let Some(Event::Stopped(Stop::Exited(status))) = event {
            say!(self, "The program exited with status {status}.");
            return None;
        }
        let is_backwards = self.session.simulator.cycles() < start;
        let lead = event.as_ref().map(|event| self.explain(event, is_backwards)).unwrap_or_default();
        let frame = self.session.context().frame;
        if event.is_some() || detail == Detail::Frame || before != self.frame_identity() {
            say!(self, "{lead}{}", self.frame_text(&frame));
        }
        let has_source = self.show_line(frame.line);
        if detail == Detail::Instruction || !has_source || matches!(event, Some(Event::Stopped(Stop::Fault(_)))) {
            say!(self, "{}", self.instruction_line(self.session.simulator.pc()));
        }
        Some(event.is_none())
    }

    /// Ends the report of a stop at a cycle.
    pub(super) fn conclude(&mut self, clock: u64, is_running: bool) {
        if is_running {
            self.show_displays();
        }
        say!(self, "[cycle {clock}, {:+}]", i128::from(clock) - i128::from(self.clock));
        self.clock = clock;
    }

    /// Says what happened, and gives the words that go before the frame.
    fn explain(&mut self, event: &Event, is_backwards: bool) -> String {
        match event {
            Event::StartOfHistory => say!(self, "This is the start of the program."),
            Event::Stopped(Stop::Fault(fault)) => say!(self, "Fault at cycle {}: {}", fault.cycle, fault.cause),
            Event::Stopped(Stop::OutputClosed) => say!(self, "The program's output has been closed."),
            Event::Stopped(_) => say!(self, "Interrupted."),
            Event::Breakpoint { number, error } => {
                if let Some(error) = error {
                    say!(self, "The condition of breakpoint {number} cannot be evaluated: {error}");
                }
                let is_spent = |it: &mut Breakpoint| it.number == *number && it.is_temporary;
                let was_temporary = self.session.breakpoints.extract_if(.., is_spent).count() > 0;
                return format!("{} {number}, ", if was_temporary { "Temporary breakpoint" } else { "Breakpoint" });
            }
            Event::Watchpoint { number, before, after } => {
                let breakpoint = self.session.breakpoints.iter().find(|breakpoint| breakpoint.number == *number);
                let Some(Trigger::Data(watched)) = breakpoint.map(|it| &it.trigger) else { return String::new() };
                let printer = self.session.context().printer(Format::default());
                let [old, new] = [before, after].map(|bytes| printer.show(&watched.value.holding(bytes)));
                say!(self, "Watchpoint {number}: {}", watched.text);
                match (before == after, is_backwards) {
                    (true, _) => say!(self, "Value = {new}"),
                    (false, false) => say!(self, "Old value = {old}\nNew value = {new}"),
                    (false, true) => {
                        say!(self, "Old value = {new}\nNew value = {old}\nThe next instruction makes it {new}.")
                    }
                }
            }
        }
        String::new()
    }
}
