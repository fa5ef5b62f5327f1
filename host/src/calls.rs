//! The table of calls, and how each one's words and guest memory become a request to the console or a file.

use std::ffi::OsString;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use crate::errno::{Errno, is_exhaustion};
use crate::files::{Handle, Undo};
use crate::journal::{InputUse, Reply};
use crate::{Guest, Halt, Host};

const MAX_PATH_BYTES: u32 = 4096;
/// A transfer moves in pieces of at most this size, so that a wild count cannot exhaust the host's memory.
const PIECE_BYTES: u32 = 1 << 20;

macro_rules! calls {
    ($($name:ident = $number:literal,)*) => {
        /// The built-in calls, by number.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Call { $($name = $number,)* }

        impl Call {
            pub fn numbered(number: u32) -> Option<Call> {
                match number { $($number => Some(Call::$name),)* _ => None }
            }
        }
    };
}

calls! {
    Write = 1,
    Read = 2,
    Open = 3,
    Close = 4,
    Seek = 5,
    Remove = 6,
    Rename = 7,
    Temporary = 8,
    IsTerminal = 9,
    ArgumentCount = 10,
    Argument = 11,
    Cycles = 12,
    Signal = 13,
    DivisionFault = 14,
    Mode = 15,
    Reopen = 16,
    Unlink = 17,
}

/// A call either fails for the program to see, or stops it.
pub(crate) enum Failure {
    Error(Errno),
    /// An error from the operating system.
    Io(io::Error),
    Halt(Halt),
}

impl<T: Into<Halt>> From<T> for Failure {
    fn from(halt: T) -> Failure {
        Failure::Halt(halt.into())
    }
}

impl From<Errno> for Failure {
    fn from(errno: Errno) -> Failure {
        Failure::Error(errno)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Failure {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Failure::Halt(Halt::OutputClosed),
            _ => Failure::Io(error),
        }
    }
}

impl Host {
    /// Performs call `number` on three zero-extended words. The result is wrapped to a word.
    pub fn call(&mut self, number: u32, words: [u32; 3], guest: &mut dyn Guest) -> Result<u32, Halt> {
        let result = match Call::numbered(number).ok_or(Halt::UnknownCall(number))? {
            Call::ArgumentCount => self.arguments.len() as u32,
            Call::Argument => self.argument(words, guest)?,
            Call::Cycles => self.cycles(words[0], guest)?,
            Call::Signal => return Err(Halt::Signal(words[0] as u8 & 127)),
            Call::DivisionFault => return Err(Halt::DivisionByZero),
            call => self.journaled(call, words, guest)?,
        };
        Ok(result & (u32::MAX >> (32 - guest.word_bits())))
    }

    fn argument(&self, [index, address, count]: [u32; 3], guest: &mut dyn Guest) -> Result<u32, Halt> {
        let Some(argument) = self.arguments.get(index as usize) else { return Ok(Errno::Invalid.negated()) };
        if argument.len() >= largest_count(guest) as usize {
            return Ok(Errno::NameTooLong.negated());
        }
        if argument.len() < count as usize {
            guest.write(address, &[argument.as_slice(), &[0]].concat())?;
        }
        Ok(argument.len() as u32 + 1)
    }

    fn cycles(&mut self, address: u32, guest: &mut dyn Guest) -> Result<u32, Halt> {
        let now = if self.clock_counts_reads { self.clock_reads } else { guest.cycles() };
        if address != 0 {
            guest.write(address, &now.to_le_bytes())?;
        }
        self.clock_reads += 1;
        Ok(now as u32)
    }

    /// A call that touches the outside world happens once. After a rewind, its recorded reply stands in for it.
    fn journaled(&mut self, call: Call, words: [u32; 3], guest: &mut dyn Guest) -> Result<u32, Halt> {
        if let Some(result) = self.journal.replay(words[1], guest) {
            return Ok(result?);
        }
        if self.journal.is_borrowed() {
            return Err(Halt::Interrupted);
        }
        let mut undo = if self.journal.is_recording() { self.files.prepare_undo(call, words[0]) } else { None };
        let reply = match self.perform(call, words, guest) {
            Ok(reply) if matches!(call, Call::Open | Call::Temporary) => {
                undo = Some(Undo::Opened(reply.result));
                reply
            }
            Ok(reply) => reply,
            Err(Failure::Error(errno)) => Reply::of(errno.negated()),
            Err(Failure::Io(error)) => {
                let reply = Reply::of(Errno::from(&error).negated());
                if is_exhaustion(&error) {
                    self.exhaustion.get_or_insert(error);
                }
                reply
            }
            Err(Failure::Halt(halt)) => return Err(halt),
        };
        let result = reply.deliver(words[1], guest)?;
        self.journal.append(reply, undo);
        Ok(result)
    }

    fn perform(&mut self, call: Call, [a, b, c]: [u32; 3], guest: &mut dyn Guest) -> Result<Reply, Failure> {
        let count = c.min(largest_count(guest));
        let result = match call {
            Call::Write => self.write(a, b, count, guest)?,
            Call::Read => return self.read(a, count),
            Call::Seek => return self.seek(a, b, c, guest),
            Call::Open => self.files.open(&path(a, guest)?, b)?,
            Call::Close => self.files.close(a).map(|()| 0)?,
            Call::Remove => self.files.folders.remove(&path(a, guest)?).map(|()| 0)?,
            Call::Unlink => self.files.folders.unlink(&path(a, guest)?).map(|()| 0)?,
            Call::Rename => self.files.folders.rename(&path(a, guest)?, &path(b, guest)?).map(|()| 0)?,
            Call::Mode => self.files.mode(a, b)?,
            Call::Reopen => self.files.reopen(a, b).map(|()| 0)?,
            Call::Temporary => self.files.temporary()?,
            Call::IsTerminal => match self.files.handle(a)? {
                Handle::Input => self.console.input.is_terminal().into(),
                Handle::Output(stream) => self.console.is_terminal(*stream).into(),
                Handle::File(_) | Handle::Lost => 0,
            },
            _ => unreachable!("{call:?} needs nothing from outside"),
        };
        Ok(Reply::of(result))
    }

    fn write(&mut self, file: u32, address: u32, count: u32, guest: &mut dyn Guest) -> Result<u32, Failure> {
        let handle = self.files.handle(file)?;
        if !handle.is_writable() {
            return Err(Errno::BadFile.into());
        }
        for done in (0..count).step_by(PIECE_BYTES as usize) {
            let (address, size) = (address.wrapping_add(done), (count - done).min(PIECE_BYTES) as usize);
            match handle {
                Handle::Output(stream) => self.console.write(*stream, size, |bytes| guest.read(address, bytes))?,
                Handle::File(open) => {
                    let mut bytes = vec![0; size];
                    guest.read(address, &mut bytes)?;
                    open.file.write_all(&bytes)?;
                }
                Handle::Input | Handle::Lost => unreachable!("it is not writable"),
            }
        }
        Ok(count)
    }

    fn read(&mut self, file: u32, count: u32) -> Result<Reply, Failure> {
        let (bytes, input) = match self.files.handle(file)? {
            Handle::Input => {
                let input = self.console.input.position().map_or(InputUse::Took, InputUse::MovedFrom);
                (self.console.read_line(count as usize)?, input)
            }
            Handle::File(open) if open.is_readable() => {
                let count = count.min(16 * PIECE_BYTES);
                let mut bytes = Vec::with_capacity(count.min(PIECE_BYTES) as usize);
                (&open.file).take(count.into()).read_to_end(&mut bytes)?;
                (bytes, InputUse::None)
            }
            _ => return Err(Errno::BadFile.into()),
        };
        Ok(Reply { result: bytes.len() as u32, bytes: bytes.into(), input })
    }

    fn seek(&mut self, file: u32, address: u32, whence: u32, guest: &mut dyn Guest) -> Result<Reply, Failure> {
        let handle = self.files.handle(file)?;
        let mut bytes = [0; 8];
        guest.read(address, &mut bytes)?;
        let offset = i64::from_le_bytes(bytes);
        let to = match whence {
            0 if offset >= 0 => SeekFrom::Start(offset as u64),
            1 => SeekFrom::Current(offset),
            2 => SeekFrom::End(offset),
            _ => return Err(Errno::Invalid.into()),
        };
        let (position, input) = match handle {
            Handle::Input => {
                let input = self.console.input.position().map_or(InputUse::None, InputUse::MovedFrom);
                (self.console.input.seek(to)?, input)
            }
            Handle::Output(stream) => (self.console.seek(*stream, to)?, InputUse::None),
            Handle::File(open) => (open.file.seek(to)?, InputUse::None),
            Handle::Lost => return Err(Errno::BadFile.into()),
        };
        Ok(Reply { result: 0, bytes: position.to_le_bytes().into(), input })
    }
}

fn largest_count(guest: &dyn Guest) -> u32 {
    u32::MAX >> (33 - guest.word_bits())
}

fn path(address: u32, guest: &mut dyn Guest) -> Result<PathBuf, Failure> {
    let mut name = Vec::new();
    for offset in 0..MAX_PATH_BYTES {
        let mut byte = [0];
        guest.read(address.wrapping_add(offset), &mut byte)?;
        if byte == [0] {
            return Ok(OsString::from_vec(name).into());
        }
        name.extend(byte);
    }
    Err(Errno::NameTooLong.into())
}
