//! Passes that remove jumps from finished code, or make them cheaper.

pub mod conditions;
pub mod copy_tails;
pub mod fuse;
pub mod guards;
pub mod layout;
pub mod merge_tails;
pub mod straighten;

use zsim_mir::{BlockData, Function, Inst, Opcode};

use crate::context::Context;

/// A block's instructions without its terminator.
fn body(block: &BlockData) -> &[Inst] {
    &block.insts[..block.insts.len() - 1]
}

/// Whether two instructions do the same, wherever they came from.
fn is_same(first: &Inst, second: &Inst) -> bool {
    let is_same_action = match (&first.opcode, &second.opcode) {
        (Opcode::Load(left), Opcode::Load(right)) | (Opcode::Store(left), Opcode::Store(right)) => {
            (left.access, left.addressing) == (right.access, right.addressing)
        }
        (Opcode::Assembly(_), _) => false,
        (left, right) => left == right,
    };
    let essence =
        |operand: &zsim_mir::Operand| (operand.as_imm(), operand.as_reg().map(|it| (it.read, it.write, it.modifiers)));
    is_same_action
        && first.guard == second.guard
        && first.operands.iter().map(essence).eq(second.operands.iter().map(essence))
}

/// The cycles of a taken jump.
fn jump_cycles(context: &Context) -> f32 {
    1.0 + context.jump_penalty() as f32
}

fn cycles(context: &Context, function: &Function, insts: &[Inst]) -> f32 {
    insts.iter().filter_map(|inst| context.timing(function, inst, 0)).map(|timing| timing.cycles()).sum::<u32>() as f32
}
