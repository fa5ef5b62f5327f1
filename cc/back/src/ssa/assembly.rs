//! Readies the operands of inline assembly for the allocator.
//!
//! Some registers that an operand can ask for have a job in compiled code: `lr`, the frame's cursor and the standing
//! steps. A value may rest in those only for the length of the statement itself. So the operand is *staged*: it is
//! allocated as any general register, and the emitter moves it in just before the text and out just after.

use zsim_ir::AsmConstraint;
use zsim_isa::{File, Reach, Register};
use zsim_mir::{Constraint, Function, Inst, Opcode, Operand};

use crate::Failure;
use crate::context::Context;
use crate::flow::all_insts;

/// Whether the operands that ask for this register are staged.
pub fn is_staged(context: &Context, register: Register) -> bool {
    let convention = &context.convention;
    register == convention.link
        || register == convention.cursor
        || convention.standing_steps.iter().any(|&(standing, _)| standing == register)
}

/// Gives standing steps' registers to the modify operands for which the allocator has no other.
pub fn lend_standing_registers(context: &Context, inst: &mut Inst) {
    let Opcode::Assembly(assembly) = &mut inst.opcode else { return };
    let mut constraints: Vec<AsmConstraint> = assembly.outputs.iter().chain(&assembly.inputs).copied().collect();
    let is_unnamed = |register: &Register| {
        !assembly.clobbers.contains(register) && !constraints.contains(&AsmConstraint::Fixed(*register))
    };
    let allocatable = context.convention.allocatable.iter();
    let available = allocatable.filter(|register| register.file == File::Modify).filter(is_unnamed).count();
    let standing = context.convention.standing_steps.iter().map(|&(register, _)| register);
    let spare: Vec<Register> = standing.filter(is_unnamed).collect();

    let wants_any = |&position: &usize| matches!(constraints[position], AsmConstraint::Register(File::Modify, _));
    let unserved: Vec<usize> = (0..constraints.len()).filter(wants_any).skip(available).collect();
    for (position, register) in unserved.into_iter().zip(spare) {
        constraints[position] = AsmConstraint::Fixed(register);
        for (other, operand) in inst.operands.iter_mut().enumerate() {
            let is_tied = matches!(constraints[other], AsmConstraint::Tied(output) if usize::from(output) == position);
            if other == position || is_tied {
                *operand = operand.constrained(Constraint::Fixed(register));
            }
        }
    }
    assembly.inputs = constraints.split_off(assembly.outputs.len());
    assembly.outputs = constraints;
}

/// Moves each tied input onto its output, and leaves a placeholder.
pub fn tie_operands(inst: &mut Inst) {
    let Opcode::Assembly(assembly) = &inst.opcode else { return };
    for (position, constraint) in (assembly.outputs.len()..).zip(&assembly.inputs) {
        if let AsmConstraint::Tied(output) = *constraint {
            let input = std::mem::replace(&mut inst.operands[position], Operand::int(0));
            if let Some(output) = inst.operands[usize::from(output)].as_reg_mut() {
                output.read = input.read_reg();
            }
        }
    }
}

/// A register variable that is named twice may have been loaded twice. Its register takes the first of those values.
pub fn merge_repeated_inputs(inst: &mut Inst) {
    let mut filled = Vec::new();
    for operand in inst.operands.iter_mut().filter_map(Operand::as_reg_mut) {
        let (Constraint::Fixed(register), Some(value)) = (operand.constraint, operand.read) else { continue };
        match filled.iter().find(|&&(other, _)| other == register) {
            Some(&(_, first)) => operand.read = Some(first),
            None => filled.push((register, value)),
        }
    }
}

/// Lets an operand that is staged through a general register have any one, and counts its own register as clobbered.
pub fn stage(inst: &mut Inst, position: usize, register: Register) {
    debug_assert_ne!(register.file, File::General);
    inst.operands[position] = inst.operands[position].constrained(Constraint::Reach(Reach::Bank));
    if let Opcode::Assembly(assembly) = &mut inst.opcode
        && !assembly.clobbers.contains(&register)
    {
        assembly.clobbers.push(register);
    }
}

/// In a function that keeps its frame's address in the frame register, no statement may take that register.
pub fn keep_off_frame_register(context: &Context, function: &Function) -> Result<(), Failure> {
    let register = context.convention.frame_register;
    for inst in all_insts(function) {
        let Opcode::Assembly(assembly) = &inst.opcode else { continue };
        let mut constraints = assembly.outputs.iter().chain(&assembly.inputs);
        if assembly.clobbers.contains(&register) || constraints.any(|&it| it == AsmConstraint::Fixed(register)) {
            let message = format!(
                "asm cannot use '{register}' here, because it holds the frame's address in a function with a \
                 variable-length array, alloca or setjmp"
            );
            return Err(Failure { message, loc: inst.loc });
        }
    }
    Ok(())
}
