//! Sees through copies, and removes what nothing uses.

use zsim_ir::analysis::Cfg;
use zsim_isa::File;
use zsim_mir::{Function, Imm, Inst, Opcode, Operand, Reg, Role};

use super::Aliases;
use crate::context::Context;

/// What a virtual register is known to be.
#[derive(Clone, Copy)]
enum Known {
    Nothing,
    Constant(Imm),
    /// The same bits as a register of another file.
    Twin(Reg),
}

pub fn run(context: &Context, function: &mut Function, cfg: &Cfg) {
    let mut aliases = Aliases::new(function);
    let mut known = vec![Known::Nothing; function.files.len()];
    let Function { blocks, files, .. } = function;
    for &block in cfg.reverse_postorder() {
        blocks[block].phis.retain(|phi| match phi.args[..] {
            [(_, only)] => {
                aliases.insert(phi.result, only);
                false
            }
            _ => true,
        });
        blocks[block].insts.retain_mut(|inst| {
            if context.role(inst) == Some(Role::AddModify)
                && let Some(Known::Constant(step)) =
                    inst.operands[1].read_reg().map(|reg| known[aliases.resolve(reg).index()])
            {
                (inst.opcode, inst.operands[1]) = (Opcode::Form(context.skeleton.add_constant()), Operand::Imm(step));
            }
            let (Opcode::Copy | Opcode::Constant, None) = (&inst.opcode, inst.guard) else { return true };
            let Some(result) = inst.operands[0].written_reg() else { return true };
            let Some(source) = inst.operands[1].read_reg().map(|reg| aliases.resolve(reg)) else {
                known[result.index()] = inst.operands[1].as_imm().map_or(Known::Nothing, Known::Constant);
                return true;
            };
            let (to, from) = (files[result.index()], files[source.index()]);
            match known[source.index()] {
                _ if to == from => aliases.insert(result, source),
                Known::Twin(twin) if files[twin.index()] == to => aliases.insert(result, twin),
                Known::Constant(value) if moves_unchanged(context, value, to, from) => {
                    *inst = Inst::constant(result, value, inst.loc);
                    known[result.index()] = Known::Constant(value);
                }
                _ if context.same_width(to, from) => known[result.index()] = Known::Twin(source),
                _ => {}
            }
            aliases.resolve(result) == result
        });
    }
    aliases.apply(function);
    remove_unused(context, function);
}

fn moves_unchanged(context: &Context, value: Imm, to: File, from: File) -> bool {
    match value {
        Imm::Slot(..) => to == File::Index && context.same_width(to, from),
        Imm::Int(number) if (0..1 << 15).contains(&number) => true,
        _ => context.same_width(to, from),
    }
}

pub fn remove_unused(context: &Context, function: &mut Function) {
    enum Definition<'a> {
        None,
        Inst(&'a Inst),
        Phi(&'a [(zsim_mir::Block, Reg)]),
    }
    let can_go = |inst: &Inst| context.is_removable(inst) && !context.writes_carry(inst);
    let mut definitions: Vec<_> = function.files.iter().map(|_| Definition::None).collect();
    let mut pending = Vec::new();
    for block in function.blocks.values() {
        block.phis.iter().for_each(|phi| definitions[phi.result.index()] = Definition::Phi(&phi.args));
        for inst in &block.insts {
            match can_go(inst) {
                true => inst.writes().for_each(|reg| definitions[reg.index()] = Definition::Inst(inst)),
                false => pending.extend(inst.reads()),
            }
        }
    }
    let mut used = vec![false; function.files.len()];
    while let Some(reg) = pending.pop() {
        used[reg.index()] = true;
        match std::mem::replace(&mut definitions[reg.index()], Definition::None) {
            Definition::None => {}
            Definition::Inst(inst) => pending.extend(inst.reads()),
            Definition::Phi(args) => pending.extend(args.iter().map(|&(_, arg)| arg)),
        }
    }
    for block in function.blocks.values_mut() {
        block.phis.retain(|phi| used[phi.result.index()]);
        block.insts.retain(|inst| !can_go(inst) || inst.writes().any(|reg| used[reg.index()]));
    }
}
