//! The record of what the outside world answered, from which a rewound program gets the same answers again.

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
    recording: bool,
    replies: Vec<Reply>,
    next: usize,
}

impl Journal {
    pub(crate) fn start(&mut self) {
        self.recording = true;
    }

    pub(crate) fn position(&self) -> usize {
        self.next
    }

    pub(crate) fn seek(&mut self, position: usize) {
        self.next = position.min(self.replies.len());
    }

    /// Repeats the next recorded reply, if there is one.
    pub(crate) fn replay(&mut self, address: u32, guest: &mut dyn Guest) -> Option<Result<u32, BadAddress>> {
        Some(self.replies.get(self.next)?.deliver(address, guest).inspect(|_| self.next += 1))
    }

    pub(crate) fn append(&mut self, reply: Reply) {
        if self.recording {
            self.replies.push(reply);
            self.next += 1;
        }
    }

    /// Takes out the replies that have yet to be repeated.
    pub(crate) fn truncate(&mut self) -> Vec<Reply> {
        self.replies.split_off(self.next)
    }
}
