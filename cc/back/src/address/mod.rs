//! Turns base-plus-offset accesses into pre-increments.
//!
//! `offsets` decides how far each access moves its index register, and `steps` finds modify registers for
//! those distances. `fuse` then folds variable steps into the accesses that follow them.

pub mod fuse;
pub mod offsets;
mod pins;
pub mod steps;

use zsim_mir::{Imm, Inst, Opcode, Operand, Role};

use crate::context::Context;

/// Whether the machine has this access with a pre-increment too.
fn can_step(context: &Context, access: &Inst) -> bool {
    let data = access.operands[0].written_reg().or(access.operands[0].read_reg());
    data.zip(access.memory()).is_some_and(|(data, memory)| {
        let is_load = matches!(access.opcode, Opcode::Load(_));
        context
            .skeleton
            .find(Role::access(context.machine, is_load, data.physical().file, memory.access, true))
            .is_some()
    })
}

/// Makes an access move its base first, by a constant or by a modify register.
fn step_by(access: &mut Inst, step: Operand) {
    if let Some(base) = access.operands[1].as_reg_mut() {
        base.write = base.read;
    }
    access.operands.push(step);
}

pub fn set_step(access: &mut Inst, step: i32) {
    if step != 0 {
        step_by(access, Operand::int(step));
    }
}

/// The constant step of an access that has no modify register yet.
fn constant_step(inst: &Inst) -> Option<i32> {
    match inst.memory().and(inst.operands.get(2)?.as_imm())? {
        Imm::Int(step) => Some(step),
        _ => None,
    }
}
