//! Standard input: bytes in memory, a file, or a pipe or a terminal.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, IsTerminal, Read, Seek, SeekFrom};
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;

use crate::Halt;
use crate::calls::Failure;

const BUFFER_BYTES: usize = 1 << 16;
const INTERRUPT_POLL: Duration = Duration::from_millis(20);

pub(crate) enum Input {
    Bytes(Cursor<Vec<u8>>),
    /// It shares its position with this process's standard input, and so with whatever reads that next.
    File {
        file: BufReader<File>,
        position: u64,
    },
    /// A pipe or a terminal, with what has arrived and has not been taken.
    Stream {
        unread: VecDeque<u8>,
    },
}

impl Input {
    pub(crate) fn of_bytes(bytes: Vec<u8>) -> Input {
        Input::Bytes(Cursor::new(bytes))
    }

    pub(crate) fn inherited() -> Input {
        if let Some(mut file) = regular_file(io::stdin())
            && let Ok(position) = file.stream_position()
        {
            return Input::File { file: BufReader::with_capacity(BUFFER_BYTES, file), position };
        }
        Input::Stream { unread: VecDeque::new() }
    }

    pub(crate) fn is_terminal(&self) -> bool {
        matches!(self, Input::Stream { .. }) && io::stdin().is_terminal()
    }

    /// Whether it is a stream with nothing at hand.
    pub(crate) fn must_be_awaited(&self) -> bool {
        matches!(self, Input::Stream { unread } if unread.is_empty())
    }

    /// `None` if it cannot seek.
    pub(crate) fn position(&self) -> Option<u64> {
        match self {
            Input::Bytes(bytes) => Some(bytes.position()),
            Input::File { position, .. } => Some(*position),
            Input::Stream { .. } => None,
        }
    }

    pub(crate) fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        match self {
            Input::Bytes(bytes) => bytes.seek(to),
            Input::File { file, position } => file.seek(to).inspect(|&reached| *position = reached),
            Input::Stream { .. } => Err(io::ErrorKind::NotSeekable.into()),
        }
    }

    /// Returns to a file what has been read ahead of the program.
    pub(crate) fn give_back(&mut self) {
        if let Input::File { file, position } = self
            && !file.buffer().is_empty()
        {
            file.seek(SeekFrom::Start(*position)).ok();
        }
    }

    /// Puts bytes back at the front of a stream.
    pub(crate) fn unread(&mut self, bytes: &[u8]) {
        if let Input::Stream { unread } = self {
            for &byte in bytes.iter().rev() {
                unread.push_front(byte);
            }
        }
    }

    /// Moves what is at hand to `line`, until that has a newline or `count` bytes.
    pub(crate) fn take_line(&mut self, line: &mut Vec<u8>, count: usize) -> io::Result<()> {
        let most = (count - line.len()) as u64;
        match self {
            Input::Bytes(bytes) => _ = bytes.take(most).read_until(b'\n', line)?,
            Input::File { file, position } => *position += file.take(most).read_until(b'\n', line)? as u64,
            Input::Stream { unread } => _ = unread.take(most).read_until(b'\n', line)?,
        }
        Ok(())
    }

    /// Waits for more of a stream to arrive, and says whether any has. It takes at most `count` bytes, so that what the
    /// program does not ask for is left to the next reader.
    pub(crate) fn wait(&mut self, count: usize, interrupt: &AtomicBool) -> Result<bool, Failure> {
        let Input::Stream { unread } = self else { return Ok(false) };
        while !has_input(INTERRUPT_POLL)? {
            if interrupt.load(Ordering::Relaxed) {
                return Err(Halt::Interrupted.into());
            }
        }
        let mut bytes = vec![0; count.min(BUFFER_BYTES)];
        let size = retry_on_intr(|| rustix::io::read(io::stdin(), &mut bytes[..])).map_err(io::Error::from)?;
        unread.extend(&bytes[..size]);
        Ok(size > 0)
    }
}

/// A second handle to one of this process's standard streams, if that is a regular file.
pub(crate) fn regular_file(stream: impl AsFd) -> Option<File> {
    let file = File::from(stream.as_fd().try_clone_to_owned().ok()?);
    file.metadata().ok()?.is_file().then_some(file)
}

/// Waits at most so long for standard input to have something to read.
pub(crate) fn has_input(patience: Duration) -> io::Result<bool> {
    let (input, timeout) = (io::stdin(), Timespec::try_from(patience).map_err(io::Error::other)?);
    match poll(&mut [PollFd::new(&input, PollFlags::IN)], Some(&timeout)) {
        Err(rustix::io::Errno::INTR) => Ok(false),
        ready => Ok(ready? > 0),
    }
}
