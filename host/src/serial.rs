//! The standard streams as the far end of a serial console, a byte at a time.

use std::io;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rustix::process::getpgrp;
use rustix::termios::{LocalModes, OptionalActions, SpecialCodeIndex, Termios, tcgetattr, tcgetpgrp, tcsetattr};

use crate::calls::Failure;
use crate::console::Stream;
use crate::errno::is_exhaustion;
use crate::input::has_input;
use crate::journal::{InputUse, Reply};
use crate::{Halt, Host};

/// How long a pipe may take to deliver before it is treated as a terminal is.
const PIPE_PATIENCE: Duration = Duration::from_millis(500);
const PIPE_READ_BYTES: usize = 4096;

/// The terminal's own settings, while a console has changed them.
static SAVED_TERMINAL: Mutex<Option<Termios>> = Mutex::new(None);

/// What standard input has for a console.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Received {
    Byte(u8),
    NothingYet,
    End,
}

#[derive(Default)]
pub(crate) struct Serial {
    /// How many bytes have been sent, in the furthest that the run has got.
    sent: u64,
    /// The same up to the present moment.
    pub(crate) position: u64,
    /// Whether input is taken as it comes, and not waited for.
    is_live: bool,
    holds_terminal: bool,
}

impl Serial {
    /// Lets bytes beyond the present position be sent afresh.
    pub(crate) fn forget_future(&mut self) {
        self.sent = self.position;
    }
}

impl Host {
    /// Sends a byte from the console to standard output, unless a rewound program has sent it before.
    pub fn send_byte(&mut self, byte: u8) -> Result<(), Halt> {
        self.serial.position += 1;
        if self.serial.position <= self.serial.sent || self.journal.is_borrowed() {
            return Ok(());
        }
        self.serial.sent = self.serial.position;
        let written = self.console.write(Stream::Output, 1, |bytes| {
            bytes[0] = byte;
            Ok(())
        });
        written.or_else(|failure| self.note_failure(failure))
    }

    /// The console's next byte. A file, or a pipe that keeps up, always has it or has ended, so such a run is
    /// repeatable. A terminal may have nothing yet, unless `must_wait` is set.
    pub fn receive_byte(&mut self, must_wait: bool) -> Result<Received, Halt> {
        let decode = |reply: &Reply| match reply.bytes.first() {
            Some(&byte) => Received::Byte(byte),
            None if reply.result == 0 => Received::End,
            None => Received::NothingYet,
        };
        if let Some(received) = self.journal.replay_with(decode) {
            return Ok(received);
        }
        if self.journal.is_borrowed() {
            return Err(Halt::Interrupted);
        }
        let reply = match self.take_byte(must_wait) {
            Ok(reply) => reply,
            // Input that cannot be read has ended.
            Err(failure) => self.note_failure(failure).map(|()| Reply::of(0))?,
        };
        let received = decode(&reply);
        self.journal.append(reply, None);
        Ok(received)
    }

    /// The reply has the byte, or else a result of 0 at the end of the input and 1 before it.
    fn take_byte(&mut self, must_wait: bool) -> Result<Reply, Failure> {
        let input = self.console.input.position().map_or(InputUse::Took, InputUse::MovedFrom);
        if self.console.input.must_be_awaited() {
            let is_terminal = self.console.input.is_terminal();
            if is_terminal {
                self.serial.is_live = true;
                // A job in the background would be stopped for touching the terminal.
                if !must_wait && tcgetpgrp(io::stdin()).is_ok_and(|group| group != getpgrp()) {
                    return Ok(Reply::of(1));
                }
                self.hold_terminal()?;
            }
            if !must_wait && !self.is_input_ready()? {
                return Ok(Reply::of(1));
            }
            self.console.wait_for_input(if is_terminal { 1 } else { PIPE_READ_BYTES })?;
        }
        let mut bytes = Vec::new();
        self.console.input.take_line(&mut bytes, 1)?;
        Ok(Reply { result: 0, bytes: bytes.into(), input })
    }

    fn is_input_ready(&mut self) -> io::Result<bool> {
        // A prompt appears before its answer is looked for.
        self.console.flush()?;
        let is_ready = has_input(if self.serial.is_live { Duration::ZERO } else { PIPE_PATIENCE })?;
        self.serial.is_live |= !is_ready;
        Ok(is_ready)
    }

    /// Has the terminal pass on each key at once and not show it, as a serial terminal does. Ctrl-C still works.
    fn hold_terminal(&mut self) -> io::Result<()> {
        let mut saved = SAVED_TERMINAL.lock().unwrap_or_else(PoisonError::into_inner);
        if saved.is_none() {
            let own = tcgetattr(io::stdin())?;
            let mut keywise = own.clone();
            keywise.local_modes.remove(LocalModes::ICANON | LocalModes::ECHO);
            keywise.special_codes[SpecialCodeIndex::VMIN] = 1;
            keywise.special_codes[SpecialCodeIndex::VTIME] = 0;
            tcsetattr(io::stdin(), OptionalActions::Now, &keywise)?;
            *saved = Some(own);
            self.serial.holds_terminal = true;
        }
        Ok(())
    }

    /// A serial line has no way to report an error, so only what stops the run is passed on.
    fn note_failure(&mut self, failure: Failure) -> Result<(), Halt> {
        match failure {
            Failure::Halt(halt) => return Err(halt),
            Failure::Io(error) if is_exhaustion(&error) => _ = self.exhaustion.get_or_insert(error),
            Failure::Io(_) | Failure::Error(_) => {}
        }
        Ok(())
    }
}

impl Drop for Serial {
    fn drop(&mut self) {
        if self.holds_terminal {
            restore_terminal();
        }
    }
}

/// Gives the terminal its own settings back, if a console has changed them. Dropping the host does so too.
pub fn restore_terminal() {
    if let Some(own) = SAVED_TERMINAL.lock().unwrap_or_else(PoisonError::into_inner).take() {
        tcsetattr(io::stdin(), OptionalActions::Now, &own).ok();
    }
}
