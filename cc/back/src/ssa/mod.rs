//! Passes over virtual registers, between the selector and the allocator.

pub mod assembly;
pub mod calls;
pub mod constraints;
mod predicates;
pub mod share;
pub mod simplify;
pub mod stack;
pub mod tail_calls;

use zsim_mir::{Function, Imm, Opcode, Reg};

use crate::flow::all_insts;

/// For each virtual register, the constant that it is set to.
pub fn constants(function: &Function) -> Vec<Option<Imm>> {
    let mut constants = vec![None; function.files.len()];
    for inst in all_insts(function).filter(|inst| inst.opcode == Opcode::Constant && inst.guard.is_none()) {
        if let Some(reg) = inst.operands[0].written_reg() {
            constants[reg.index()] = inst.operands[1].as_imm();
        }
    }
    constants
}

/// Virtual registers that stand for others.
pub struct Aliases(Vec<Option<Reg>>);

impl Aliases {
    pub fn new(function: &Function) -> Aliases {
        Aliases(vec![None; function.files.len()])
    }

    pub fn insert(&mut self, old: Reg, new: Reg) {
        self.0[old.index()] = Some(self.resolve(new));
    }

    pub fn resolve(&self, mut reg: Reg) -> Reg {
        while let Some(&Some(next)) = self.0.get(reg.index()) {
            reg = next;
        }
        reg
    }

    pub fn apply(&self, function: &mut Function) {
        for block in function.blocks.values_mut() {
            let phi_args = block.phis.iter_mut().flat_map(|phi| &mut phi.args).map(|(_, arg)| arg);
            let reads = block.insts.iter_mut().flat_map(|inst| inst.reads_mut());
            phi_args.chain(reads).for_each(|reg| *reg = self.resolve(*reg));
        }
    }
}
