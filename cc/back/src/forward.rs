//! Reads a value from the register that it was copied from, so that the copy may die.

use smallvec::SmallVec;
use zsim_isa::{File, Reach, Register};
use zsim_mir::{Constraint, Function, Inst, Opcode, Operand};

use crate::context::Context;
use crate::frame::slot_of;
use crate::schedule::is_barrier;

/// The most copies that are remembered at once.
const MAX_COPIES: usize = 32;

pub fn run(context: &Context, function: &mut Function) {
    // What is far depends on the bank, and these costs are bank 0's.
    for block in function
        .blocks
        .values_mut()
        .filter(|block| block.insts.iter().all(|inst| !matches!(inst.opcode, Opcode::Bank(_))))
    {
        let mut copies = SmallVec::<[(Register, Register); MAX_COPIES]>::new();
        for inst in &mut block.insts {
            read_originals(context, inst, &copies);
            // `frame` may yet reach a slot through the cursor.
            let cursor = slot_of(inst).map(|_| context.convention.cursor.into());
            copies.retain(|&mut (copy, original)| {
                !is_barrier(inst) && inst.writes().chain(cursor).all(|reg| reg != copy.into() && reg != original.into())
            });
            if let (Opcode::Copy, None, Some(copy), Some(original)) =
                (&inst.opcode, inst.guard, inst.writes().next(), inst.reads().next())
                && context.same_width(copy.physical().file, original.physical().file)
                && copies.len() < MAX_COPIES
            {
                copies.push((copy.physical(), original.physical()));
            }
        }
    }
}

fn read_originals(context: &Context, inst: &mut Inst, copies: &[(Register, Register)]) {
    let is_move = inst.opcode == Opcode::Copy;
    if !is_move && !matches!(inst.opcode, Opcode::Form(_)) {
        return;
    }
    for operand in inst.operands.iter_mut().filter_map(Operand::as_reg_mut) {
        if let (Some(read), None, Constraint::Reach(Reach::Any)) = (operand.read, operand.write, operand.constraint)
            && let Some(&(copy, original)) = copies.iter().find(|(copy, _)| read == (*copy).into())
            && (is_move && copy.file != File::Vector || copy.file == File::General && original.file == File::General)
            && (context.is_far(copy) || !context.is_far(original))
        {
            operand.read = Some(original.into());
        }
    }
}
