//! One part of an instruction on its way through the plain path: its meaning is evaluated and checked, and its results
//! are written once every part has come that far.

use zsim_asm::Executable;
use zsim_isa::eval::Environment;
use zsim_isa::{Form, Place, SavedState, mask};

use super::{Accessed, Cpu, LoopBody, LoopError, Outcome, Refusal, Taken};
use crate::decode::{Binding, Part, is_code};
use crate::memory::{is_cached, wait_states};
use crate::{AccessError, Cause, slot};

pub(super) struct Execution<'a> {
    cpu: &'a mut Cpu,
    program: &'a Executable,
    part: &'a Part,
    form: &'a Form,
    /// The part's position in its instruction.
    index: usize,
    start: u64,
}

impl<'a> Execution<'a> {
    #[inline]
    pub(super) fn new(cpu: &'a mut Cpu, program: &'a Executable, part: &'a Part, index: usize, start: u64) -> Self {
        Execution { cpu, program, part, form: part.form(&program.machine), index, start }
    }

    /// Computes the meaning into `values`, and checks that its results can be written.
    #[inline]
    pub(super) fn evaluate(&mut self, values: &mut Vec<u128>) -> Result<(), Refusal> {
        let (meaning, bank) = (&self.form.meaning, self.cpu.control.bank);
        if !self.part.is_legal_in(bank) {
            return Err(self.part.broken_rule(&self.program.machine, bank).into());
        }
        meaning.evaluate_in(self, values)?;
        if self.form.effects.waits {
            self.cpu.begin_sleep(self.start)?;
        }
        if self.part.has_checked_result {
            for &(place, node) in &meaning.results {
                self.check_result(place, values[node.index()], meaning.node(node).ty.bits() / 8, values)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn check_result(&mut self, place: Place, value: u128, bytes: u32, values: &[u128]) -> Result<(), Cause> {
        match place {
            Place::Memory { space, address } => self.check_store(space, values[address.index()] as u32, bytes, value),
            Place::Pc => self.taken(values).map_or(Ok(()), |taken| self.check_transfer(taken)),
            Place::Loop => {
                let depth = self.program.machine.loop_depth;
                self.cpu.check_new_loop(self.loop_body(values), value as u32, depth).map_err(Cause::Loop)
            }
            Place::Context => self.check_context(SavedState::from_word(value as u32), self.target(values)),
            _ => match self.part.slot_of(place) {
                Some(slot) if slot::is_loop_register(slot) => match self.cpu.innermost_loop() {
                    Some(body) => Err(Cause::Loop(LoopError::RegisterWritten(body))),
                    None => Ok(()),
                },
                Some(slot) => self.cpu.check_stack(self.program, slot, value as u32),
                None => Ok(()),
            },
        }
    }

    fn check_store(&mut self, space: u8, address: u32, bytes: u32, value: u128) -> Result<(), Cause> {
        match self.cpu.device_register(space, address, bytes, true)? {
            Some(register) => self.cpu.store_device(register, value as u32),
            None => self.check_access(space, address, bytes, true)?,
        }
        Ok(())
    }

    fn check_access(&mut self, space: u8, address: u32, bytes: u32, write: bool) -> Result<(), Cause> {
        let fault = |error| Cause::Access { error, space, address, bytes, write };
        let region = self.cpu.memory.region(space, address, bytes, write).map_err(fault)?;
        if address & (self.program.machine.model.align_for(bytes) - 1) != 0 {
            return Err(fault(AccessError::Misaligned));
        }
        self.cpu.accesses.push(Accessed {
            part: self.index,
            space,
            address,
            bytes,
            write,
            origin: region.origin,
            wait_states: wait_states(region, write),
            is_cached: is_cached(region, write),
        });
        Ok(())
    }

    fn check_transfer(&self, Taken { kind, target }: Taken) -> Result<(), Cause> {
        if !is_code(self.program, target) {
            return Err(Cause::OutsideCode(target));
        }
        match self.cpu.innermost_loop() {
            Some(body) => body.check_transfer(kind, target).map_err(Cause::Loop),
            None => Ok(()),
        }
    }

    /// Checks a saved bank and loop depth, with which the program is to go on at `pc`.
    fn check_context(&self, state: SavedState, pc: u32) -> Result<(), Cause> {
        let (machine, bank, loop_depth) = (&self.program.machine, state.bank, state.open_loops);
        if bank >= machine.banks.count || loop_depth > machine.loop_depth {
            return Err(Cause::BadSavedState { bank, loop_depth });
        }
        match self.cpu.loops_around(self.program, pc, loop_depth) {
            level if level < loop_depth => {
                Err(Cause::Loop(LoopError::NotResumable { level, body: self.cpu.loop_body(level), pc }))
            }
            _ => Ok(()),
        }
    }

    /// Where the part's jump leads, if it is taken.
    fn target(&self, values: &[u128]) -> u32 {
        self.part.jump.map_or(0, |jump| values[jump.target.index()] as u32)
    }

    #[inline]
    fn taken(&self, values: &[u128]) -> Option<Taken> {
        let is_taken = self.part.jump?.condition.is_none_or(|condition| values[condition.index()] != 0);
        let kind = self.form.effects.transfer_kind()?;
        is_taken.then(|| Taken { kind, target: self.target(values) })
    }

    /// The body that a `loop` stands before.
    fn loop_body(&self, values: &[u128]) -> LoopBody {
        LoopBody { start: self.part.next, end: self.target(values) }
    }

    /// Writes the results that `evaluate` has computed, and notes any jump that is taken.
    #[inline]
    pub(super) fn write_results(&mut self, values: &[u128], outcome: &mut Outcome) {
        let meaning = &self.form.meaning;
        for &(place, node) in &meaning.results {
            let value = values[node.index()];
            match place {
                Place::Operand(_) | Place::Register(_) => self.write_register(place, value),
                // A store to a device is made when the instruction has ended.
                Place::Memory { .. } if !self.cpu.accesses.iter().any(|access| access.part == self.index) => {}
                Place::Memory { space, address } => {
                    let bytes = meaning.node(node).ty.bits() / 8;
                    let stored = self.cpu.memory.bytes_mut(space, values[address.index()] as u32, bytes);
                    stored.copy_from_slice(&value.to_le_bytes()[..bytes as usize]);
                }
                Place::Pc => {
                    outcome.taken = self.taken(values);
                    if let Some(taken) = outcome.taken {
                        self.cpu.control.pc = taken.target;
                    }
                }
                Place::Loop if value == 0 => {}
                Place::Loop => self.cpu.open_loop(self.loop_body(values), value as u32),
                Place::Bank => self.cpu.control.bank = value as u32,
                Place::Context => {
                    let state = SavedState::from_word(value as u32);
                    (self.cpu.control.bank, self.cpu.control.loop_depth) = (state.bank, state.open_loops);
                }
                Place::Sleep => {}
                Place::ExitStatus => self.cpu.control.exit_status = Some(value as u8),
            }
        }
    }

    #[inline]
    fn write_register(&mut self, place: Place, value: u128) {
        match self.part.binding(self.form, place) {
            Binding::Register(slot) | Binding::Modified(slot, ..) => self.cpu.set(slot, value),
            Binding::Pair(low) => {
                let word_bits = self.program.machine.model.word_bits;
                self.cpu.set(low, value & mask(word_bits));
                self.cpu.set(slot::partner(low), value >> word_bits);
            }
            Binding::Value(_) => {}
        }
    }
}

impl Environment for Execution<'_> {
    type Fault = Refusal;

    #[inline]
    fn read(&mut self, place: Place) -> u128 {
        let slots = self.cpu.memory.slots();
        match self.part.binding(self.form, place) {
            Binding::Value(value) => value.into(),
            Binding::Register(slot) => slot::read(slots, slot),
            Binding::Pair(low) => {
                slot::read(slots, slot::partner(low)) << self.program.machine.model.word_bits | slot::read(slots, low)
            }
            Binding::Modified(slot, modifiers, ty) => modifiers.apply(ty, slot::read(slots, slot)),
        }
    }

    fn load(&mut self, space: u8, address: u32, bytes: u32) -> Result<u128, Refusal> {
        if let Some(register) = self.cpu.device_register(space, address, bytes, false)? {
            return Ok(u128::from(self.cpu.load_device(register, self.start)?) & mask(8 * bytes));
        }
        self.check_access(space, address, bytes, false)?;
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
