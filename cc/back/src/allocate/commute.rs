//! Swaps the operands of two-address instructions, so that the one overwritten is the one that can be spared.
//!
//! In `d = add(d, s)` the old `d` is lost. If it is still needed and `s` is not, `s = add(s, d)` saves a copy. If both
//! die, it is best to overwrite the one that leads back to the phi that the result goes to, since the whole cycle can
//! then stay in one register.

use cranelift_entity::SecondaryMap;
use zsim_mir::{Function, Inst, Opcode, Reg};

use super::liveness::Liveness;
use crate::context::Context;
use crate::flow::FlowAnalysis;

/// Up to two phis from which a value can be made by overwriting alone.
type PhiAncestors = [Option<Reg>; 2];

pub fn run(context: &Context, function: &mut Function, flow: &FlowAnalysis, liveness: &Liveness) {
    let comes_from = phi_ancestors(context, function, flow);
    // The phi that a value, overwritten again and again, ends up in.
    let mut goes_to = function.reg_table(None);
    for phi in function.blocks.values().flat_map(|block| &block.phis) {
        for &(_, arg) in &phi.args {
            goes_to[arg] = Some(phi.result);
        }
    }

    // The code is read backwards. A value is live after the current instruction if its entry here is the current block.
    let mut live_in_block = function.reg_table(None);
    let Function { blocks, files, .. } = function;
    for &block in flow.order().iter().rev() {
        for &value in &liveness.live_out[block] {
            live_in_block[value] = Some(block);
        }
        for inst in blocks[block].insts.iter_mut().rev() {
            if let Some(result) = overwriting_result(inst)
                && let Some((first, second)) = swappable_sources(context, inst)
                && files[first.index()] == files[second.index()]
            {
                let merit = |source: Reg| {
                    let dies = live_in_block[source] != Some(block);
                    let closes_cycle = goes_to[result].is_some_and(|phi| comes_from[source].contains(&Some(phi)));
                    (dies, closes_cycle)
                };
                if merit(second) > merit(first) {
                    swap_sources(context, inst);
                }
            }
            for (old, new) in inst.ties() {
                goes_to[old] = goes_to[old].or(goes_to[new]);
            }
            for value in inst.virtual_reads() {
                live_in_block[value] = Some(block);
            }
        }
    }
}

/// The sources of an instruction's last two operands, if they can change places.
pub fn swappable_sources(context: &Context, inst: &Inst) -> Option<(Reg, Reg)> {
    let can_swap = match inst.opcode {
        // Under a false guard, the wrong one of the two would be kept.
        Opcode::Form(form) => inst.guard.is_none() && context.forms.relatives(form).swapped.is_some(),
        // A guarded copy is a select, whose arms change places under the opposite guard.
        Opcode::Copy => inst.guard.is_some(),
        _ => false,
    };
    let [.., first, second] = &inst.operands[..] else { return None };
    let (first, second) = (first.read_reg()?, second.read_reg()?);
    if can_swap && first.is_virtual() && second.is_virtual() { Some((first, second)) } else { None }
}

/// The instruction must have `swappable_sources`, both in one file.
pub fn swap_sources(context: &Context, inst: &mut Inst) {
    if let Opcode::Form(form) = &mut inst.opcode {
        *form = context.forms.relatives(*form).swapped.expect("its sources can change places");
    } else if let Some(guard) = &mut inst.guard {
        guard.negated = !guard.negated;
    }
    if let [.., first, second] = &mut inst.operands[..]
        && let (Some(first), Some(second)) = (first.as_reg_mut(), second.as_reg_mut())
    {
        std::mem::swap(&mut first.read, &mut second.read);
        std::mem::swap(&mut first.modifiers, &mut second.modifiers);
    }
}

/// The result, if an instruction overwrites the first of its last two operands.
pub fn overwriting_result(inst: &Inst) -> Option<Reg> {
    let [.., first, _] = &inst.operands[..] else { return None };
    first.written_reg()
}

fn phi_ancestors(context: &Context, function: &Function, flow: &FlowAnalysis) -> SecondaryMap<Reg, PhiAncestors> {
    let mut ancestors = function.reg_table([None; 2]);
    for &block in flow.order() {
        let data = &function.blocks[block];
        for phi in &data.phis {
            ancestors[phi.result] = [Some(phi.result), None];
        }
        for inst in &data.insts {
            for (old, new) in inst.ties() {
                // After a swap, the result would overwrite the other source instead.
                let own = ancestors[old];
                let other = swappable_sources(context, inst).map_or([None; 2], |(_, second)| ancestors[second]);
                let mut phis = [own[0], other[0], own[1], other[1]].into_iter().flatten();
                ancestors[new] = [phis.next(), phis.next()];
            }
        }
    }
    ancestors
}
