//! The services that a simulated program asks of its host: console, files, arguments and the clock.
//!
//! The simulator and the IR interpreter each implement [`Guest`] and pass their `host` operations to
//! [`Host::call`]. `docs/host-calls.md` is the table that programs see.

#![forbid(unsafe_code)]

mod calls;
mod console;
mod errno;
mod files;
mod folders;
mod input;
mod journal;
mod serial;
#[cfg(test)]
mod tests;

use std::io::{self, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub use calls::Call;
use console::Console;
use files::Files;
use input::Input;
use journal::{InputUse, Journal};
use serial::Serial;
pub use serial::{Received, restore_terminal};

/// The program's side of a host call.
pub trait Guest {
    /// The width of a general register.
    fn word_bits(&self) -> u32;
    /// The cycle counter.
    fn cycles(&self) -> u64;
    /// Copies bytes out of data space 0.
    fn read(&mut self, address: u32, bytes: &mut [u8]) -> Result<(), BadAddress>;
    /// Copies bytes into data space 0, or changes nothing.
    fn write(&mut self, address: u32, bytes: &[u8]) -> Result<(), BadAddress>;
}

/// The program handed over memory that it may not use in that way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BadAddress {
    pub address: u32,
    pub write: bool,
}

/// Why a call gave no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    BadAddress(BadAddress),
    UnknownCall(u32),
    /// The program raised this signal. The exit status is 128 more.
    Signal(u8),
    DivisionByZero,
    /// Nothing reads the program's output any more.
    OutputClosed,
    /// The interrupt flag was raised during a wait for input. The call did nothing and can be made again.
    Interrupted,
}

impl From<BadAddress> for Halt {
    fn from(address: BadAddress) -> Halt {
        Halt::BadAddress(address)
    }
}

/// A point in the sequence of calls, to which a recording host can return.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position {
    records: usize,
    clock_reads: u64,
    console_bytes: u64,
}

/// One program's view of the outside world.
pub struct Host {
    arguments: Vec<Vec<u8>>,
    console: Console,
    files: Files,
    journal: Journal,
    serial: Serial,
    clock_counts_reads: bool,
    clock_reads: u64,
    exhaustion: Option<io::Error>,
}

impl Host {
    /// A host joined to this process's standard streams. The arguments begin with the program's name.
    pub fn inheriting(arguments: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> Host {
        Host::new(arguments, Console::inheriting())
    }

    /// A host that feeds the program `input`, and keeps its output for [`Host::output`] and [`Host::errors`].
    pub fn capturing(arguments: impl IntoIterator<Item = impl Into<Vec<u8>>>, input: Vec<u8>) -> Host {
        Host::new(arguments, Console::capturing(input))
    }

    fn new(arguments: impl IntoIterator<Item = impl Into<Vec<u8>>>, console: Console) -> Host {
        Host {
            arguments: arguments.into_iter().map(Into::into).collect(),
            console,
            files: Files::new(),
            journal: Journal::default(),
            serial: Serial::default(),
            clock_counts_reads: false,
            clock_reads: 0,
            exhaustion: None,
        }
    }

    /// Lets the program use a folder. Relative paths start in the first one.
    pub fn allow_folder(&mut self, path: &Path) -> io::Result<()> {
        self.files.folders.allow(path)
    }

    /// Makes the clock count its own reads, so that it does not depend on timing.
    pub fn count_clock_reads(&mut self) {
        self.clock_counts_reads = true;
    }

    /// Replaces standard input with these bytes.
    pub fn set_input(&mut self, input: Vec<u8>) {
        self.console.input = Input::of_bytes(input);
    }

    /// A wait for standard input ends with [`Halt::Interrupted`] once this flag is raised.
    pub fn set_interrupt(&mut self, flag: Arc<AtomicBool>) {
        self.console.interrupt = flag;
    }

    /// What a capturing host has received on standard output.
    pub fn output(&self) -> &[u8] {
        &self.console.buffers[0]
    }

    /// What a capturing host has received on standard error.
    pub fn errors(&self) -> &[u8] {
        &self.console.buffers[1]
    }

    /// The first failure of a call that was down to the computer and not to the program, such as a full disk.
    pub fn exhaustion(&self) -> Option<&io::Error> {
        self.exhaustion.as_ref()
    }

    /// Passes buffered output on, and leaves a file on standard input where the program stopped reading it. Dropping
    /// the host does both too, but cannot report a failure.
    pub fn flush(&mut self) -> io::Result<()> {
        self.console.input.give_back();
        self.console.flush()
    }

    /// Whether the last thing that the program sent to a terminal lacks its newline.
    pub fn line_is_open(&self) -> bool {
        self.console.line_is_open
    }

    /// A count that grows whenever the program writes to a terminal or waits for input from one.
    pub fn terminal_traffic(&self) -> u64 {
        self.console.traffic
    }

    /// Calls `clear` once, before the next such use, so that a progress line can get out of the way.
    pub fn before_terminal_use(&mut self, clear: impl FnOnce() + Send + 'static) {
        self.console.before_use = Some(Box::new(clear));
    }

    /// Starts to record calls, so that [`Host::rewind`] can return to any later position.
    pub fn record(&mut self) {
        self.journal.start();
    }

    pub fn position(&self) -> Position {
        Position {
            records: self.journal.position(),
            clock_reads: self.clock_reads,
            console_bytes: self.serial.position,
        }
    }

    /// Moves to a recorded position. The calls that follow it get their recorded answers and have no outside effect.
    pub fn rewind(&mut self, position: Position) {
        self.journal.seek(position.records);
        self.clock_reads = position.clock_reads;
        self.serial.position = position.console_bytes;
    }

    /// A host for a second copy of the program, which can only repeat the calls that this one has recorded.
    pub fn for_replay(&self) -> Host {
        let mut host = Host::capturing(self.arguments.clone(), Vec::new());
        host.journal = self.journal.lend();
        host.clock_counts_reads = self.clock_counts_reads;
        host
    }

    /// Drops the record beyond the present position, for when the program will no longer make the same calls.
    ///
    /// Standard input that those calls took can be read again, and the files that were open are open again, at the
    /// same places. It gives those that could not be, because they have been removed or renamed since.
    pub fn forget_future(&mut self) -> Vec<PathBuf> {
        self.serial.forget_future();
        let (replies, undos) = self.journal.truncate();
        for reply in replies.iter().rev() {
            match reply.input {
                InputUse::None => {}
                InputUse::Took => self.console.input.unread(&reply.bytes),
                InputUse::MovedFrom(position) => _ = self.console.input.seek(SeekFrom::Start(position)),
            }
        }
        self.files.undo(undos)
    }
}
