//! An instruction with the facts that follow from its encoding alone, and a cache of them.

use std::sync::Arc;

use smallvec::SmallVec;
use zsim_asm::Executable;
use zsim_isa::{
    Access, Action, File, Form, Instruction, Machine, Modifiers, Operand, OperandKind, Place, Reach, Register,
    RegisterSpec, Type,
};

use crate::slot::{self, Slot};
use crate::transfer::Functions;
use crate::{Cause, TransferKind};

#[derive(Clone)]
pub(crate) struct Decoded {
    pub(crate) instruction: Instruction,
    /// The parcel after it.
    pub(crate) next: u32,
    /// Every register that it reads or writes, its guard included.
    pub(crate) touched: SmallVec<[Slot; 8]>,
    /// The registers that are ready only after its latency.
    pub(crate) results: SmallVec<[Slot; 4]>,
    pub(crate) long_immediate: bool,
    /// Bit `n` is set if it may run in bank `n`.
    legal_banks: u8,
    /// How many of its operands are far, in each bank.
    far_operands: [u8; 8],
}

/// What an operand or the carry stands for in one instruction.
#[derive(Clone, Copy)]
pub(crate) enum Binding {
    Value(u64),
    Register(Slot),
    /// The slot of the low half.
    Pair(Slot),
    /// A float source with at least one sign modifier.
    Modified(Slot, Modifiers),
}

impl Decoded {
    pub(crate) fn at(executable: &Executable, pc: u32) -> Option<Decoded> {
        let machine = &executable.machine;
        let (instruction, length) = machine.decode(&executable.code, pc).filter(|_| pc != 0)?;
        let form = machine.form(instruction.form);
        let (mut touched, mut results) = (SmallVec::new(), SmallVec::new());
        let (mut long_immediate, mut legal_banks, mut far_operands) = (false, u8::MAX, [0; 8]);
        for (index, (operand, spec)) in instruction.operands.iter().zip(&form.operands).enumerate() {
            match (*operand, spec.kind) {
                (Operand::Register(register, _), OperandKind::Register(kind)) => {
                    let slots = [slot::of(register), slot::partner(slot::of(register))];
                    let slots = &slots[..1 + usize::from(kind.pair)];
                    touched.extend_from_slice(slots);
                    if matches!((&form.action, index), (Action::Compute(_), _) | (Action::Load(_), 0)) && spec.written {
                        results.extend_from_slice(slots);
                    }
                    if register.file == File::General {
                        let home = machine.bank_of(register) as usize;
                        far_operands = std::array::from_fn(|bank| far_operands[bank] + u8::from(bank != home));
                        legal_banks &= banks_that_reach(machine, kind, register);
                    }
                }
                (Operand::Value { value, symbolic }, OperandKind::Immediate { bits }) => {
                    long_immediate = symbolic || machine.is_long(value, bits);
                }
                _ => {}
            }
        }
        match &form.action {
            Action::Compute(meaning) if meaning.writes(Place::Carry) => results.push(slot::CARRY),
            Action::Compute(meaning) if meaning.reads(Place::Carry) => touched.push(slot::CARRY),
            Action::Call => results.push(slot::LINK),
            Action::Return => touched.push(slot::LINK),
            _ => {}
        }
        touched.extend(results.last().copied().filter(|last| !touched.contains(last)));
        touched.extend(instruction.guard.map(|guard| slot::predicate(guard.predicate)));
        Some(Decoded { instruction, next: pc + length, touched, results, long_immediate, legal_banks, far_operands })
    }

    pub(crate) fn form<'a>(&self, machine: &'a Machine) -> &'a Form {
        machine.form(self.instruction.form)
    }

    pub(crate) fn result_latency(&self, machine: &Machine) -> u32 {
        if self.results.is_empty() { 0 } else { self.form(machine).latency }
    }

    pub(crate) fn far_operands(&self, bank: u32) -> u32 {
        self.far_operands[bank as usize].into()
    }

    pub(crate) fn is_legal_in(&self, bank: u32) -> bool {
        self.legal_banks >> bank & 1 == 1
    }

    /// The rule that it breaks in a bank where it is not legal.
    pub(crate) fn broken_rule(&self, machine: &Machine, bank: u32) -> Cause {
        let mut operands = self.instruction.operands.iter().zip(&self.form(machine).operands);
        let cause = operands.find_map(|(operand, spec)| match (*operand, spec.kind) {
            (Operand::Register(register, _), OperandKind::Register(kind))
                if banks_that_reach(machine, kind, register) >> bank & 1 == 0 =>
            {
                Some(match kind.reach {
                    Reach::Memory => Cause::NotMemoryRegister { register, bank },
                    _ => Cause::FarOperand { register, bank },
                })
            }
            _ => None,
        });
        cause.unwrap_or(Cause::IllegalInstruction)
    }

    #[inline]
    pub(crate) fn binding(&self, form: &Form, place: Place) -> Binding {
        let Place::Operand(index) = place else { return Binding::Register(slot::CARRY) };
        match (self.instruction.operands[usize::from(index)], form.operands[usize::from(index)].kind) {
            (Operand::Value { value, .. }, _) => Binding::Value(value),
            (Operand::Register(register, _), OperandKind::Register(RegisterSpec { pair: true, .. })) => {
                Binding::Pair(slot::of(register))
            }
            (Operand::Register(register, modifiers), _) if modifiers != Modifiers::default() => {
                Binding::Modified(slot::of(register), modifiers)
            }
            (Operand::Register(register, _), _) => Binding::Register(slot::of(register)),
        }
    }

    /// The register at this position, if there is one.
    pub(crate) fn register(&self, index: usize) -> Option<Register> {
        match self.instruction.operands.get(index)? {
            Operand::Register(register, _) => Some(*register),
            Operand::Value { .. } => None,
        }
    }

    /// The first operand of a direct jump or call, `bank` or `host`.
    pub(crate) fn number(&self) -> Option<u32> {
        match self.instruction.operands.first()? {
            Operand::Value { value, .. } => Some(*value as u32),
            Operand::Register(..) => None,
        }
    }

    /// The slot that holds the target of an indirect jump or call, or of a return.
    pub(crate) fn target_slot(&self) -> Slot {
        self.register(0).map_or(slot::LINK, slot::of)
    }

    /// The operands of a load or store.
    pub(crate) fn memory_operands(&self) -> MemoryOperands {
        let register = |index| self.register(index).expect("the machine's check gives an access its registers");
        MemoryOperands { data: register(0), index: slot::of(register(1)), modify: self.register(2).map(slot::of) }
    }
}

pub(crate) struct MemoryOperands {
    pub(crate) data: Register,
    pub(crate) index: Slot,
    pub(crate) modify: Option<Slot>,
}

impl MemoryOperands {
    /// The type of what moves to or from the data register. Floats are the likeliest thing in a vector register.
    pub(crate) fn data_type(&self, machine: &Machine, access: Access) -> Type {
        match (self.data.file, access.bytes) {
            (File::Vector, 4) => Type::F32,
            (File::Vector, 8) => Type::F64,
            (File::Vector, _) => Type::F32.with_lanes(4),
            (file, _) => Type::int(machine.bits(file)),
        }
    }
}

fn banks_that_reach(machine: &Machine, spec: RegisterSpec, register: Register) -> u8 {
    match spec.reach {
        Reach::Any => u8::MAX,
        Reach::Memory if u32::from(register.number) % machine.banks.registers >= machine.banks.memory_registers => 0,
        Reach::Bank | Reach::Memory => 1 << machine.bank_of(register),
    }
}

pub(crate) fn transfer_kind(action: &Action) -> Option<TransferKind> {
    match action {
        Action::Jump => Some(TransferKind::Jump),
        Action::Call => Some(TransferKind::Call),
        Action::Return => Some(TransferKind::Return),
        _ => None,
    }
}

/// Whether control may pass to a parcel.
pub(crate) fn is_code(executable: &Executable, pc: u32) -> bool {
    (1..executable.code.len()).contains(&(pc as usize))
}

/// The program, decoded as it is needed.
pub(crate) struct Code {
    pub(crate) executable: Arc<Executable>,
    pub(crate) functions: Functions,
    /// For each parcel, one more than its place in `decoded`, or 0.
    places: Vec<u32>,
    decoded: Vec<Decoded>,
}

impl Code {
    pub(crate) fn new(executable: Arc<Executable>) -> Code {
        let (places, functions) = (vec![0; executable.code.len() + 1], Functions::of(&executable));
        Code { executable, functions, places, decoded: Vec::new() }
    }

    /// The instruction at a parcel within the code or just past it, and a dense number for it.
    #[inline]
    pub(crate) fn fetch(&mut self, pc: u32) -> Result<(&Decoded, usize), Cause> {
        if self.places[pc as usize] == 0 {
            self.decode(pc)?;
        }
        let place = self.places[pc as usize] as usize - 1;
        Ok((&self.decoded[place], place))
    }

    #[cold]
    fn decode(&mut self, pc: u32) -> Result<(), Cause> {
        let cause = if is_code(&self.executable, pc) { Cause::IllegalInstruction } else { Cause::OutsideCode(pc) };
        self.decoded.push(Decoded::at(&self.executable, pc).ok_or(cause)?);
        self.places[pc as usize] = self.decoded.len() as u32;
        Ok(())
    }
}
