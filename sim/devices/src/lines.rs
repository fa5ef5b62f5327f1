//! The interrupt lines. A line is up while any device on it, or any request for it, holds it up.

use std::sync::Arc;

use zsim_host::{Halt, Host};

use crate::{Devices, NEVER};

/// A line that is up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RaisedLine {
    /// Its number.
    pub line: u32,
    /// The cycle at which it rose.
    pub rose: u64,
}

impl Devices {
    /// No line is up before this cycle, unless a device is accessed.
    #[inline]
    pub fn next_rise(&self) -> u64 {
        self.state.next_rise
    }

    /// The cycle at which a device ends the run, or [`NEVER`].
    #[inline]
    pub fn end_of_run(&self) -> u64 {
        self.state.end
    }

    pub(crate) fn update_next_rise(&mut self) {
        self.state.next_rise = self.first_rise(None);
    }

    /// The earliest rise of all but one of the devices, and of the requests.
    fn first_rise(&self, left_out: Option<usize>) -> u64 {
        let mut first = self.state.requests.last().map_or(NEVER, |request| request.cycle);
        for (index, attached) in self.state.attached.iter().enumerate() {
            if Some(index) != left_out {
                first = first.min(attached.rises_at);
            }
        }
        first
    }

    /// The lowest line that is up at a cycle.
    pub fn raised_line(&mut self, cycle: u64, host: &mut Host) -> Result<Option<RaisedLine>, Halt> {
        if self.console_rises_at() <= cycle {
            self.listen_if_due(cycle, host)?;
        }
        let devices = self.state.attached.iter().filter(|attached| attached.rises_at <= cycle);
        let devices = devices.filter_map(|it| Some(RaisedLine { line: it.placement.line?, rose: it.rises_at }));
        let requests = self.state.requests.iter().rev().take_while(|request| request.cycle <= cycle);
        let requests = requests.map(|request| RaisedLine { line: request.line, rose: request.cycle });
        Ok(devices.chain(requests).min())
    }

    /// For when a line is up and has no handler. If the console holds it up, this takes the console off the line, and
    /// says so: a stray key must not stop a program that polls its console, or never reads it.
    pub fn take_console_off(&mut self, line: u32, cycle: u64) -> bool {
        let Some(index) = self.state.console else { return false };
        let console = &mut self.state.attached[index];
        if console.placement.line != Some(line) || console.rises_at > cycle {
            return false;
        }
        Arc::make_mut(&mut console.placement).line = None;
        console.rises_at = NEVER;
        self.update_next_rise();
        true
    }

    /// Notes that a line's handler has been entered, which answers the earliest request for it.
    pub fn acknowledge(&mut self, line: u32, cycle: u64) {
        self.is_timed = true;
        let requests = &mut self.state.requests;
        let due = requests.iter().rev().take_while(|request| request.cycle <= cycle).position(|it| it.line == line);
        if let Some(from_end) = due {
            requests.remove(requests.len() - 1 - from_end);
            self.update_next_rise();
        }
    }

    /// When a program that sleeps from a cycle on is woken, by a line or by the end of the run, or [`NEVER`]. If only
    /// the console can wake it, this waits for the host's input.
    pub fn wake_cycle(&mut self, cycle: u64, host: &mut Host) -> Result<u64, Halt> {
        let otherwise = self.first_rise(self.state.console).min(self.state.end).max(cycle);
        let console = self.console_rises_at();
        if console != NEVER && console <= otherwise && self.console_needs_byte_at() != NEVER {
            self.listen(otherwise, host)?;
        }
        Ok(self.state.next_rise.min(self.state.end))
    }

    fn console_rises_at(&self) -> u64 {
        self.state.console.map_or(NEVER, |index| self.state.attached[index].rises_at)
    }
}
