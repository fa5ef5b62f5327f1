//! A host call on the plain path, and the program as the host sees it meanwhile.

use zsim_host::{BadAddress, Guest, Halt};
use zsim_isa::Machine;

use super::{Cpu, Refusal};
use crate::memory::Memory;
use crate::{AccessError, Cause};

impl Cpu {
    pub(super) fn call_host(
        &mut self,
        machine: &Machine,
        number: u32,
        words: [u32; 3],
        start: u64,
    ) -> Result<u32, Refusal> {
        let word_bits = machine.model.word_bits;
        let mut guest =
            Caller { memory: &mut self.memory, word_bits, start, accesses: Default::default(), refused: None };
        let result = match self.custom_calls.get_mut(&number) {
            Some(call) => call(words, &mut guest),
            None => self.host.call(number, words, &mut guest),
        };
        let Caller { accesses, refused, .. } = guest;
        let word = result.map_err(|halt| match halt {
            Halt::BadAddress(BadAddress { address, write }) => {
                let (error, bytes) = refused.unwrap_or((AccessError::Outside, 1));
                Cause::Access { error, space: 0, address, bytes, write }.into()
            }
            Halt::UnknownCall(number) => Cause::UnknownHostCall(number).into(),
            Halt::Signal(signal) => Cause::Signal(signal & 127).into(),
            Halt::DivisionByZero => Cause::DivisionByZero.into(),
            Halt::OutputClosed => Refusal::OutputClosed,
            Halt::Interrupted => Refusal::Interrupted,
        })?;
        for (address, bytes, write) in accesses {
            self.note_access(0, address, bytes, write);
        }
        Ok(word)
    }
}

/// The program, as one host call sees it.
struct Caller<'a> {
    memory: &'a mut Memory,
    word_bits: u32,
    start: u64,
    /// Address, size and whether it was a write, for the watches.
    accesses: smallvec::SmallVec<[(u32, u32, bool); 2]>,
    refused: Option<(AccessError, u32)>,
}

impl Caller<'_> {
    fn admit(&mut self, address: u32, bytes: usize, write: bool) -> Result<u32, BadAddress> {
        let bytes = u32::try_from(bytes).unwrap_or(u32::MAX);
        if let Err(error) = self.memory.check_span(0, address, bytes, write) {
            self.refused = Some((error, bytes));
            return Err(BadAddress { address, write });
        }
        self.accesses.push((address, bytes, write));
        Ok(bytes)
    }
}

impl Guest for Caller<'_> {
    fn word_bits(&self) -> u32 {
        self.word_bits
    }

    fn cycles(&self) -> u64 {
        self.start
    }

    fn read(&mut self, address: u32, bytes: &mut [u8]) -> Result<(), BadAddress> {
        let count = self.admit(address, bytes.len(), false)?;
        bytes.copy_from_slice(self.memory.bytes(0, address, count));
        Ok(())
    }

    fn write(&mut self, address: u32, bytes: &[u8]) -> Result<(), BadAddress> {
        let count = self.admit(address, bytes.len(), true)?;
        self.memory.bytes_mut(0, address, count).copy_from_slice(bytes);
        Ok(())
    }
}
