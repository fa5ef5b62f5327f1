//! The state that a program can observe, and what one instruction does to it. Timing belongs to the engines.
//!
//! This is the plain path. `pipeline` takes it for every instruction, and `fast` for whatever its quicker tiers
//! decline: every fault, host call and watched access.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use zsim_asm::Executable;
use zsim_host::{BadAddress, Guest, Halt, Host};
use zsim_isa::eval::Environment;
use zsim_isa::{Form, Machine, Place, mask};

use crate::decode::{Binding, Decoded, is_code};
use crate::memory::Memory;
use crate::slot::{self, Slot};
use crate::{AccessError, Cause, Fault, Stop, TransferKind, Watch, WatchHit};

pub(crate) type CustomCall = Box<dyn FnMut([u32; 3], &mut dyn Guest) -> Result<u32, Halt>>;

/// The state that is neither in a slot nor in memory.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Control {
    pub(crate) pc: u32,
    pub(crate) bank: u32,
    /// The end of the last instruction, wait states included.
    pub(crate) cycles: u64,
    pub(crate) exit_status: Option<u8>,
    pub(crate) lowest_stack_pointer: Option<u32>,
}

pub(crate) struct Cpu {
    pub(crate) control: Control,
    pub(crate) memory: Memory,
    pub(crate) host: Host,
    pub(crate) custom_calls: FxHashMap<u32, CustomCall>,
    pub(crate) watches: Vec<Watch>,
    pub(crate) watch_hit: Option<WatchHit>,
    pub(crate) stack_pointer: Slot,
    pub(crate) stack_limit: u32,
    values: Vec<u128>,
}

/// What an instruction did that bears on its timing.
#[derive(Clone, Copy, Default)]
pub(crate) struct Outcome {
    pub(crate) suppressed: bool,
    pub(crate) taken: Option<TransferKind>,
    pub(crate) wait_states: u32,
    /// The origin of the region that it accessed.
    pub(crate) origin: Option<u32>,
}

/// Why an instruction did not run.
pub(crate) enum Refusal {
    Fault(Cause),
    Interrupted,
    OutputClosed,
}

impl From<Cause> for Refusal {
    fn from(cause: Cause) -> Refusal {
        Refusal::Fault(cause)
    }
}

impl Refusal {
    pub(crate) fn at(self, pc: u32, cycle: u64) -> Stop {
        match self {
            Refusal::Fault(cause) => Stop::Fault(Fault { cause, pc, cycle }),
            Refusal::Interrupted => Stop::Interrupted,
            Refusal::OutputClosed => Stop::OutputClosed,
        }
    }
}

impl Cpu {
    pub(crate) fn new(executable: &Arc<Executable>, host: Host) -> std::io::Result<Cpu> {
        let pc = if is_code(executable, executable.entry) { executable.entry } else { 0 };
        Ok(Cpu {
            control: Control { pc, bank: 0, cycles: 0, exit_status: None, lowest_stack_pointer: None },
            memory: Memory::load(executable)?,
            host,
            custom_calls: FxHashMap::default(),
            watches: Vec::new(),
            watch_hit: None,
            stack_pointer: slot::of(executable.machine.stack_pointer()),
            stack_limit: executable.symbol("__stack_limit").map_or(0, |symbol| symbol.address),
            values: Vec::new(),
        })
    }

    pub(crate) fn word(&self, slot: Slot) -> u32 {
        self.memory.slots()[usize::from(slot)] as u32
    }

    /// Runs the instruction at `pc`, which starts at cycle `start`, or changes nothing.
    #[inline]
    pub(crate) fn execute(&mut self, program: &Executable, decoded: &Decoded, start: u64) -> Result<Outcome, Refusal> {
        let guard = decoded.instruction.guard;
        if guard.is_some_and(|guard| (self.word(slot::predicate(guard.predicate)) != 0) == guard.negated) {
            self.control.pc = decoded.next;
            return Ok(Outcome { suppressed: true, ..Outcome::default() });
        }
        if !decoded.is_legal_in(self.control.bank) {
            return Err(decoded.broken_rule(&program.machine, self.control.bank).into());
        }

        let mut values = std::mem::take(&mut self.values);
        let form = decoded.form(&program.machine);
        let mut execution =
            Execution { cpu: self, program, decoded, form, start, accessed: None, outcome: Outcome::default() };
        let outcome = execution.run(&mut values);
        self.values = values;
        outcome
    }

    fn note_access(&mut self, space: u8, address: u32, bytes: u32, write: bool) {
        if let Some(&watch) =
            self.watches.iter().find(|watch| watch.covers(space, write) && watch.overlaps(address, bytes))
        {
            self.watch_hit.get_or_insert(WatchHit { watch, pc: self.control.pc, write });
        }
    }

    fn call_host(&mut self, machine: &Machine, number: u32, words: [u32; 3], start: u64) -> Result<u32, Refusal> {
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

    fn check_stack(&self, slot: Slot, pointer: u32) -> Result<(), Cause> {
        if slot == self.stack_pointer && pointer < self.stack_limit {
            return Err(Cause::StackOverflow { pointer, limit: self.stack_limit });
        }
        Ok(())
    }

    fn set(&mut self, slot: Slot, value: u128) {
        slot::write(self.memory.slots_mut(), slot, value);
        if slot == self.stack_pointer {
            let lowest = self.control.lowest_stack_pointer.unwrap_or(u32::MAX);
            self.control.lowest_stack_pointer = Some(lowest.min(value as u32));
        }
    }
}

/// One instruction on its way through the plain path.
struct Execution<'a> {
    cpu: &'a mut Cpu,
    program: &'a Executable,
    decoded: &'a Decoded,
    form: &'a Form,
    start: u64,
    accessed: Option<Accessed>,
    outcome: Outcome,
}

/// An access that has passed its checks.
#[derive(Clone, Copy)]
struct Accessed {
    space: u8,
    address: u32,
    bytes: u32,
    write: bool,
}

impl Execution<'_> {
    /// Evaluates the meaning, checks all its results, and only then writes any.
    #[inline]
    fn run(&mut self, values: &mut Vec<u128>) -> Result<Outcome, Refusal> {
        let meaning = &self.form.meaning;
        meaning.evaluate_in(self, values)?;
        if self.decoded.has_checked_result {
            for &(place, node) in &meaning.results {
                self.check_result(place, values[node.index()], meaning.node(node).ty.bits() / 8, values)?;
            }
        }

        if let Some(Accessed { space, address, bytes, write }) = self.accessed {
            self.cpu.note_access(space, address, bytes, write);
        }
        self.cpu.control.pc = self.decoded.next;
        for &(place, node) in &meaning.results {
            self.write_result(place, values[node.index()]);
        }
        Ok(self.outcome)
    }

    #[inline]
    fn check_result(&mut self, place: Place, value: u128, bytes: u32, values: &[u128]) -> Result<(), Cause> {
        match place {
            Place::Memory { space, address } => {
                self.check_access(Accessed { space, address: values[address.index()] as u32, bytes, write: true })
            }
            Place::Pc if !is_code(self.program, value as u32) => Err(Cause::OutsideCode(value as u32)),
            _ => match self.decoded.slot_of(place) {
                Some(slot) => self.cpu.check_stack(slot, value as u32),
                None => Ok(()),
            },
        }
    }

    fn check_access(&mut self, access: Accessed) -> Result<(), Cause> {
        let Accessed { space, address, bytes, write } = access;
        let fault = |error| Cause::Access { error, space, address, bytes, write };
        let region = self.cpu.memory.region(space, address, bytes, write).map_err(fault)?;
        if address & (self.program.machine.model.align_for(bytes) - 1) != 0 {
            return Err(fault(AccessError::Misaligned));
        }
        (self.outcome.wait_states, self.outcome.origin) = (region.wait_states, Some(region.origin));
        self.accessed = Some(access);
        Ok(())
    }

    #[inline]
    fn write_result(&mut self, place: Place, value: u128) {
        match place {
            Place::Operand(_) | Place::Register(_) => match self.decoded.binding(self.form, place) {
                Binding::Register(slot) | Binding::Modified(slot, ..) => self.cpu.set(slot, value),
                Binding::Pair(low) => {
                    let word_bits = self.program.machine.model.word_bits;
                    self.cpu.set(low, value & mask(word_bits));
                    self.cpu.set(slot::partner(low), value >> word_bits);
                }
                Binding::Value(_) => {}
            },
            Place::Memory { .. } => {
                let Accessed { space, address, bytes, .. } = self.accessed.expect("the store has been checked");
                self.cpu
                    .memory
                    .bytes_mut(space, address, bytes)
                    .copy_from_slice(&value.to_le_bytes()[..bytes as usize]);
            }
            Place::Pc => {
                self.cpu.control.pc = value as u32;
                self.outcome.taken = self.form.effects.transfer_kind();
            }
            Place::Loop | Place::Context | Place::Sleep => {}
            Place::Bank => self.cpu.control.bank = value as u32,
            Place::ExitStatus => self.cpu.control.exit_status = Some(value as u8),
        }
    }
}

impl Environment for Execution<'_> {
    type Fault = Refusal;

    #[inline]
    fn read(&mut self, place: Place) -> u128 {
        let slots = self.cpu.memory.slots();
        match self.decoded.binding(self.form, place) {
            Binding::Value(value) => value.into(),
            Binding::Register(slot) => slot::read(slots, slot),
            Binding::Pair(low) => {
                slot::read(slots, slot::partner(low)) << self.program.machine.model.word_bits | slot::read(slots, low)
            }
            Binding::Modified(slot, modifiers, ty) => modifiers.apply(ty, slot::read(slots, slot)),
        }
    }

    fn load(&mut self, space: u8, address: u32, bytes: u32) -> Result<u128, Refusal> {
        self.check_access(Accessed { space, address, bytes, write: false })?;
        let mut loaded = [0; 16];
        loaded[..bytes as usize].copy_from_slice(self.cpu.memory.bytes(space, address, bytes));
        Ok(u128::from_le_bytes(loaded))
    }

    fn call_host(&mut self, number: u32, arguments: [u32; 3]) -> Result<u32, Refusal> {
        self.cpu.call_host(&self.program.machine, number, arguments, self.start)
    }

    fn division_by_zero(&mut self) -> Refusal {
        Cause::DivisionByZero.into()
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
