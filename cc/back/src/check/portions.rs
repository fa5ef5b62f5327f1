//! Follows a value of a further file while it is saved or restored through general registers.
//!
//! Such a value is never an address, so the offset of its name is free to say which [`Portion`] of it a place holds. The
//! whole value has offset 0. Like any other offset, this survives a spill and a phi.

use zsim_isa::File;
use zsim_mir::{Imm, Inst, Opcode, Operand, Portion, Step, StepOperand};

use super::names::{Name, Root};
use super::state::State;
use crate::context::Context;

fn name(root: Root, portion: Portion) -> Name {
    let (kind, number) = match portion {
        Portion::Whole => (0, 0),
        Portion::Field(index) => (1, index),
        Portion::Entering(step) => (2, step),
        Portion::Leaving(step) => (3, step),
        Portion::Nothing => (4, 0),
    };
    Name { root, offset: kind << 8 | i32::from(number) }
}

/// Gives the results of an instruction that a pass has added the portions that it makes, if it is a step of a passage.
/// Nothing is known of any other's.
pub fn follow(context: &Context, inst: &Inst, state: &mut State) {
    let mut files = inst.reads().chain(inst.writes()).map(|reg| reg.physical().file);
    let passage = files.find(|file| matches!(file, File::Further(_))).and_then(|file| context.skeleton.passage(file));
    let steps = passage.into_iter().flat_map(|passage| passage.exit.iter().chain(&passage.entry));

    let mut results = vec![Vec::new(); inst.operands.len()];
    for step in steps.filter(|step| is_instance(inst, step)) {
        for root in roots_read(inst, step, state) {
            for (names, operand) in results.iter_mut().zip(&step.operands) {
                if let StepOperand::Register { writes: Some(portion), .. } = *operand {
                    names.push(name(root, portion));
                }
            }
        }
    }
    for (operand, names) in inst.operands.iter().zip(results) {
        if let Some(reg) = operand.written_reg() {
            state.set(reg.physical(), names);
        }
    }
}

fn is_instance(inst: &Inst, step: &Step) -> bool {
    let agrees = |(operand, wanted): (&Operand, &StepOperand)| match *wanted {
        StepOperand::Number(number) => *operand == Operand::Imm(Imm::Int(number)),
        StepOperand::Register { .. } => true,
    };
    inst.opcode == Opcode::Form(step.form)
        && inst.guard.is_none()
        && inst.operands.iter().zip(&step.operands).all(agrees)
}

/// The values of which every source holds the portion that the step reads. What a step makes from no source, as by
/// clearing a register, is a portion of every value alike, and has the root of numbers.
fn roots_read(inst: &Inst, step: &Step, state: &State) -> Vec<Root> {
    let mut common: Option<Vec<Root>> = None;
    for (operand, wanted) in inst.operands.iter().zip(&step.operands) {
        let (Some(reg), StepOperand::Register { reads: Some(portion), .. }) = (operand.read_reg(), *wanted) else {
            continue;
        };
        let held = state.get(reg.physical());
        let is_any_value = matches!(portion, Portion::Entering(_)) && held.contains(&name(Root::Number, portion));
        if portion == Portion::Nothing || is_any_value {
            continue;
        }
        let roots = held.iter().filter(|held| **held == name(held.root, portion)).map(|held| held.root);
        common = Some(roots.filter(|root| common.as_ref().is_none_or(|common| common.contains(root))).collect());
    }
    common.unwrap_or_else(|| vec![Root::Number])
}
