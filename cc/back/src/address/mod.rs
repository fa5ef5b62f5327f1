//! Turns base-plus-offset accesses into pre-increments.
//!
//! `offsets` decides how far each access moves its index register, and `steps` finds modify registers for
//! those distances. `fuse` then folds variable steps into the accesses that follow them.

pub mod fuse;
pub mod offsets;
mod pins;
pub mod steps;

use zsim_mir::{Addressing, Imm, Inst, Opcode, Operand, Role};

use crate::context::Context;

/// Whether the machine has this access with some addressing.
fn has(context: &Context, access: &Inst, addressing: Addressing) -> bool {
    let data = access.operands[0].written_reg().or(access.operands[0].read_reg());
    let (Some(data), Some(memory)) = (data, access.memory()) else { return false };
    let is_load = matches!(access.opcode, Opcode::Load(_));
    let role = Role::access(context.machine, is_load, data.physical().file, memory.access, addressing);
    context.skeleton.find(role).is_some()
}

/// Gives an access some addressing, with the third operand that it calls for.
fn set_addressing(access: &mut Inst, addressing: Addressing, third: Option<Operand>) {
    access.memory_mut().expect("it is an access").addressing = addressing;
    access.operands.truncate(2);
    access.operands.extend(third);
    let is_stepped = access.address_step().is_some();
    if let Some(base) = access.operands[1].as_reg_mut() {
        base.write = base.read.filter(|_| is_stepped);
    }
}

/// Moves the base of an access by a constant just before it: in the access itself if that can be done, and otherwise
/// by an addition, which is returned.
#[must_use]
pub fn step_before(context: &Context, access: &mut Inst, step: i32) -> Option<Inst> {
    let step = context.wrap(step);
    if step == 0 {
        return None;
    }
    // Under a false guard, the base would stay behind.
    if access.guard.is_none() && has(context, access, Addressing::PreIncrement) {
        set_addressing(access, Addressing::PreIncrement, Some(Operand::int(step)));
        return None;
    }
    let base = access.operands[1].read_reg().expect("an access has a base");
    Some(context.add_offset(base, base, step, access))
}

/// The constant step of an access that has no modify register yet.
fn constant_step(inst: &Inst) -> Option<i32> {
    match inst.address_step()? {
        &Operand::Imm(Imm::Int(step)) => Some(step),
        _ => None,
    }
}
