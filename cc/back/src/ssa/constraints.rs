//! Readies operands for the allocator: their reach, their ties, and the predicates, which it leaves alone.

use smallvec::SmallVec;
use zsim_isa::{File, FormId, OperandKind, Reach};
use zsim_mir::{Constraint, Function, Imm, Inst, Opcode, Operand};

use super::assembly;
use super::predicates::PredicateAllocator;
use crate::Failure;
use crate::context::Context;

pub fn run(context: &Context, function: &mut Function) -> Result<(), Failure> {
    let mut predicates = PredicateAllocator::new(context);
    for block in function.blocks.keys() {
        let mut insts = std::mem::take(&mut function.blocks[block].insts);
        let needs_rewriting = |inst: &Inst| {
            needs_own_copy(context, function, inst).is_some() || is_stray_address(context, function, inst)
        };
        if insts.iter().any(needs_rewriting) {
            insts = insts.into_iter().flat_map(|inst| with_index_copy(context, function, inst)).collect();
        }
        predicates.allocate_block(function, &mut insts)?;
        for inst in &mut insts {
            constrain_operands(context, function, inst);
        }
        function.blocks[block].insts = insts;
    }
    Ok(())
}

fn constrain_operands(context: &Context, function: &Function, inst: &mut Inst) {
    match inst.opcode {
        Opcode::Form(_) | Opcode::Copy | Opcode::Constant | Opcode::Load(_) | Opcode::Store(_) => {
            if let Some(form) = context.form_of(function, inst) {
                constrain(context, inst, form);
            }
        }
        Opcode::Assembly(_) => {
            assembly::tie_operands(inst);
            assembly::merge_repeated_inputs(inst);
        }
        _ => {}
    }
    let base = inst.operands.get(1).and_then(Operand::read_reg);
    if let Some(memory) = inst.memory_mut() {
        memory.base = base;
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
