//! The conditions of guarded jumps as formulas. The debugger needs one where a jump has been fused with its comparison,
//! so that no predicate says which way it goes.

use zsim_ir::debug::{Formula, Operator};
use zsim_isa::{File, Op, Shape};
use zsim_mir::{BlockData, Imm, Opcode, Operand};

use crate::context::Context;

/// A formula that is 1 if a block of virtual code goes to its first successor, and else 0.
pub fn of_jump(context: &Context, files: &[File], block: &BlockData) -> Option<Formula<Operand>> {
    let guard = block.insts.last()?.guard.filter(|_| !context.conditional_jumps.is_empty())?;
    let comparison = block.insts.iter().rfind(|inst| inst.writes().any(|reg| reg == guard.predicate))?;
    let (&Opcode::Form(form), None, &[_, left, right]) =
        (&comparison.opcode, comparison.guard, &comparison.operands[..])
    else {
        return None;
    };
    let op = context.forms.facts(form).binary.filter(|op| op.shape() == Shape::IntCompare)?;
    let op = if guard.negated { op.inverted()? } else { op };
    let bits = context.machine.bits(files[left.read_reg()?.index()]);
    if bits > 32 {
        return None;
    }

    // A formula orders only signed numbers, so unsigned ones have their top bits flipped.
    let side = |operand: Operand| {
        let value = match operand {
            Operand::Imm(Imm::Int(number)) => Formula::constant(number),
            Operand::Imm(_) => Formula::leaf(operand),
            Operand::Reg(_) => Formula::leaf(Operand::read(operand.read_reg()?)),
        };
        if op.is_signed_order() {
            value.sign_extend(bits)
        } else {
            value.zero_extend(bits)?.apply_constant(Operator::Xor, i32::MIN)
        }
    };
    let (left, right) = (side(left)?, side(right)?);
    match op {
        Op::Eq => left.apply(Operator::Equal, right),
        Op::Ne => left.apply(Operator::NotEqual, right),
        Op::SLt | Op::ULt => left.apply(Operator::Less, right),
        Op::SLe | Op::ULe => left.apply(Operator::LessOrEqual, right),
        Op::SGt | Op::UGt => right.apply(Operator::Less, left),
        _ => right.apply(Operator::LessOrEqual, left),
    }
}
