//! Runs one instruction on what is known, by its form's meaning.

use smallvec::SmallVec;
use zsim_isa::{File, Instruction, Machine, Modifiers, Operand, OperandKind, Place, Register, Term, TransferKind};

use super::state::State;
use super::value::{Anchor, Operation, StackAddress, Value};

/// What an instruction has done, besides changing the state.
#[derive(Clone, Copy, Default)]
pub(super) struct Outcome {
    pub transfer: Option<Transfer>,
    pub halts: bool,
    /// It lowered `sp` by an amount that is not known.
    pub allocates: bool,
    /// It gave `sp` a value that does not come from this stack.
    pub switches: bool,
    pub enables_interrupts: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub kind: TransferKind,
    pub target: Value,
    pub is_conditional: bool,
}

enum Write {
    Register(Register, Value),
    Slot(StackAddress, u32, Value),
}

pub(super) struct Execution<'a> {
    machine: &'a Machine,
    pc: u32,
    next: u32,
    writes: SmallVec<[Write; 4]>,
    outcome: Outcome,
}

impl<'a> Execution<'a> {
    /// For the instruction in the parcels from `pc` up to `next`.
    pub(super) fn new(machine: &'a Machine, pc: u32, next: u32) -> Execution<'a> {
        Execution { machine, pc, next, writes: SmallVec::new(), outcome: Outcome::default() }
    }

    /// Runs the parts whose guards hold. All of them read before any writes.
    pub(super) fn run(mut self, state: &mut State, parts: &[&Instruction]) -> Outcome {
        for part in parts {
            self.evaluate(state, part);
        }
        for write in std::mem::take(&mut self.writes) {
            match write {
                Write::Register(register, value) => self.set(state, register, value),
                Write::Slot(address, bytes, value) => state.store(address, bytes, value),
            }
        }
        self.outcome
    }

    fn evaluate(&mut self, state: &State, part: &Instruction) {
        let form = self.machine.form(part.form);
        let mut values: SmallVec<[Value; 16]> = SmallVec::new();
        for node in &form.meaning.nodes {
            let value = match node.term {
                Term::Read(Place::Memory { space: 0, address }) => match values[address.index()] {
                    Value::Stack(address) => state.load(address, node.ty.bits() / 8),
                    Value::InTable(start) => Value::FromTable(start),
                    Value::Constant(start) => Value::FromTable(start as u32),
                    _ => Value::Unknown,
                },
                Term::Read(place) => self.read(state, part, place).narrowed(self.machine, node.ty.bits()),
                Term::Constant(value) => value.try_into().map_or(Value::Unknown, Value::Constant),
                Term::Apply(op, arguments) => {
                    let from = form.meaning.node(arguments[0]).ty;
                    let operation = Operation { machine: self.machine, pc: self.pc, op, ty: node.ty, from };
                    operation.apply(&arguments.map(|argument| values[argument.index()])[..op.arity()])
                }
                Term::HostCall { .. } => Value::Unknown,
            };
            values.push(value);
        }

        for &(place, node) in &form.meaning.results {
            let value = values[node.index()];
            if let Some(register) = part.register_in(place) {
                if self.is_pair(part, place) {
                    self.writes.push(Write::Register(register, Value::Unknown));
                    self.writes.push(Write::Register(register.upper_half(), Value::Unknown));
                } else {
                    self.writes.push(Write::Register(register, value));
                }
            } else if let Place::Memory { space: 0, address } = place
                && let Value::Stack(address) = values[address.index()]
            {
                self.writes.push(Write::Slot(address, form.meaning.node(node).ty.bits() / 8, value));
            }
        }

        self.outcome.halts |= form.effects.halts;
        if let Some(transfer) = form.effects.transfer {
            let target = self.read(state, part, transfer.target);
            self.outcome.transfer =
                Some(Transfer { kind: transfer.kind, target, is_conditional: transfer.condition.is_some() });
        }
    }

    fn is_pair(&self, part: &Instruction, place: Place) -> bool {
        let Place::Operand(position) = place else { return false };
        matches!(self.machine.form(part.form).operand(position).kind, OperandKind::Register(spec) if spec.pair)
    }

    fn read(&self, state: &State, part: &Instruction, place: Place) -> Value {
        let register = match place {
            Place::Pc => return Value::Constant(self.next.into()),
            Place::Register(register) => register,
            Place::Operand(position) => match part.operands[usize::from(position)] {
                Operand::Value { value, .. } => return Value::Constant(value),
                Operand::Register(register, modifiers) => {
                    if modifiers != Modifiers::default() || self.is_pair(part, place) {
                        return Value::Unknown;
                    }
                    register
                }
            },
            _ => return Value::Unknown,
        };
        if register == self.machine.stack_pointer() { Value::Stack(state.stack_pointer) } else { state.get(register) }
    }

    fn set(&mut self, state: &mut State, register: Register, value: Value) {
        if register.file == File::Predicate {
            // Even a comparison of constants may go either way, since a handler can change any register.
            state.set(register, Value::Unknown);
        } else if register != self.machine.stack_pointer() {
            let is_resuming = self.outcome.transfer.is_some_and(|transfer| transfer.kind == TransferKind::Resume);
            let keeps_off = value == Value::Constant(0) || value == Value::Original(Register::ENABLED);
            self.outcome.enables_interrupts |= register == Register::ENABLED && !is_resuming && !keeps_off;
            state.set(register, value);
        } else if let Value::Stack(address) = value {
            state.stack_pointer = address;
        } else {
            // The depth is counted on from where it was, so that what follows is charged to the routine.
            state.stack_pointer.anchor = Anchor::Moved(self.pc);
            self.outcome.allocates |= value == Value::FromStack;
            self.outcome.switches |= value != Value::FromStack;
        }
    }
}
