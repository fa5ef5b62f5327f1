//! Writes the machine instructions for one value.

use smallvec::SmallVec;
use zsim_ir::debug::{Formula, SourceNote};
use zsim_ir::{Kind, Leaf, MemoryAccess, Op, Type, Value};
use zsim_isa::{Access, File, OperandKind};
use zsim_mir::{Guard, Imm, Inst, Memory, Opcode, Operand, Reg};

use super::Emitter;
use super::cover::{Choice, Guarded};
use super::objects::object_behind;
use crate::Goal;
use crate::matcher::Binding;

impl Emitter<'_> {
    /// `rest` is what follows the value in its block.
    pub(super) fn instruction(&mut self, value: Value, rest: &[Value]) {
        let (plan, function) = (self.plan, self.function);
        let inst = &function.values[value];
        self.loc = inst.loc;
        if let Kind::Bind(note) = &inst.kind {
            return self.bind(note);
        }
        if !plan.facts[value].is_live || plan.facts[value].is_absorbed {
            return;
        }
        if let Some(choice) = plan.choice(value) {
            let result = self.reg(value);
            let inst = self.form(choice, result, None);
            return self.insts.push(inst);
        }
        match inst.kind {
            Kind::Load { .. }
                if inst.ty.is_int() && inst.ty != self.target.word() && !plan.held.contains_key(&value) => {}
            Kind::Load { .. } => self.load(value, value, false),
            Kind::Store { address, value, access } => self.store(address, value, access),
            Kind::Call(ref call) => self.call(value, call, rest),
            Kind::Alloca { size, align } => {
                let size = self.read(size, File::General);
                self.write_index(value, Opcode::Alloca { align }, Some(size));
            }
            Kind::StackSave => self.write_index(value, Opcode::StackSave, None),
            Kind::StackRestore(saved) => {
                let saved = self.read(saved, File::Index);
                self.push(Opcode::StackRestore, [Operand::read(saved)]);
            }
            _ if plan.operation(value).is_some() => self.uncovered = Some(value),
            Kind::Op(op, args, _) if plan.aliased(value).is_none() => self.special(value, op, args),
            _ => {}
        }
    }

    /// An operation that the skeleton provides.
    fn special(&mut self, value: Value, op: Op, [first, second, third]: [Value; 3]) {
        match op {
            Op::Select => self.select(value, first, self.plan.guarded(second, third)),
            Op::And | Op::Or => {
                let Some(choice) = self.plan.choice(second) else { return self.uncovered = Some(second) };
                let (old, new) = (self.reg(first), self.reg(value));
                let inst = self.form(choice, new, Some(old));
                self.insts.push(inst.guarded(old, op == Op::Or));
            }
            Op::Bitcast => {
                let word = self.read(first, self.file_of(first, File::Index));
                self.write_index(value, Opcode::Copy, Some(word));
            }
            _ => self.load(value, first, op == Op::SExt),
        }
    }

    /// An instruction that can only write an index register.
    fn write_index(&mut self, value: Value, opcode: Opcode, operand: Option<Reg>) {
        let home = self.reg(value);
        let written = if self.out.file(home) == File::Index { home } else { self.out.add_reg(File::Index) };
        self.push(opcode, [Operand::write(written)].into_iter().chain(operand.map(Operand::read)));
        if written != home {
            self.move_to(home, written);
        }
    }

    /// The instruction of a choice, after whatever its operands need. Under a guard, the result starts as `kept`.
    fn form(&mut self, choice: &Choice, result: Reg, kept: Option<Reg>) -> Inst {
        let form = self.target.machine.form(choice.pattern.form);
        let mut operands = SmallVec::<[Operand; 4]>::new();
        for (position, (operand, &binding)) in form.operands.iter().zip(&choice.bindings).enumerate() {
            let is_result = position == choice.pattern.written;
            operands.push(match (operand.kind, binding) {
                (OperandKind::Register(spec), _) => {
                    let read = match binding {
                        _ if is_result && kept.is_some() => kept,
                        Binding::Value { value, .. } => Some(self.read(value, spec.file)),
                        Binding::Number(number) => Some(self.constant(Imm::Int(number as i32), spec.file)),
                        Binding::Free => operand.read.then(|| self.undefined(spec.file)),
                    };
                    let write =
                        if is_result { Some(result) } else { operand.written.then(|| self.out.add_reg(spec.file)) };
                    let modifiers =
                        if let Binding::Value { modifiers, .. } = binding { modifiers } else { Default::default() };
                    register_operand(read, write).modified(modifiers)
                }
                (OperandKind::Immediate { bits }, Binding::Value { value, .. }) => {
                    Operand::Imm(self.plan.immediate(value, bits).unwrap_or(Imm::Int(0)))
                }
                (_, Binding::Number(number)) => Operand::int(number as i32),
                _ => Operand::int(0),
            });
        }
        Inst::new(Opcode::Form(choice.pattern.form), operands, self.loc)
    }

    pub(super) fn guard(&mut self, condition: Value) -> Guard {
        let negated = self.plan.choice(condition).is_some_and(|choice| choice.pattern.inverted);
        Guard { predicate: self.reg(condition), negated }
    }

    fn select(&mut self, value: Value, condition: Value, Guarded { kept, written, negated }: Guarded) {
        let (plan, file) = (self.plan, self.plan.facts[value].home);
        let (old, new) = (self.read(kept, file), self.reg(value));
        let immediate = plan.immediate(written, self.target.machine.bits(file).min(32));
        let inst = match (plan.choice(written).filter(|_| plan.facts[written].is_absorbed), immediate) {
            (Some(choice), _) => self.form(choice, new, Some(old)),
            (_, Some(immediate)) if file != File::Vector && !matches!(immediate, Imm::Slot(..)) => {
                Inst::new(Opcode::Constant, [Operand::tied(new, old), Operand::Imm(immediate)], self.loc)
            }
            _ => {
                let from = self.read(written, self.copied_from(written, file));
                Inst::new(Opcode::Copy, [Operand::tied(new, old), Operand::read(from)], self.loc)
            }
        };
        let guard = self.guard(condition);
        self.insts.push(inst.guarded(guard.predicate, guard.negated != negated));
    }

    /// The file to have a value in, so that one `Copy` takes it to `file`.
    pub(super) fn copied_from(&self, value: Value, file: File) -> File {
        let own = self.file_of(value, file);
        if (own == File::Vector) == (file == File::Vector) { own } else { file }
    }

    /// `value` is the load itself, or its extension.
    fn load(&mut self, value: Value, load: Value, signed: bool) {
        let Kind::Load { address, access } = *self.function.kind(load) else { return self.uncovered = Some(value) };
        let (home, natural) = (self.reg(value), self.plan.natural_file(value));
        let mut moved = Access { signed, ..self.plan.access_to(address, load) };
        let is_direct = self.out.file(home) == natural || self.target.accesses(true, self.out.file(home), moved);
        let reg = if is_direct { home } else { self.out.add_reg(natural) };
        if self.out.file(reg) == File::Vector {
            moved = self.vector_access(true, moved);
        }
        let (base, memory) = self.place(address, moved, access);
        self.push(Opcode::Load(memory), [Operand::write(reg), base]);
        if reg != home {
            self.move_to(home, reg);
        }
    }

    fn store(&mut self, address: Value, value: Value, access: MemoryAccess) {
        let (plan, ty) = (self.plan, self.function.ty(value));
        let is_word = ty.is_pointer() || self.target.machine.model.size(ty) * 8 == self.target.machine.model.word_bits;
        let own = self.file_of(value, if is_word { File::General } else { plan.natural_file(value) });
        let file = if plan.stores_from(own, address, ty) { own } else { plan.natural_file(value) };
        let (reg, mut moved) = (self.read(value, file), plan.access_to(address, value));
        if file == File::Vector {
            moved = self.vector_access(false, moved);
        }
        let (base, memory) = self.place(address, moved, access);
        self.push(Opcode::Store(memory), [Operand::read(reg), base]);
    }

    /// The base operand of an access, and the rest of what is known about it.
    fn place(&mut self, address: Value, moved: Access, access: MemoryAccess) -> (Operand, Memory) {
        let (pointer, mut offset) = self.plan.address(address);
        let base = match self.function.as_leaf(pointer) {
            Some(Leaf::Slot(slot)) => Operand::Imm(Imm::Slot(slot, 0)),
            // Accesses from one base can share a cursor.
            Some(Leaf::Symbol(symbol, own)) if self.plan.job.goal != Goal::Debug => {
                let anchor = *self.anchors.entry(symbol).or_insert(own);
                offset = offset.wrapping_add(own).wrapping_sub(anchor);
                Operand::read(self.constant(Imm::Symbol(symbol, anchor), File::Index))
            }
            _ => Operand::read(self.read(pointer, File::Index)),
        };
        let plain = Memory::plain(moved, object_behind(self.plan.job.module, self.function, pointer));
        (base, Memory { offset, volatile: access.volatile, class: access.class, member: access.member, ..plain })
    }

    /// A value that no instruction computes by itself, such as an address that a load has absorbed, is worked out
    /// from those that are.
    fn bind(&mut self, note: &SourceNote) {
        let model = self.target.machine.model;
        let mut operand_of = |value: Value| {
            let ty = self.function.ty(value);
            if ty == Type::BOOL || self.function.as_leaf(value) == Some(Leaf::Undefined) {
                return None;
            }
            let immediate = self.plan.immediate(value, 32).filter(|_| model.total_bits(ty) <= 32);
            match immediate {
                Some(Imm::Int(number)) => Some(Formula::constant(number)),
                Some(address) => Some(Formula::leaf(Operand::Imm(address))),
                None => self.regs[self.plan.source(value)].map(|reg| Formula::leaf(Operand::read(reg))),
            }
        };
        let note = note.substitute(|value| self.function.salvage(model, value, &mut operand_of));
        self.push(Opcode::Bind(Box::new(note)), []);
    }
}

/// An operand that is read, written or both.
pub(super) fn register_operand(read: Option<Reg>, write: Option<Reg>) -> Operand {
    match (read, write) {
        (Some(read), Some(write)) => Operand::tied(write, read),
        (Some(read), None) => Operand::read(read),
        (None, Some(write)) => Operand::write(write),
        (None, None) => Operand::int(0),
    }
}
