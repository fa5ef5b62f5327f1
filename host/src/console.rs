//! The three standard streams: this process's own, or buffers in memory.
//!
//! Each destination has one buffer, so the two output streams keep their order if they go to the same place.

use std::io::{self, IsTerminal, Seek, SeekFrom, Write};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rustix::fs::fstat;

use crate::BadAddress;
use crate::calls::Failure;
use crate::input::{Input, regular_file};

const BUFFER_BYTES: usize = 1 << 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stream {
    Output,
    Errors,
}

pub(crate) struct Console {
    pub(crate) input: Input,
    captures: bool,
    /// By stream: all that it has been given if it is captured, and otherwise what has yet to be passed on.
    pub(crate) buffers: [Vec<u8>; 2],
    /// Whether errors go wherever output does.
    is_merged: bool,
    terminals: [bool; 2],
    pub(crate) line_is_open: bool,
    pub(crate) traffic: u64,
    pub(crate) before_use: Option<Box<dyn FnOnce() + Send>>,
    pub(crate) interrupt: Arc<AtomicBool>,
}

impl Console {
    pub(crate) fn capturing(input: Vec<u8>) -> Console {
        Console {
            input: Input::of_bytes(input),
            captures: true,
            buffers: Default::default(),
            is_merged: false,
            terminals: [false; 2],
            line_is_open: false,
            traffic: 0,
            before_use: None,
            interrupt: Arc::default(),
        }
    }

    pub(crate) fn inheriting() -> Console {
        let mut console = Console::capturing(Vec::new());
        console.input = Input::inherited();
        console.captures = false;
        console.terminals = [io::stdout().is_terminal(), io::stderr().is_terminal()];
        let [output, errors] =
            [fstat(io::stdout()), fstat(io::stderr())].map(|file| file.map(|file| (file.st_dev, file.st_ino)));
        console.is_merged = output.is_ok() && output == errors;
        console
    }

    pub(crate) fn is_terminal(&self, stream: Stream) -> bool {
        self.terminals[stream as usize]
    }

    /// Writes the `count` bytes that `fill` provides.
    pub(crate) fn write(
        &mut self,
        stream: Stream,
        count: usize,
        fill: impl FnOnce(&mut [u8]) -> Result<(), BadAddress>,
    ) -> Result<(), Failure> {
        let (is_terminal, buffer) =
            (self.is_terminal(stream), &mut self.buffers[if self.is_merged { 0 } else { stream as usize }]);
        let start = buffer.len();
        buffer.resize(start + count, 0);
        fill(&mut buffer[start..]).inspect_err(|_| buffer.truncate(start))?;
        if buffer.len() >= BUFFER_BYTES || is_terminal && buffer[start..].contains(&b'\n') {
            self.flush()?;
        }
        Ok(())
    }

    pub(crate) fn seek(&mut self, stream: Stream, to: SeekFrom) -> io::Result<u64> {
        let file = match stream {
            _ if self.captures => None,
            Stream::Output => regular_file(io::stdout()),
            Stream::Errors => regular_file(io::stderr()),
        };
        let mut file = file.ok_or(io::ErrorKind::NotSeekable)?;
        self.flush()?;
        file.seek(to)
    }

    pub(crate) fn flush(&mut self) -> io::Result<()> {
        if self.captures {
            return Ok(());
        }
        let [output, errors] = [Stream::Output, Stream::Errors].map(|stream| self.pass_on(stream));
        output.and(errors)
    }

    fn pass_on(&mut self, stream: Stream) -> io::Result<()> {
        let Some(&last) = self.buffers[stream as usize].last() else { return Ok(()) };
        if self.is_terminal(stream) {
            self.line_is_open = last != b'\n';
            self.use_terminal();
        }
        let buffer = &mut self.buffers[stream as usize];
        let written = match stream {
            Stream::Output => io::stdout().write_all(buffer).and_then(|()| io::stdout().flush()),
            Stream::Errors => io::stderr().write_all(buffer),
        };
        buffer.clear();
        written
    }

    fn use_terminal(&mut self) {
        self.traffic += 1;
        if let Some(clear) = self.before_use.take() {
            clear();
        }
    }

    /// Takes input up to a newline, `count` bytes or its end, however the bytes arrive.
    pub(crate) fn read_line(&mut self, count: usize) -> Result<Vec<u8>, Failure> {
        let mut line = Vec::new();
        loop {
            self.input.take_line(&mut line, count)?;
            if line.len() == count || line.last() == Some(&b'\n') {
                return Ok(line);
            }
            match self.wait_for_input(count - line.len()) {
                Ok(true) => {}
                Ok(false) => return Ok(line),
                Err(failure) => {
                    self.input.unread(&line);
                    return Err(failure);
                }
            }
        }
    }

    pub(crate) fn wait_for_input(&mut self, count: usize) -> Result<bool, Failure> {
        // A prompt appears before its answer is awaited.
        self.flush()?;
        if self.input.is_terminal() {
            self.use_terminal();
        }
        self.input.wait(count, &self.interrupt)
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        self.input.give_back();
        self.flush().ok();
    }
}
