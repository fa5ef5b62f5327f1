//! Checks that each bundle is one that the machine has, and means what its parts do one after another.
//!
//! Machine IR stays a sequence, which is how the rest of the checker reads it. The machine instead lets all parts read
//! before any writes, and makes all loads before any store. The two agree if no part depends on an earlier one.

use zsim_isa::{Form, Register};
use zsim_mir::{Function, Inst, Opcode, Operand, Reg};

use super::{Verdict, at_inst, order};
use crate::context::Context;
use crate::regset::RegSet;

/// All but the rule for memory.
pub fn check(context: &Context, function: &Function) -> Verdict {
    for_each_part(function, |earlier, part| check_part(context, function, earlier, part))
}

/// The rule for memory, in the blocks that a pass has changed.
pub fn check_accesses(context: &Context, before: &Function, after: &Function) -> Verdict {
    for (block, data) in &after.blocks {
        let is_same = |(old, new): (&Inst, &Inst)| old.joins_bundle == new.joins_bundle && old.opcode == new.opcode;
        let old = before.blocks.get(block).map_or(&[][..], |old| &old.insts);
        if old.len() == data.insts.len() && old.iter().zip(&data.insts).all(is_same) {
            continue;
        }
        for bundle in data.bundles() {
            for (index, load) in bundle.iter().enumerate().filter(|(_, it)| matches!(it.opcode, Opcode::Load(_))) {
                let mut stores = bundle[..index].iter().filter(|it| matches!(it.opcode, Opcode::Store(_)));
                if stores.any(|store| order::must_keep_order(context, after, store, load)) {
                    return Err(format!("{block}: a load is in the bundle of a store that it depends on"));
                }
            }
        }
    }
    Ok(())
}

/// Visits each instruction that joins a bundle, with the earlier parts of that.
fn for_each_part(function: &Function, visit: impl Fn(&[Inst], &Inst) -> Verdict) -> Verdict {
    for (block, data) in &function.blocks {
        let mut start = 0;
        for (index, inst) in data.insts.iter().enumerate() {
            if inst.joins_bundle {
                visit(&data.insts[start..index], inst).map_err(at_inst(block, index))?;
            } else {
                start = index;
            }
        }
    }
    Ok(())
}

fn check_part(context: &Context, function: &Function, earlier: &[Inst], part: &Inst) -> Verdict {
    if earlier.is_empty() {
        return Err("there is no bundle for it to join".to_owned());
    }
    let mut slots = Vec::new();
    let mut written = RegSet::default();
    for (index, inst) in earlier.iter().chain([part]).enumerate() {
        let id = context.form_of(function, inst).ok_or("a part of its bundle is no machine instruction")?;
        let form = context.machine.form(id);
        let operands = context.skeleton.modes.form_operands(id, inst);
        slots.push(form.slots);
        if index < earlier.len() {
            if !inst.opcode.is_ordinary() {
                return Err("it follows a jump or a change of bank in its bundle".to_owned());
            }
            written |= operands.iter().filter_map(Operand::written_reg).map(Reg::physical).collect();
            written |= form.effects.implicit_writes.iter().copied().collect();
        } else if let Some(register) = named_by(context, form, inst, &operands).find(|&it| written.contains(it)) {
            return Err(format!("an earlier part of its bundle writes {register}"));
        }
    }
    if slots.contains(&0) || !context.machine.fit_in_slots(slots) {
        return Err("its bundle does not fit the slots".to_owned());
    }
    Ok(())
}

/// The registers that the machine reads or writes for an instruction. Arguments and results are used only afterwards.
fn named_by(context: &Context, form: &Form, inst: &Inst, operands: &[Operand]) -> impl Iterator<Item = Register> {
    let own = match inst.opcode {
        Opcode::Call | Opcode::TailCall => &operands[..1],
        Opcode::Return => &[],
        _ => operands,
    };
    let explicit = own.iter().filter_map(Operand::reg).chain(inst.guard.map(|guard| guard.predicate));
    let implicit = form.effects.implicit_reads.iter().chain(&form.effects.implicit_writes).copied();
    // A jump to a lone return is written as a return.
    let link = (inst.opcode == Opcode::Jump).then_some(context.convention.link);
    explicit.map(Reg::physical).chain(implicit).chain(link)
}
