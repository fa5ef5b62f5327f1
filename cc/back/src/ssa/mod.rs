//! Passes over virtual registers, between the selector and the allocator.

pub mod assembly;
pub mod calls;
pub mod constraints;
pub mod predicates;
pub mod share;
pub mod simplify;
pub mod stack;
pub mod tail_calls;

use cranelift_entity::SecondaryMap;
use zsim_mir::{Function, Imm, Opcode, Reg};

use crate::flow::all_insts;

/// For each virtual register, the constant that it is set to.
pub fn constants(function: &Function) -> SecondaryMap<Reg, Option<Imm>> {
    let mut constants = function.reg_table(None);
    for inst in all_insts(function).filter(|inst| inst.opcode == Opcode::Constant && inst.guard.is_none()) {
        if let Some(reg) = inst.operands[0].written_reg() {
            constants[reg] = inst.operands[1].as_imm();
        }
    }
    constants
}

/// The virtual registers whose uses are to read other ones instead.
struct Replacements(SecondaryMap<Reg, Option<Reg>>);

impl Replacements {
    fn new(function: &Function) -> Replacements {
        Replacements(function.reg_table(None))
    }

    fn insert(&mut self, old: Reg, new: Reg) {
        self.0[old] = Some(self.resolve(new));
    }

    /// What a use of this register is to read.
    fn resolve(&self, mut reg: Reg) -> Reg {
        while let Some(next) = self.0[reg] {
            reg = next;
        }
        reg
    }

    fn apply(&self, function: &mut Function) {
        for block in function.blocks.values_mut() {
            for (_, arg) in block.phis.iter_mut().flat_map(|phi| &mut phi.args) {
                *arg = self.resolve(*arg);
            }
            for reg in block.insts.iter_mut().flat_map(|inst| inst.reads_mut()) {
                *reg = self.resolve(*reg);
            }
        }
    }
}
