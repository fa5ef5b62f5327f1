//! The three standard streams: this process's own, or buffers in memory.
//!
//! Each destination has one buffer, so the two output streams keep their order if they go to the same place.

use std::collections::VecDeque;
use std::io::{self, BufRead, IsTerminal, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::fstat;

use crate::calls::Failure;
use crate::{BadAddress, Halt};

const BUFFER_BYTES: usize = 1 << 16;
const INTERRUPT_POLL: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stream {
    Output,
    Errors,
}

pub(crate) struct Console {
    unread: VecDeque<u8>,
    /// Whether more input can come from this process's own.
    inherits_input: bool,
    reader: Option<Reader>,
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
            unread: input.into(),
            inherits_input: false,
            reader: None,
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
        console.inherits_input = true;
        console.captures = false;
        console.terminals = [io::stdout().is_terminal(), io::stderr().is_terminal()];
        let [output, errors] =
            [fstat(io::stdout()), fstat(io::stderr())].map(|file| file.map(|file| (file.st_dev, file.st_ino)));
        console.is_merged = output.is_ok() && output == errors;
        console
    }

    pub(crate) fn set_input(&mut self, input: Vec<u8>) {
        self.unread = input.into();
        self.inherits_input = false;
    }

    pub(crate) fn unread(&mut self, bytes: Vec<u8>) {
        self.unread = bytes.into_iter().chain(self.unread.drain(..)).collect();
    }

    pub(crate) fn input_is_terminal(&self) -> bool {
        self.inherits_input && io::stdin().is_terminal()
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
        while line.len() < count && line.last() != Some(&b'\n') {
            if self.unread.is_empty() && !self.refill().inspect_err(|_| self.unread.extend(&line))? {
                break;
            }
            (&mut self.unread).take((count - line.len()) as u64).read_until(b'\n', &mut line)?;
        }
        Ok(line)
    }

    fn refill(&mut self) -> Result<bool, Failure> {
        if !self.inherits_input {
            return Ok(false);
        }
        self.flush()?;
        if self.input_is_terminal() {
            self.use_terminal();
        }
        let bytes = self.reader.get_or_insert_with(Reader::start).read(&self.interrupt)?;
        self.unread.extend(&bytes);
        Ok(!bytes.is_empty())
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        self.flush().ok();
    }
}

/// Reads standard input on a thread of its own, so that a wait can be interrupted. It reads only when asked, since
/// a debugger shares the stream.
struct Reader {
    requests: Sender<()>,
    replies: Receiver<io::Result<Vec<u8>>>,
    waiting: bool,
}

/// Waits a little for standard input to have something to read.
fn has_input() -> io::Result<bool> {
    let (input, timeout) = (io::stdin(), Timespec::try_from(INTERRUPT_POLL).map_err(io::Error::other)?);
    match poll(&mut [PollFd::new(&input, PollFlags::IN)], Some(&timeout)) {
        Err(rustix::io::Errno::INTR) => Ok(false),
        ready => Ok(ready? > 0),
    }
}

impl Reader {
    fn start() -> Reader {
        let ((requests, asked), (answer, replies)) = (mpsc::channel(), mpsc::channel());
        thread::spawn(move || {
            asked.iter().try_for_each(|()| {
                let mut bytes = vec![0; BUFFER_BYTES];
                answer.send(io::stdin().read(&mut bytes).map(|count| bytes[..count].to_vec()))
            })
        });
        Reader { requests, replies, waiting: false }
    }

    fn read(&mut self, interrupt: &AtomicBool) -> Result<Vec<u8>, Failure> {
        // A read that outlived an interrupt would take the next line away from a debugger's prompt.
        while !self.waiting && io::stdin().is_terminal() && !has_input()? {
            if interrupt.load(Ordering::Relaxed) {
                return Err(Halt::Interrupted.into());
            }
        }
        if !std::mem::replace(&mut self.waiting, true) {
            self.requests.send(()).map_err(io::Error::other)?;
        }
        loop {
            match self.replies.recv_timeout(INTERRUPT_POLL) {
                Err(RecvTimeoutError::Timeout) if interrupt.load(Ordering::Relaxed) => {
                    return Err(Halt::Interrupted.into());
                }
                Err(RecvTimeoutError::Timeout) => {}
                reply => {
                    self.waiting = false;
                    return Ok(reply.map_err(io::Error::other)??);
                }
            }
        }
    }
}
