//! Copy propagation, and the removal of what nothing uses.
//!
//! The selector and the calling convention make copies freely. One within a file goes, and so does one that takes a
//! value back to the file that it came from. A copy of a constant becomes a constant.

use cranelift_entity::SecondaryMap;
use zsim_ir::analysis::Cfg;
use zsim_isa::File;
use zsim_mir::{Function, Imm, Inst, Opcode, Operand, Phi, Reg, Role};

use super::Replacements;
use crate::context::Context;

/// The numbers below this are the same in a file of any width, whether a move extends or truncates them.
const FITS_EVERY_FILE: i32 = 1 << 15;

/// What a virtual register is known to be.
#[derive(Clone, Copy, Default)]
enum Known {
    #[default]
    Nothing,
    Constant(Imm),
    /// The same bits as a register of another file.
    SameBitsAs(Reg),
}

struct Propagation<'a> {
    context: &'a Context<'a>,
    files: &'a [File],
    known: SecondaryMap<Reg, Known>,
    replacements: Replacements,
}

pub fn run(context: &Context, function: &mut Function, cfg: &Cfg) {
    let (known, replacements) = (function.reg_table(Known::Nothing), Replacements::new(function));
    let mut propagation = Propagation { context, files: &function.files, known, replacements };
    for &block in cfg.reverse_postorder() {
        let data = &mut function.blocks[block];
        data.phis.retain(|phi| propagation.keeps_phi(phi));
        data.insts.retain_mut(|inst| propagation.keeps_inst(inst));
    }
    let replacements = propagation.replacements;
    replacements.apply(function);
    remove_unused(context, function);
}

impl Propagation<'_> {
    /// A phi of one argument is a copy.
    fn keeps_phi(&mut self, phi: &Phi) -> bool {
        let [(_, only)] = phi.args[..] else { return true };
        self.replacements.insert(phi.result, only);
        false
    }

    fn keeps_inst(&mut self, inst: &mut Inst) -> bool {
        if self.context.role(inst) == Some(Role::AddModify)
            && let Some(step) = inst.operands[1].read_reg()
            && let Known::Constant(step) = self.known[self.replacements.resolve(step)]
        {
            inst.opcode = Opcode::Form(self.context.skeleton.add_constant());
            inst.operands[1] = Operand::Imm(step);
        }
        if inst.guard.is_some() || !matches!(inst.opcode, Opcode::Copy | Opcode::Constant) {
            return true;
        }
        let Some(result) = inst.operands[0].written_reg() else { return true };
        if let Some(source) = inst.operands[1].read_reg() {
            return self.keeps_copy(inst, result, self.replacements.resolve(source));
        }
        self.known[result] = inst.operands[1].as_imm().map_or(Known::Nothing, Known::Constant);
        true
    }

    fn keeps_copy(&mut self, copy: &mut Inst, result: Reg, source: Reg) -> bool {
        let (to, from) = (self.files[result.index()], self.files[source.index()]);
        if to == from {
            self.replacements.insert(result, source);
            return false;
        }
        match self.known[source] {
            Known::SameBitsAs(original) if self.files[original.index()] == to => {
                self.replacements.insert(result, original);
                return false;
            }
            Known::Constant(value) if self.can_set_directly(value, to, from) => {
                *copy = Inst::constant(result, value, copy.loc);
                self.known[result] = Known::Constant(value);
            }
            _ if self.context.same_width(to, from) => self.known[result] = Known::SameBitsAs(source),
            _ => {}
        }
        true
    }

    /// Whether setting a constant in one file gives the same as moving it there from another.
    fn can_set_directly(&self, value: Imm, to: File, from: File) -> bool {
        match value {
            Imm::Slot(..) => to == File::Index && self.context.same_width(to, from),
            Imm::Int(0..FITS_EVERY_FILE) => true,
            _ => self.context.same_width(to, from),
        }
    }
}

/// Dead code elimination by mark and sweep. What has an effect is needed, and so is whatever something needed reads.
fn remove_unused(context: &Context, function: &mut Function) {
    #[derive(Clone, Copy)]
    enum Definition<'a> {
        Inst(&'a Inst),
        Phi(&'a Phi),
    }

    // The carry is no operand, so its readers cannot be seen from here.
    let can_go = |inst: &Inst| context.is_removable(inst) && !context.writes_carry(inst);
    let mut unmarked = function.reg_table(None);
    let mut needed = Vec::new();
    for block in function.blocks.values() {
        for phi in &block.phis {
            unmarked[phi.result] = Some(Definition::Phi(phi));
        }
        for inst in &block.insts {
            if !can_go(inst) {
                needed.extend(inst.reads());
                continue;
            }
            for reg in inst.writes() {
                unmarked[reg] = Some(Definition::Inst(inst));
            }
        }
    }

    let mut is_used = function.reg_table(false);
    while let Some(reg) = needed.pop() {
        is_used[reg] = true;
        match unmarked[reg].take() {
            Some(Definition::Inst(inst)) => needed.extend(inst.reads()),
            Some(Definition::Phi(phi)) => needed.extend(phi.args.iter().map(|&(_, arg)| arg)),
            None => {}
        }
    }

    for block in function.blocks.values_mut() {
        block.phis.retain(|phi| is_used[phi.result]);
        block.insts.retain(|inst| !can_go(inst) || inst.writes().any(|reg| is_used[reg]));
    }
}
