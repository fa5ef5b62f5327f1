//! Swaps the operands of two-address instructions, so that the one overwritten is the one that can be spared.

use zsim_isa::FormId;
use zsim_mir::{Function, Inst, Opcode, Reg};

use super::liveness::Liveness;
use crate::context::Context;
use crate::flow::Flow;

/// The sources of an instruction's last two operands, if they can change places.
pub fn swappable(context: &Context, inst: &Inst) -> Option<(Reg, Reg)> {
    let [.., first, second] = &inst.operands[..] else { return None };
    let can_swap = match inst.opcode {
        Opcode::Form(form) => inst.guard.is_none() && swapped_form(context, form).is_some(),
        Opcode::Copy => inst.guard.is_some(),
        _ => false,
    };
    first
        .read_reg()
        .zip(second.read_reg())
        .filter(|(first, second)| can_swap && first.is_virtual() && second.is_virtual())
}

fn swapped_form(context: &Context, form: FormId) -> Option<FormId> {
    context.forms.relatives(form).swapped
}

/// Swaps the sources of an instruction that is `swappable` and whose sources are in one file.
pub fn swap(context: &Context, inst: &mut Inst) {
    match (&mut inst.opcode, &mut inst.guard) {
        (Opcode::Form(form), _) => *form = swapped_form(context, *form).unwrap_or(*form),
        (_, guard) => guard.iter_mut().for_each(|guard| guard.negated ^= true),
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
    inst.operands[inst.operands.len().checked_sub(2)?].written_reg()
}

pub fn run(context: &Context, function: &mut Function, flow: &Flow, liveness: &Liveness) {
    let comes_from = phi_ancestors(context, function, flow);
    // The phi that a value, overwritten again and again, ends up in.
    let mut goes_to = vec![None; function.files.len()];
    for phi in function.blocks.values().flat_map(|block| &block.phis) {
        phi.args.iter().for_each(|&(_, arg)| goes_to[arg.index()] = Some(phi.result));
    }
    let mut live_in_block = vec![None; function.files.len()];
    let Function { blocks, files, .. } = function;
    for &block in flow.order().iter().rev() {
        liveness.live_out[block].iter().for_each(|reg| live_in_block[reg.index()] = Some(block));
        for inst in blocks[block].insts.iter_mut().rev() {
            if let (Some(result), Some((first, second))) = (overwriting_result(inst), swappable(context, inst))
                && files[first.index()] == files[second.index()]
            {
                let closes_cycle =
                    |reg: Reg| goes_to[result.index()].is_some_and(|phi| comes_from[reg.index()].contains(&Some(phi)));
                let merit = |reg: Reg| (live_in_block[reg.index()] != Some(block), closes_cycle(reg));
                if merit(second) > merit(first) {
                    swap(context, inst);
                }
            }
            for (old, new) in ties(inst) {
                goes_to[old.index()] = goes_to[old.index()].or(goes_to[new.index()]);
            }
            inst.reads().filter(|reg| reg.is_virtual()).for_each(|reg| live_in_block[reg.index()] = Some(block));
        }
    }
}

/// Each virtual register that an instruction overwrites, with the one that takes its place.
pub fn ties(inst: &Inst) -> impl Iterator<Item = (Reg, Reg)> {
    inst.operands.iter().filter_map(|it| it.read_reg().zip(it.written_reg())).filter(|(old, _)| old.is_virtual())
}

/// For each value, up to two phis from which it can be made by overwriting alone.
fn phi_ancestors(context: &Context, function: &Function, flow: &Flow) -> Vec<[Option<Reg>; 2]> {
    let mut ancestors = vec![[None; 2]; function.files.len()];
    for &block in flow.order() {
        let data = &function.blocks[block];
        data.phis.iter().for_each(|phi| ancestors[phi.result.index()][0] = Some(phi.result));
        for inst in &data.insts {
            for (old, new) in ties(inst) {
                let other = swappable(context, inst).map_or([None; 2], |(_, second)| ancestors[second.index()]);
                let own = ancestors[old.index()];
                let mut phis = [own[0], other[0], own[1], other[1]].into_iter().flatten();
                ancestors[new.index()] = [phis.next(), phis.next()];
            }
        }
    }
    ancestors
}
