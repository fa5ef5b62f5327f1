//! The record of what the outside world answered, from which a rewound program gets the same answers again.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::files::Undo;
use crate::{BadAddress, Guest};

/// All that a program learns from one call.
pub(crate) struct Reply {
    pub(crate) result: u32,
    /// Goes to the address in the call's second word.
    pub(crate) bytes: Box<[u8]>,
    pub(crate) input: InputUse,
}

/// What a call did to standard input, and so what would undo it.
#[derive(Clone, Copy)]
pub(crate) enum InputUse {
    None,
    /// It took the reply's bytes from a pipe or a terminal.
    Took,
    /// It read or sought in input that can seek.
    MovedFrom(u64),
}

impl Reply {
    pub(crate) fn of(result: u32) -> Reply {
        Reply { result, bytes: Box::default(), input: InputUse::None }
    }

    pub(crate) fn deliver(&self, address: u32, guest: &mut dyn Guest) -> Result<u32, BadAddress> {
        if !self.bytes.is_empty() {
            guest.write(address, &self.bytes)?;
        }
        Ok(self.result)
    }
}

#[derive(Default)]
pub(crate) struct Journal {
    is_recording: bool,
    /// Whether the replies are another journal's, and only that one adds to them.
    is_borrowed: bool,
    replies: Arc<Mutex<Vec<Reply>>>,
    /// For the calls that changed the table of open files, each with its reply's position.
    undos: Vec<(usize, Undo)>,
    next: usize,
}

impl Journal {
    pub(crate) fn start(&mut self) {
        self.is_recording = true;
    }

    pub(crate) fn is_recording(&self) -> bool {
        self.is_recording
    }

    /// A journal that repeats whatever this one records, now or later.
    pub(crate) fn lend(&self) -> Journal {
        Journal { is_recording: true, is_borrowed: true, replies: Arc::clone(&self.replies), ..Journal::default() }
    }

    pub(crate) fn is_borrowed(&self) -> bool {
        self.is_borrowed
    }

    fn replies(&self) -> MutexGuard<'_, Vec<Reply>> {
        self.replies.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn position(&self) -> usize {
        self.next
    }

    pub(crate) fn seek(&mut self, position: usize) {
        let count = self.replies().len();
        self.next = position.min(count);
    }

    /// Repeats the next recorded reply, if there is one.
    pub(crate) fn replay(&mut self, address: u32, guest: &mut dyn Guest) -> Option<Result<u32, BadAddress>> {
        if !self.is_recording {
            return None;
        }
        let result = self.replies().get(self.next)?.deliver(address, guest);
        if result.is_ok() {
            self.next += 1;
        }
        Some(result)
    }

    /// The same for a reply that goes to a device, and not to the program's memory.
    pub(crate) fn replay_with<T>(&mut self, decode: impl FnOnce(&Reply) -> T) -> Option<T> {
        if !self.is_recording {
            return None;
        }
        let decoded = decode(self.replies().get(self.next)?);
        self.next += 1;
        Some(decoded)
    }

    pub(crate) fn append(&mut self, reply: Reply, undo: Option<Undo>) {
        if self.is_recording {
            self.replies().push(reply);
            self.undos.extend(undo.map(|undo| (self.next, undo)));
            self.next += 1;
        }
    }

    /// Takes out the replies that have yet to be repeated, and what would undo their calls.
    pub(crate) fn truncate(&mut self) -> (Vec<Reply>, Vec<Undo>) {
        let undos = self.undos.split_off(self.undos.partition_point(|&(position, _)| position < self.next));
        let replies = self.replies().split_off(self.next);
        (replies, undos.into_iter().map(|(_, undo)| undo).collect())
    }
}
