//! What is said at each stop: why, where, the displays, and the cycle.

use std::sync::Arc;

use zsim_asm::code_address;
use zsim_debug::{BreakpointId, Format, Frame, StopReason, Trigger, Value, VariableKind};

use super::{Prompt, say};

/// How much of the place to show.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// The source line, and the frame if it has changed.
    Line,
    Frame,
    /// As `Line`, with the next instruction.
    Instruction,
}

/// Where a move began.
pub struct Departure {
    call: Option<(Arc<str>, Option<u32>)>,
    clock: u64,
}

impl Prompt {
    /// Such as `area (r=0x1000) at area.c:13`.
    pub(super) fn frame_text(&self, frame: &Frame) -> String {
        let inspector = self.session.inspect(frame.clone());
        let mut parameters = Vec::new();
        for parameter in inspector.variables(VariableKind::Parameter) {
            let ty = parameter.value.ty();
            let is_brief = !ty.is_record() && ty.element().is_none();
            let text = if is_brief { inspector.format(&parameter.value, Format::Natural) } else { "...".to_owned() };
            parameters.push(format!("{}={text}", parameter.name));
        }
        let place = frame.line.as_ref().map_or_else(|| format!("{:#x}", code_address(frame.pc())), ToString::to_string);
        let inlined = if frame.is_inlined { " [inlined]" } else { "" };
        let interrupted = if frame.is_interrupted() { " [interrupted]" } else { "" };
        format!("{} ({}) at {place}{inlined}{interrupted}", frame.name, parameters.join(", "))
    }

    pub(super) fn departure(&self) -> Departure {
        let call = self.session.frames().next().map(|frame| (Arc::clone(&frame.name), frame.address()));
        Departure { call, clock: self.session.clock() }
    }

    /// Reports a stop in full.
    pub(super) fn report(&mut self, departure: &Departure, reason: &StopReason, detail: Detail) {
        self.report_place(departure, reason, detail);
        self.report_end(departure, reason);
    }

    /// Says why and where a move has stopped.
    pub(super) fn report_place(&mut self, departure: &Departure, reason: &StopReason, detail: Detail) {
        self.end_programs_line();
        let mut lead = String::new();
        match reason {
            StopReason::Arrived => {}
            StopReason::Exited(status) => return say!(self, "The program exited with status {status}."),
            StopReason::StartOfHistory => say!(self, "This is the start of the program."),
            StopReason::Fault(fault) => say!(self, "Fault at cycle {}: {}", fault.cycle, fault.cause),
            StopReason::OutputClosed => say!(self, "The program's output has been closed."),
            StopReason::Interrupted => say!(self, "Interrupted."),
            StopReason::Breakpoint { id, is_temporary, error } => {
                if let Some(error) = error {
                    say!(self, "The condition of breakpoint {id} cannot be evaluated: {}", error.summary());
                }
                lead = format!("{} {id}, ", if *is_temporary { "Temporary breakpoint" } else { "Breakpoint" });
            }
            StopReason::Watchpoint { id, before, after } => {
                self.report_watchpoint(*id, before, after, self.session.clock() < departure.clock);
            }
        }

        let frame = self.session.inspector().frame().clone();
        let has_arrived = matches!(reason, StopReason::Arrived);
        if !has_arrived || detail == Detail::Frame || departure.call != self.departure().call {
            say!(self, "{lead}{}", self.frame_text(&frame));
        }
        let has_source = self.show_line(frame.line.as_ref());
        if detail == Detail::Instruction || !has_source || matches!(reason, StopReason::Fault(_)) {
            say!(self, "{}", self.instruction_line(&self.session.program().disassemble_one(self.session.pc())));
        }
    }

    /// Ends the report of a stop.
    pub(super) fn report_end(&mut self, departure: &Departure, reason: &StopReason) {
        if !matches!(reason, StopReason::Exited(_)) {
            self.show_displays();
        }
        let clock = self.session.clock();
        say!(self, "[cycle {clock}, {:+}]", i128::from(clock) - i128::from(departure.clock));
    }

    /// Starts a new line on the terminal, if the program has left one unfinished there.
    fn end_programs_line(&mut self) {
        let host = self.session.simulator().host();
        if host.line_is_open() && host.terminal_traffic() != self.terminal_traffic {
            self.terminal_traffic = host.terminal_traffic();
            say!(self, "");
        }
    }

    fn report_watchpoint(&mut self, id: BreakpointId, before: &Value, after: &Value, is_backwards: bool) {
        let Ok(Trigger::Data(watched)) = self.session.breakpoint(id).map(|breakpoint| &breakpoint.trigger) else {
            return;
        };
        let inspector = self.session.inspector();
        let has_changed = inspector.bytes(before).ok() != inspector.bytes(after).ok();
        let [old, new] = [before, after].map(|value| inspector.format(value, Format::Natural));
        say!(self, "Watchpoint {id}: {}", watched.text);
        if !has_changed {
            say!(self, "Value = {new}");
        } else if is_backwards {
            say!(self, "Old value = {new}\nNew value = {old}\nThe next instruction makes it {new}.");
        } else {
            say!(self, "Old value = {old}\nNew value = {new}");
        }
    }
}
