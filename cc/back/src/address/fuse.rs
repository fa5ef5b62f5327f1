//! Folds `add iN, mM` into the access that is the next use of `iN`, or else into the one that was the last.

use smallvec::SmallVec;
use zsim_mir::{Addressing, Function, Inst, Operand, Reg, Role};

use super::{set_addressing, takes_modify};
use crate::context::Context;

/// An `add` whose registers nothing has touched between it and the instruction at hand.
struct Pending {
    index: usize,
    base: Reg,
    step: Reg,
}

pub fn run(context: &Context, function: &mut Function) {
    let has_post_increment = context.skeleton.modes.any_has(Addressing::PostIncrement);
    for block in function.blocks.values_mut() {
        let order = 0..block.insts.len();
        fuse(context, &mut block.insts, order, Addressing::PreIncrement);
        if has_post_increment {
            let order = (0..block.insts.len()).rev();
            fuse(context, &mut block.insts, order, Addressing::PostIncrement);
        }
    }
}

/// Goes through the instructions in an order that meets each `add` before its access.
fn fuse(context: &Context, insts: &mut Vec<Inst>, order: impl Iterator<Item = usize>, addressing: Addressing) {
    let mut pending = SmallVec::<[Pending; 4]>::new();
    let mut fused = Vec::new();
    for index in order {
        let inst = &mut insts[index];
        // A post-increment reads its step before a load can write it.
        let fits = |add: &&Pending| {
            is_plain_access(inst, add.base)
                && takes_modify(context, inst, addressing)
                && (addressing == Addressing::PreIncrement
                    || inst.writes().all(|reg| reg != add.base && reg != add.step))
        };
        if let Some(add) = pending.iter().find(fits) {
            fused.push(add.index);
            set_addressing(inst, addressing, Some(Operand::read(add.step)));
        }
        let is_opaque = context.clobbers(inst).is_some();
        pending.retain(|add| {
            !is_opaque
                && inst.reads().all(|reg| reg != add.base)
                && inst.writes().all(|reg| reg != add.base && reg != add.step)
        });
        if context.role(inst) == Some(Role::AddModify)
            && inst.guard.is_none()
            && let Some((base, step)) = inst.operands[0].read_reg().zip(inst.operands[1].read_reg())
        {
            pending.push(Pending { index, base, step });
        }
    }
    fused.sort_unstable();
    let mut indices = 0..;
    insts.retain(|_| indices.next().is_some_and(|index| fused.binary_search(&index).is_err()));
}

fn is_plain_access(inst: &Inst, base: Reg) -> bool {
    inst.memory().is_some_and(|memory| memory.addressing == Addressing::Base)
        && inst.guard.is_none()
        && matches!(inst.operands[..], [data, address] if address.read_reg() == Some(base) && data.read_reg() != Some(base))
}
