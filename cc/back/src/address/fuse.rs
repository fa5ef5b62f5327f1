//! Folds `add iN, mM` into the access that is the next use of `iN`.

use smallvec::SmallVec;
use zsim_mir::{Addressing, Function, Inst, Operand, Reg, Role};

use super::{has, set_addressing};
use crate::context::Context;

/// An `add` whose registers nothing has touched since.
struct Pending {
    index: usize,
    base: Reg,
    step: Reg,
}

pub fn run(context: &Context, function: &mut Function) {
    for block in function.blocks.values_mut() {
        let mut pending = SmallVec::<[Pending; 4]>::new();
        let mut fused = Vec::new();
        for (index, inst) in block.insts.iter_mut().enumerate() {
            if let Some(add) = pending
                .iter()
                .find(|add| is_plain_access(inst, add.base) && has(context, inst, Addressing::PreIncrement))
            {
                fused.push(add.index);
                set_addressing(inst, Addressing::PreIncrement, Some(Operand::read(add.step)));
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
        block.insts.retain(|_| indices.next().is_some_and(|index| fused.binary_search(&index).is_err()));
    }
}

fn is_plain_access(inst: &Inst, base: Reg) -> bool {
    inst.memory().is_some()
        && inst.guard.is_none()
        && matches!(inst.operands[..], [data, address] if address.read_reg() == Some(base) && data.read_reg() != Some(base))
}
