//! Chooses how each access finds its address.
//!
//! | Module | Does |
//! |---|---|
//! | `fold` | Folds the arithmetic of addresses into indexed, absolute and other such modes, before allocation |
//! | `anchors` | Chooses, for each pointer that a loop advances, the access that will take its step |
//! | `offsets` | Decides which accesses use an offset, and how far each of the others moves its index register |
//! | `stack` | Does the same for the pushes of a prologue and the pops of an epilogue |
//! | `steps`, `pins` | Find modify registers for the steps that need them |
//! | `fuse` | Folds variable steps into the accesses beside them |

pub mod anchors;
pub mod fold;
pub mod fuse;
pub mod offsets;
mod pins;
pub mod stack;
pub mod steps;

use zsim_mir::{AccessKind, Addressing, Carrier, Imm, Inst, Operand};

use crate::context::Context;

/// The kind of an allocated load or store.
fn kind_of(context: &Context, access: &Inst) -> AccessKind {
    AccessKind::of(context.machine, access, |reg| reg.physical().file).expect("it is an access")
}

/// The cheapest way in which an allocated access can add a constant with some addressing.
pub fn carrier(context: &Context, access: &Inst, addressing: Addressing, bytes: i32) -> Option<Carrier> {
    context.skeleton.modes.carrier(kind_of(context, access), addressing, context.wrap(bytes))
}

/// Whether an allocated access can add a modify register with some addressing.
fn takes_modify(context: &Context, access: &Inst, addressing: Addressing) -> bool {
    context.skeleton.modes.by_modify(kind_of(context, access), addressing).is_some()
}

/// Gives an access some linear addressing, with the third operand that it calls for.
pub fn set_addressing(access: &mut Inst, addressing: Addressing, third: Option<Operand>) {
    access.memory_mut().expect("it is an access").addressing = addressing;
    access.operands.truncate(2);
    access.operands.extend(third);
    let is_stepped = access.address_step().is_some();
    if let Some(base) = access.operands[1].as_reg_mut() {
        base.write = base.read.filter(|_| is_stepped);
    }
}

/// Makes an access reach so far past its base, which `carrier` has said that it can.
pub fn set_offset(context: &Context, access: &mut Inst, bytes: i32) {
    match context.wrap(bytes) {
        0 => set_addressing(access, Addressing::Base, None),
        bytes => set_addressing(access, Addressing::Offset, Some(Operand::int(bytes))),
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
    if access.guard.is_none() && carrier(context, access, Addressing::PreIncrement, step).is_some() {
        set_addressing(access, Addressing::PreIncrement, Some(Operand::int(step)));
        return None;
    }
    let base = access.operands[1].read_reg().expect("an access has a base");
    Some(context.add_offset(base, base, step, access))
}

/// The constant step of an access, if it would like a modify register and has none yet.
pub fn constant_step(context: &Context, inst: &Inst) -> Option<i32> {
    let &Operand::Imm(Imm::Int(step)) = inst.address_step()? else { return None };
    (carrier(context, inst, inst.memory()?.addressing, step) == Some(Carrier::Modify)).then_some(step)
}
