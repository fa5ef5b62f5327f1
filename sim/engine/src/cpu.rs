//! The state that a program can observe, and what one instruction does to it. Timing belongs to the engines.
//!
//! This is the plain path. `pipeline` takes it for every instruction, and `fast` for whatever its quicker tiers
//! decline: every fault, host call and watched access.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use zsim_asm::Executable;
use zsim_host::{BadAddress, Guest, Halt, Host};
use zsim_isa::{Access, Action, Form, Machine, Meaning, OperandKind, Place, RegisterSpec, mask, signed};

use crate::decode::{Binding, Decoded, MemoryOperands, is_code, transfer_kind};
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
pub(crate) struct Effect {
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
    pub(crate) fn execute(&mut self, program: &Executable, decoded: &Decoded, start: u64) -> Result<Effect, Refusal> {
        let (machine, mut effect) = (&program.machine, Effect::default());
        let guard = decoded.instruction.guard;
        if guard.is_some_and(|guard| (self.word(slot::predicate(guard.predicate)) != 0) == guard.negated) {
            self.control.pc = decoded.next;
            return Ok(Effect { suppressed: true, ..effect });
        }
        if !decoded.is_legal_in(self.control.bank) {
            return Err(decoded.broken_rule(machine, self.control.bank).into());
        }
        let form = decoded.form(machine);
        match &form.action {
            Action::Compute(meaning) => self.compute(machine, decoded, form, meaning)?,
            Action::Load(access) => effect = self.load(machine, decoded.memory_operands(), *access)?,
            Action::Store(access) => effect = self.store(machine, decoded.memory_operands(), *access)?,
            Action::Jump | Action::Call | Action::Return => {
                self.transfer(program, decoded, form)?;
                return Ok(Effect { taken: transfer_kind(&form.action), ..effect });
            }
            Action::Bank => self.control.bank = decoded.number().unwrap_or(0),
            Action::Host => self.call_host(machine, decoded.number().unwrap_or(0), start)?,
            Action::Halt => self.control.exit_status = Some(self.word(slot::R0) as u8),
        }
        self.control.pc = decoded.next;
        Ok(effect)
    }

    fn compute(&mut self, machine: &Machine, decoded: &Decoded, form: &Form, meaning: &Meaning) -> Result<(), Cause> {
        let (slots, word_bits) = (self.memory.slots(), machine.model.word_bits);
        let read = |place| match decoded.binding(form, place) {
            Binding::Value(value) => value.into(),
            Binding::Register(slot) => slot::read(slots, slot),
            Binding::Pair(low) => slot::read(slots, slot::partner(low)) << word_bits | slot::read(slots, low),
            Binding::Modified(slot, modifiers) => match modified_type(form, place) {
                Some(ty) => modifiers.apply(ty, slot::read(slots, slot)),
                None => slot::read(slots, slot),
            },
        };
        meaning.evaluate(&mut self.values, read).ok_or(Cause::DivisionByZero)?;
        if decoded.results.contains(&self.stack_pointer) {
            for &(place, node) in &meaning.results {
                if matches!(decoded.binding(form, place), Binding::Register(slot) if slot == self.stack_pointer) {
                    self.check_stack(self.stack_pointer, self.values[usize::from(node.0)] as u32)?;
                }
            }
        }
        for &(place, node) in &meaning.results {
            let value = self.values[usize::from(node.0)];
            match decoded.binding(form, place) {
                Binding::Register(slot) | Binding::Modified(slot, _) => self.set(slot, value),
                Binding::Pair(low) => {
                    self.set(low, value & mask(word_bits));
                    self.set(slot::partner(low), value >> word_bits);
                }
                Binding::Value(_) => {}
            }
        }
        Ok(())
    }

    fn load(&mut self, machine: &Machine, operands: MemoryOperands, access: Access) -> Result<Effect, Cause> {
        let (address, effect) = self.address(machine, &operands, access, false)?;
        let mut bytes = [0; 16];
        bytes[..access.bytes as usize].copy_from_slice(self.memory.bytes(access.space, address, access.bytes));
        let raw = u128::from_le_bytes(bytes);
        let extended = if access.signed { signed(raw, 8 * access.bytes) as u128 } else { raw };
        let (data, value) = (slot::of(operands.data), extended & mask(machine.bits(operands.data.file)));
        self.check_stack(data, value as u32)?;
        self.finish_access(&operands, access, address, false);
        self.set(data, value);
        Ok(effect)
    }

    fn store(&mut self, machine: &Machine, operands: MemoryOperands, access: Access) -> Result<Effect, Cause> {
        let (address, effect) = self.address(machine, &operands, access, true)?;
        let value = signed(slot::read(self.memory.slots(), slot::of(operands.data)), machine.bits(operands.data.file));
        let bytes = &value.to_le_bytes()[..access.bytes as usize];
        self.memory.bytes_mut(access.space, address, access.bytes).copy_from_slice(bytes);
        self.finish_access(&operands, access, address, true);
        Ok(effect)
    }

    /// The checked address of an access, and its effect.
    fn address(
        &self,
        machine: &Machine,
        operands: &MemoryOperands,
        Access { space, bytes, .. }: Access,
        write: bool,
    ) -> Result<(u32, Effect), Cause> {
        let mut address = self.word(operands.index);
        if let Some(modify) = operands.modify {
            address = address.wrapping_add(self.word(modify)) & mask(machine.model.pointer_bits) as u32;
            self.check_stack(operands.index, address)?;
        }
        let fault = |error| Cause::Access { error, space, address, bytes, write };
        let region = self.memory.region(space, address, bytes, write).map_err(fault)?;
        if address & (machine.model.align_for(bytes) - 1) != 0 {
            return Err(fault(AccessError::Misaligned));
        }
        Ok((address, Effect { wait_states: region.wait_states, origin: Some(region.origin), ..Effect::default() }))
    }

    fn finish_access(&mut self, operands: &MemoryOperands, access: Access, address: u32, write: bool) {
        if operands.modify.is_some() {
            self.set(operands.index, address.into());
        }
        self.note_access(access.space, address, access.bytes, write);
    }

    fn note_access(&mut self, space: u8, address: u32, bytes: u32, write: bool) {
        if let Some(&watch) =
            self.watches.iter().find(|watch| watch.covers(space, write) && watch.overlaps(address, bytes))
        {
            self.watch_hit.get_or_insert(WatchHit { watch, pc: self.control.pc, write });
        }
    }

    fn transfer(&mut self, program: &Executable, decoded: &Decoded, form: &Form) -> Result<(), Cause> {
        let target = decoded.number().unwrap_or_else(|| self.word(decoded.target_slot()));
        if !is_code(program, target) {
            return Err(Cause::OutsideCode(target));
        }
        if form.action == Action::Call {
            self.set(slot::LINK, u128::from(decoded.next) & mask(program.machine.model.pointer_bits));
        }
        self.control.pc = target;
        Ok(())
    }

    fn call_host(&mut self, machine: &Machine, number: u32, start: u64) -> Result<(), Refusal> {
        let words = [0, 1, 2].map(|number| self.word(slot::general(number)));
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
        self.set(slot::R0, u128::from(word) & mask(word_bits));
        Ok(())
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

/// The float type at which an operand takes its sign modifiers.
pub(crate) fn modified_type(form: &Form, place: Place) -> Option<zsim_isa::Type> {
    let Place::Operand(index) = place else { return None };
    let OperandKind::Register(RegisterSpec { modifiers, .. }) = form.operands[usize::from(index)].kind else {
        return None;
    };
    modifiers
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
