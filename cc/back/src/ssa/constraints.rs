//! Readies operands for the allocator: their reach, their ties, and the predicates, which it leaves alone.

use smallvec::SmallVec;
use zsim_ir::AsmConstraint;
use zsim_isa::{File, FormId, OperandKind, Reach, Register};
use zsim_mir::{Constraint, Function, Imm, Inst, Opcode, Operand, Reg};

use crate::context::Context;

pub fn run(context: &Context, function: &mut Function) {
    let mut predicates =
        Predicates { count: context.machine.registers.predicate.min(64), next: 0, live: SmallVec::new() };
    for block in function.blocks.keys() {
        let mut insts = std::mem::take(&mut function.blocks[block].insts);
        if insts
            .iter()
            .any(|inst| needs_own_copy(context, function, inst).is_some() || is_stray_address(context, function, inst))
        {
            insts = insts.into_iter().flat_map(|inst| with_index_copy(context, function, inst)).collect();
        }
        for inst in insts.iter_mut().rev() {
            predicates.assign(function, inst);
            match (&inst.opcode, context.form_of(function, inst)) {
                (
                    Opcode::Form(_) | Opcode::Copy | Opcode::Constant | Opcode::Load(_) | Opcode::Store(_),
                    Some(form),
                ) => constrain(context, inst, form),
                (Opcode::Assembly(_), _) => tie_assembly_operands(inst),
                _ => {}
            }
            let base = inst.operands.get(1).and_then(Operand::read_reg);
            inst.memory_mut().into_iter().for_each(|memory| memory.base = base);
        }
        function.blocks[block].insts = insts;
    }
}

/// The operand that must be read from a copy: a register that is stored through itself cannot also move to the
/// address, and a machine may have only one index register to spare.
fn needs_own_copy(context: &Context, function: &Function, inst: &Inst) -> Option<usize> {
    let position = match inst.opcode {
        Opcode::Store(_) => 0,
        Opcode::Copy if inst.guard.is_some() => 1,
        _ => return None,
    };
    let (own, other) = inst.operands[position].read_reg().zip(inst.operands[1 - position].read_reg())?;
    let are_pointers = function.file(own) == File::Index && function.file(other) == File::Index;
    (are_pointers && (own == other || context.skeleton.free_index_registers < 2)).then_some(position)
}

/// Whether the last operand is an address that must be made in an index register: a slot's, or one outside its
/// variable, which may wrap at the pointer's width but would not at a wider word's.
fn is_stray_address(context: &Context, function: &Function, inst: &Inst) -> bool {
    let sets = |is_wanted: fn(File) -> bool| {
        inst.opcode == Opcode::Constant && inst.writes().any(|it| is_wanted(function.file(it)))
    };
    match inst.operands.last().and_then(Operand::as_imm) {
        Some(Imm::Slot(..)) => sets(|file| file != File::Index),
        Some(Imm::Symbol(symbol, offset)) if !context.same_width(File::General, File::Index) => {
            let size = context.module.data[symbol].as_ref().map_or(0, |data| data.size);
            let takes_word =
                matches!(inst.opcode, Opcode::Form(form) if context.forms.relatives(form).other_source.is_some());
            u32::try_from(offset).ok().is_none_or(|offset| offset > size)
                && (takes_word || sets(|file| file == File::General))
        }
        _ => false,
    }
}

fn with_index_copy(context: &Context, function: &mut Function, mut inst: Inst) -> SmallVec<[Inst; 2]> {
    if let Some(position) = needs_own_copy(context, function, &inst) {
        let pointer =
            function.add_reg(if context.skeleton.free_index_registers < 2 { File::General } else { File::Index });
        let source = std::mem::replace(&mut inst.operands[position], Operand::read(pointer));
        [Inst::new(Opcode::Copy, [Operand::write(pointer), source], inst.loc), inst].into()
    } else if is_stray_address(context, function, &inst) {
        let (mut address, last) = (function.add_reg(File::Index), inst.operands.len() - 1);
        let constant = Inst::new(Opcode::Constant, [Operand::write(address), inst.operands[last]], inst.loc);
        let mut insts: SmallVec<[Inst; 2]> = SmallVec::from_iter([constant]);
        inst.opcode = match inst.opcode {
            Opcode::Form(form) => {
                let pointer = std::mem::replace(&mut address, function.add_reg(File::General));
                insts.push(Inst::copy(address, pointer, inst.loc));
                Opcode::Form(context.forms.relatives(form).other_source.unwrap_or(form))
            }
            _ => Opcode::Copy,
        };
        inst.operands[last] = Operand::read(address);
        insts.push(inst);
        insts
    } else {
        SmallVec::from_iter([inst])
    }
}

pub fn constrain(context: &Context, inst: &mut Inst, form: FormId) {
    let constraints = context.machine.form(form).operands.iter().flat_map(|spec| match spec.kind {
        OperandKind::Register(spec) if spec.pair => [Some(Constraint::PairLow), Some(Constraint::PairHigh)],
        OperandKind::Register(spec) => [Some(Constraint::Reach(spec.reach)), None],
        _ => [Some(Constraint::Reach(Reach::Any)), None],
    });
    for (operand, constraint) in inst.operands.iter_mut().zip(constraints.flatten()) {
        *operand = operand.constrained(constraint);
    }
}

/// Moves each tied input onto its output, and leaves a placeholder.
fn tie_assembly_operands(inst: &mut Inst) {
    let Opcode::Assembly(assembly) = &inst.opcode else { return };
    for (position, constraint) in (assembly.outputs.len()..).zip(&assembly.inputs) {
        if let AsmConstraint::Tied(output) = *constraint {
            let input = std::mem::replace(&mut inst.operands[position], Operand::int(0));
            inst.operands[usize::from(output)].as_reg_mut().into_iter().for_each(|it| it.read = input.read_reg());
        }
    }
}

/// Hands out predicates in turn, from the end of a block, so that neighbouring comparisons can overlap.
struct Predicates {
    count: u32,
    next: u32,
    live: SmallVec<[(Reg, Register); 4]>,
}

impl Predicates {
    fn assign(&mut self, function: &Function, inst: &mut Inst) {
        let is_predicate = |reg: &Reg| reg.is_virtual() && function.file(*reg) == File::Predicate;
        let mut written = SmallVec::<[_; 2]>::new();
        for operand in inst.operands.iter_mut().filter_map(Operand::as_reg_mut) {
            if let Some(result) = operand.write.filter(is_predicate) {
                let register = self.register_of(result);
                operand.write = Some(register.into());
                written.push((result, operand.read, register));
            }
        }
        for (result, kept, register) in written {
            self.live.retain(|(reg, _)| *reg != result);
            self.live.extend(kept.map(|kept| (kept, register)));
        }
        for reg in inst.reads_mut().filter(|reg| is_predicate(reg)) {
            *reg = self.register_of(*reg).into();
        }
    }

    fn register_of(&mut self, reg: Reg) -> Register {
        if let Some(&(_, register)) = self.live.iter().find(|(live, _)| *live == reg) {
            return register;
        }
        let mut in_turn =
            (0..self.count).map(|step| Register::new(File::Predicate, ((self.next + step) % self.count) as u8));
        let free = in_turn.find(|register| self.live.iter().all(|(_, taken)| taken != register));
        let register = free.expect("the selector keeps no more predicates live than the machine has");
        self.next = u32::from(register.number) + 1;
        self.live.push((reg, register));
        register
    }
}
