//! The timing rules of `docs/machine.md`, written once.
//!
//! A [`Timing`] is what one instruction asks of the pipeline, and a [`Scoreboard`] holds the results that are still in
//! flight. The fast engine, the compiler's schedulers and its bank pass, and `objdump` all use these. Only the
//! `pipeline` engine does not: it derives the same rules for itself, so that comparing the engines tests this file.

use std::ops::{Index, IndexMut};

use smallvec::SmallVec;

use crate::{Bundle, File, Form, Instruction, Machine, Operand, OperandKind, Place, Register};

/// Why a cycle issued no instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stall {
    /// A register was not ready.
    Data,
    /// An operand was outside the current bank.
    Far,
    /// An immediate was long.
    Immediate,
    /// A jump, call or return was taken.
    Branch,
    /// The current bank was set.
    BankSwitch,
    /// The instruction's class holds the pipeline.
    Busy,
    /// A region's wait states, or a miss in the data cache.
    Memory,
    /// A miss in the code cache.
    Fetch,
    /// An interrupt was being entered.
    Interrupt,
    /// The program waited for an interrupt.
    Idle,
}

impl Stall {
    /// Every cause, in the order of declaration. All tallies take their size from this list.
    pub const ALL: [Stall; 10] = [
        Stall::Data,
        Stall::Far,
        Stall::Immediate,
        Stall::Branch,
        Stall::BankSwitch,
        Stall::Busy,
        Stall::Memory,
        Stall::Fetch,
        Stall::Interrupt,
        Stall::Idle,
    ];
    pub const COUNT: usize = Stall::ALL.len();

    /// The stalls that come before an instruction's own cycle, and those that come after it, in order of time.
    pub const BEFORE_ISSUE: &[Stall] = &[Stall::Fetch, Stall::Data, Stall::Far, Stall::Immediate];
    pub const AFTER_ISSUE: &[Stall] =
        &[Stall::Memory, Stall::Busy, Stall::BankSwitch, Stall::Branch, Stall::Idle, Stall::Interrupt];

    /// The name in the manual and in JSON.
    pub const fn name(self) -> &'static str {
        match self {
            Stall::Data => "data",
            Stall::Far => "far",
            Stall::Immediate => "immediate",
            Stall::Branch => "branch",
            Stall::BankSwitch => "bank_switch",
            Stall::Busy => "busy",
            Stall::Memory => "memory",
            Stall::Fetch => "fetch",
            Stall::Interrupt => "interrupt",
            Stall::Idle => "idle",
        }
    }
}

/// The stall cycles of one instruction, by cause. A machine's numbers are small enough that each fits 16 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stalls([u16; Stall::COUNT]);

impl Stalls {
    #[inline]
    pub fn get(self, stall: Stall) -> u32 {
        self[stall].into()
    }

    #[inline]
    pub fn set(&mut self, stall: Stall, cycles: u32) {
        self[stall] = cycles as u16;
    }

    /// The instruction's own cycle and all its stalls.
    #[inline]
    pub fn cycles(self) -> u32 {
        1 + self.0.iter().map(|&cycles| u32::from(cycles)).sum::<u32>()
    }
}

impl Index<Stall> for Stalls {
    type Output = u16;

    fn index(&self, stall: Stall) -> &u16 {
        &self.0[stall as usize]
    }
}

impl IndexMut<Stall> for Stalls {
    fn index_mut(&mut self, stall: Stall) -> &mut u16 {
        &mut self.0[stall as usize]
    }
}

/// A register as a scoreboard sees it: one of the machine's, or one of the compiler's virtual registers.
pub trait TimedRegister: Copy + Ord + From<Register> {
    /// The machine's register, if one has been chosen.
    fn assigned(self) -> Option<Register>;
}

impl TimedRegister for Register {
    fn assigned(self) -> Option<Register> {
        Some(self)
    }
}

/// What stands at one position of a form.
#[derive(Clone, Copy)]
pub enum TimedOperand<R> {
    /// In SSA form, an operand that is both read and written has two names.
    Register {
        read: Option<R>,
        written: Option<R>,
    },
    /// The second register of a pair. It is waited for, but the pair is far only once.
    UpperHalf {
        read: Option<R>,
        written: Option<R>,
    },
    Value {
        is_long: bool,
    },
}

/// A register that an instruction waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegisterUse<R> {
    pub register: R,
    /// If it is written, the cycles from `go` until it is ready again.
    pub latency: Option<u32>,
    /// The instruction can start so many cycles before the register is ready.
    pub late: u32,
}

/// What one instruction asks of the pipeline, whatever came before it.
#[derive(Clone, Debug)]
pub struct Timing<R> {
    pub uses: SmallVec<[RegisterUse<R>; 6]>,
    /// Whether it waits for all results, and not only for those in `uses`.
    pub drains: bool,
    /// The stalls that it always has.
    pub stalls: Stalls,
    /// The `Stall::Branch` that it has if it takes a jump.
    pub taken: u32,
}

impl Form {
    /// The cycles from `go` until the result in a place is ready, if the form's latency class decides that. An
    /// address update and the host's answer are simply ready for the next instruction.
    pub fn latency_of(&self, result: Place) -> Option<u32> {
        let is_update = self.effects.access.is_some_and(|access| result != Place::Operand(access.data));
        (!is_update && !self.effects.drains()).then_some(self.latency)
    }

    /// The latency of its registers, or 0 if it writes none but by an address update or a host call.
    pub fn result_latency(&self) -> u32 {
        let results = self.meaning.results.iter().map(|&(place, _)| place);
        let registers = results.filter(|place| matches!(place, Place::Operand(_) | Place::Register(_)));
        registers.filter_map(|place| self.latency_of(place)).max().unwrap_or(0)
    }
}

impl<R: TimedRegister> Timing<R> {
    /// The timing of a form in a current bank, given its guard's predicate and what stands at each position.
    pub fn new(
        machine: &Machine,
        form: &Form,
        bank: u32,
        guard: Option<R>,
        operands: impl IntoIterator<Item = (u8, TimedOperand<R>)>,
    ) -> Timing<R> {
        let effects = &form.effects;
        let mut timing =
            Timing { uses: SmallVec::new(), drains: effects.drains(), stalls: Stalls::default(), taken: form.taken };
        timing.note(form, Place::Pc, guard, None);
        for &register in &effects.implicit_reads {
            timing.note(form, Place::Register(register), Some(register.into()), None);
        }
        for &register in &effects.implicit_writes {
            timing.note(form, Place::Register(register), None, Some(register.into()));
        }

        let mut far_operands = 0;
        for (position, operand) in operands {
            match operand {
                TimedOperand::Register { read, written } => {
                    timing.note(form, Place::Operand(position), read, written);
                    let register = written.or(read).and_then(R::assigned);
                    far_operands += u32::from(register.is_some_and(|register| machine.is_far(register, bank)));
                }
                TimedOperand::UpperHalf { read, written } => timing.note(form, Place::Operand(position), read, written),
                TimedOperand::Value { is_long: true } => {
                    timing.stalls.set(Stall::Immediate, machine.penalty.long_immediate)
                }
                TimedOperand::Value { is_long: false } => {}
            }
        }
        timing.stalls.set(Stall::Far, far_operands * machine.banks.far_penalty);
        if !effects.drains() {
            timing.stalls.set(Stall::Busy, form.occupancy - 1);
        }
        if effects.new_bank.is_some() {
            timing.stalls.set(Stall::BankSwitch, machine.banks.switch_penalty);
        }
        timing
    }

    fn note(&mut self, form: &Form, place: Place, read: Option<R>, written: Option<R>) {
        let late = if let Place::Operand(position) = place { form.late_by(position) } else { 0 };
        if let Some(register) = read {
            self.uses.push(RegisterUse { register, latency: None, late });
        }
        if let Some(register) = written {
            self.uses.push(RegisterUse { register, latency: Some(form.latency_of(place).unwrap_or(1)), late });
        }
    }

    /// Adds another part of the same bundle.
    pub fn join(&mut self, part: &Timing<R>) {
        self.uses.extend_from_slice(&part.uses);
        self.drains |= part.drains;
        for stall in [Stall::Far, Stall::Immediate] {
            self.stalls[stall] += part.stalls[stall];
        }

        // What comes after the issue overlaps, so only the longest counts.
        let after_if_taken = (self.after() + self.taken).max(part.after() + part.taken);
        if part.after() > self.after() {
            for stall in [Stall::Busy, Stall::BankSwitch] {
                self.stalls[stall] = part.stalls[stall];
            }
        }
        self.taken = after_if_taken - self.after();
    }

    /// The cycles from `go + 1` to `end`, if it takes no jump.
    fn after(&self) -> u32 {
        self.stalls.get(Stall::Busy) + self.stalls.get(Stall::BankSwitch)
    }

    /// The cycles from `start` to `end`, if it takes no jump.
    pub fn cycles(&self) -> u32 {
        self.stalls.cycles()
    }

    /// The cycles from `start` to `go`.
    pub fn cycles_to_go(&self) -> u32 {
        self.stalls.get(Stall::Far) + self.stalls.get(Stall::Immediate)
    }

    pub fn written(&self) -> impl Iterator<Item = R> {
        self.uses.iter().filter(|used| used.latency.is_some()).map(|used| used.register)
    }
}

impl Machine {
    /// Whether an operand in this register is outside the current bank.
    pub fn is_far(&self, register: Register, bank: u32) -> bool {
        register.file == File::General && self.bank_of(register) != bank
    }

    /// The timing of a bundle in a current bank.
    pub fn bundle_timing(&self, bundle: &Bundle, bank: u32) -> Timing<Register> {
        let mut timing = self.timing(&bundle.parts[0], bank);
        for part in &bundle.parts[1..] {
            timing.join(&self.timing(part, bank));
        }
        timing
    }

    /// The timing of an instruction in a current bank.
    pub fn timing(&self, instruction: &Instruction, bank: u32) -> Timing<Register> {
        let form = self.form(instruction.form);
        let mut operands = SmallVec::<[(u8, TimedOperand<Register>); 6]>::new();
        for ((spec, operand), position) in form.operands.iter().zip(&instruction.operands).zip(0..) {
            match (spec.kind, *operand) {
                (OperandKind::Register(kind), Operand::Register(register, _)) => {
                    let (read, written) = (spec.read.then_some(register), spec.written.then_some(register));
                    operands.push((position, TimedOperand::Register { read, written }));
                    if kind.pair {
                        let (read, written) = (read.map(Register::upper_half), written.map(Register::upper_half));
                        operands.push((position, TimedOperand::UpperHalf { read, written }));
                    }
                }
                (OperandKind::Immediate { bits }, Operand::Value { value, symbolic }) => {
                    operands.push((position, TimedOperand::Value { is_long: symbolic || self.is_long(value, bits) }));
                }
                _ => {}
            }
        }
        let guard = instruction.guard.map(|guard| Register::new(File::Predicate, guard.predicate));
        Timing::new(self, form, bank, guard, operands)
    }
}

/// The results in flight between two instructions. Equal states are equal values, so one can serve as a key.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Scoreboard<R> {
    /// Each register with the cycles that it still needs, which are above zero. They are in order of register.
    pending: SmallVec<[(R, u32); 4]>,
}

impl<R> Default for Scoreboard<R> {
    fn default() -> Scoreboard<R> {
        Scoreboard { pending: SmallVec::new() }
    }
}

impl<R: TimedRegister> Scoreboard<R> {
    pub fn pending(&self) -> &[(R, u32)] {
        &self.pending
    }

    /// Notes that a register is not ready for so many cycles.
    pub fn reserve(&mut self, register: R, cycles: u32) {
        match self.pending.binary_search_by_key(&register, |&(other, _)| other) {
            Ok(index) => self.pending[index].1 = self.pending[index].1.max(cycles),
            Err(index) if cycles > 0 => self.pending.insert(index, (register, cycles)),
            Err(_) => {}
        }
    }

    /// The `Stall::Data` that an instruction would have if it came next.
    pub fn wait(&self, timing: &Timing<R>) -> u32 {
        let mut longest = 0;
        for &(register, cycles) in &self.pending {
            if timing.drains {
                longest = longest.max(cycles);
            }
            for used in timing.uses.iter().filter(|used| used.register == register) {
                longest = longest.max(cycles.saturating_sub(used.late));
            }
        }
        longest
    }

    /// Issues an instruction that takes no jump, and gives its stalls. If it does take one, `advance` by
    /// `Timing::taken` as well. Wait states stop the results in flight too, so they change nothing here.
    pub fn issue(&mut self, timing: &Timing<R>) -> Stalls {
        let mut stalls = timing.stalls;
        stalls.set(Stall::Data, self.wait(timing));
        self.advance(stalls.cycles());

        let since_go = timing.cycles() - timing.cycles_to_go();
        for used in &timing.uses {
            if let Some(latency) = used.latency.filter(|&latency| latency > since_go) {
                self.reserve(used.register, latency - since_go);
            }
        }
        stalls
    }

    /// Lets cycles pass in which nothing issues.
    pub fn advance(&mut self, cycles: u32) {
        self.pending.retain(|(_, left)| {
            *left = left.saturating_sub(cycles);
            *left > 0
        });
    }
}
