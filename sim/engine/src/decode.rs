//! An instruction with the facts that follow from its encoding alone, and a cache of them.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;
use zsim_asm::Executable;
use zsim_isa::{
    File, Form, Instruction, Machine, Meaning, MemoryAccess, Modifiers, NodeId, Op, Operand, OperandKind, Place, Reach,
    Register, RegisterSpec, Term, Type,
};

use crate::slot::{self, Slot};
use crate::transfer::Functions;
use crate::{Cause, LoopBody};

/// The most registers that `Part::stride_slots` gives.
pub(crate) const MAX_STRIDES: usize = 2;

/// What issues in one cycle: a bundle, or a lone instruction as a bundle of one part.
#[derive(Clone)]
pub(crate) struct Decoded {
    pub(crate) parts: SmallVec<[Part; 1]>,
    /// The parcel after it.
    pub(crate) next: u32,
}

#[derive(Clone)]
pub(crate) struct Part {
    pub(crate) instruction: Instruction,
    /// The parcel after its bundle.
    pub(crate) next: u32,
    /// Bit `n` is set if it may run in bank `n`.
    legal_banks: u8,
    /// Whether it writes a place that refuses some values, such as memory, `pc` or `sp`.
    pub(crate) has_checked_result: bool,
    pub(crate) jump: Option<Jump>,
}

/// The nodes of a meaning that decide its write to `pc`.
#[derive(Clone, Copy)]
pub(crate) struct Jump {
    pub(crate) target: NodeId,
    pub(crate) condition: Option<NodeId>,
}

impl Jump {
    fn of(meaning: &Meaning) -> Option<Jump> {
        let &(_, value) = meaning.results.iter().find(|&&(place, _)| place == Place::Pc)?;
        Some(match meaning.node(value).term {
            Term::Apply(Op::Select, [condition, target, _]) => Jump { target, condition: Some(condition) },
            _ => Jump { target: value, condition: None },
        })
    }
}

/// What an operand, an implicit register or the value of `pc` stands for in one instruction.
#[derive(Clone, Copy)]
pub(crate) enum Binding {
    Value(u64),
    Register(Slot),
    /// The slot of the low half.
    Pair(Slot),
    /// A float source with at least one sign modifier, and the type at which those apply.
    Modified(Slot, Modifiers, Type),
}

impl Decoded {
    pub(crate) fn at(executable: &Executable, pc: u32) -> Option<Decoded> {
        let machine = &executable.machine;
        let (bundle, length) = machine.decode_bundle(&executable.code, pc).filter(|_| is_code(executable, pc))?;
        let next = pc + length;
        let parts = bundle.parts.into_iter().map(|instruction| Part::new(machine, instruction, next)).collect();
        Some(Decoded { parts, next })
    }

    /// The part that is a jump, call, return or loop.
    pub(crate) fn transfer(&self) -> Option<&Part> {
        self.parts.iter().find(|part| part.jump.is_some())
    }

    pub(crate) fn forms<'a>(&self, machine: &'a Machine) -> impl Iterator<Item = &'a Form> {
        self.parts.iter().map(|part| part.form(machine))
    }
}

impl Part {
    fn new(machine: &Machine, instruction: Instruction, next: u32) -> Part {
        let form = machine.form(instruction.form);
        let mut legal_banks = u8::MAX;
        for (operand, spec) in instruction.operands.iter().zip(&form.operands) {
            if let (Operand::Register(register, _), OperandKind::Register(kind)) = (*operand, spec.kind) {
                legal_banks &= machine.banks_that_reach(kind.reach, register);
            }
        }
        let has_checked_result = form.meaning.results.iter().any(|&(place, _)| match instruction.register_in(place) {
            Some(register) => register == machine.stack_pointer() || slot::is_loop_register(slot::of(register)),
            None => matches!(place, Place::Memory { .. } | Place::Pc | Place::Loop | Place::Context),
        });
        Part { instruction, next, legal_banks, has_checked_result, jump: Jump::of(&form.meaning) }
    }

    pub(crate) fn form<'a>(&self, machine: &'a Machine) -> &'a Form {
        machine.form(self.instruction.form)
    }

    pub(crate) fn is_legal_in(&self, bank: u32) -> bool {
        self.legal_banks >> bank & 1 == 1
    }

    /// The rule that it breaks in a bank where it is not legal.
    pub(crate) fn broken_rule(&self, machine: &Machine, bank: u32) -> Cause {
        let mut operands = self.instruction.operands.iter().zip(&self.form(machine).operands);
        let cause = operands.find_map(|(operand, spec)| match (*operand, spec.kind) {
            (Operand::Register(register, _), OperandKind::Register(kind))
                if machine.banks_that_reach(kind.reach, register) >> bank & 1 == 0 =>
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

    /// Only operands, registers and `pc` have a binding.
    #[inline]
    pub(crate) fn binding(&self, form: &Form, place: Place) -> Binding {
        let position = match place {
            Place::Operand(position) => position,
            Place::Register(register) => return Binding::Register(slot::of(register)),
            Place::Pc => return Binding::Value(self.next.into()),
            _ => unreachable!("{place:?} is in no slot"),
        };
        let (register, modifiers) = match self.instruction.operands[usize::from(position)] {
            Operand::Value { value, .. } => return Binding::Value(value),
            Operand::Register(register, modifiers) => (slot::of(register), modifiers),
        };
        match form.operand(position).kind {
            OperandKind::Register(RegisterSpec { pair: true, .. }) => Binding::Pair(register),
            OperandKind::Register(RegisterSpec { modifiers: Some(ty), .. }) if modifiers != Modifiers::default() => {
                Binding::Modified(register, modifiers, ty)
            }
            _ => Binding::Register(register),
        }
    }

    /// The slot of the single register in a place.
    pub(crate) fn slot_of(&self, place: Place) -> Option<Slot> {
        self.instruction.register_in(place).map(slot::of)
    }

    /// The slot that holds the target of an indirect jump or call, or of a return.
    pub(crate) fn target_slot(&self, form: &Form) -> Option<Slot> {
        self.slot_of(form.effects.transfer?.target)
    }

    /// The slot in which a call leaves its return address.
    pub(crate) fn link_slot(&self, form: &Form) -> Option<Slot> {
        self.slot_of(form.effects.transfer?.link?)
    }

    /// The register that an access loads or stores.
    pub(crate) fn data_register(&self, access: &MemoryAccess) -> Register {
        self.instruction.register_in(Place::Operand(access.data)).expect("the data of an access is in a register")
    }

    /// The slots of a base and a stride, if an access adds one register to another and uses the sum as its address.
    pub(crate) fn base_and_stride(&self, access: &MemoryAccess) -> Option<(Slot, Slot)> {
        let linear = access.linear.filter(|linear| linear.displacement == linear.step)?;
        self.slot_of(Place::Operand(linear.base)).zip(self.slot_of(Place::Operand(linear.step?)))
    }

    /// The slots of the registers that an access steps by, which a loop seldom changes: what a linear mode adds to
    /// its base, or the first modify registers that another mode only reads, such as a step and a length.
    pub(crate) fn stride_slots(&self, form: &Form, access: &MemoryAccess) -> SmallVec<[Slot; MAX_STRIDES]> {
        let is_stride = |&position: &u8| match access.linear {
            Some(linear) => linear.step == Some(position),
            None => {
                let operand = form.operand(position);
                position != access.data && !operand.written && operand.kind.file() == Some(File::Modify)
            }
        };
        let positions = (0..form.operands.len() as u8).filter(is_stride);
        positions.filter_map(|position| self.slot_of(Place::Operand(position))).take(MAX_STRIDES).collect()
    }
}

/// The results of a meaning that go to registers.
pub(crate) fn register_results(meaning: &Meaning) -> impl Iterator<Item = (Place, NodeId)> {
    meaning.results.iter().copied().filter(|(place, _)| matches!(place, Place::Operand(_) | Place::Register(_)))
}

/// The parcels to which control may pass.
pub(crate) fn code_range(executable: &Executable) -> Range<u32> {
    let machine = &executable.machine;
    machine.first_code_parcel() + machine.vector_table_parcels()..executable.code.len() as u32
}

/// The parcels that a jump may go to while these loops are open.
pub(crate) fn jump_targets(executable: &Executable, loops: &[LoopBody]) -> Range<u32> {
    let code = code_range(executable);
    match loops.last() {
        Some(innermost) => innermost.start..innermost.targets().end.min(code.end),
        None => code,
    }
}

pub(crate) fn is_code(executable: &Executable, pc: u32) -> bool {
    code_range(executable).contains(&pc)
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
