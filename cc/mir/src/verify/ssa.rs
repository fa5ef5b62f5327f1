//! Invariants 6 to 10, which hold before allocation.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;
use zsim_diag::Result;
use zsim_ir::analysis::{Cfg, Dominators};
use zsim_isa::{File, Machine, Place};

use super::{Verdict, at_inst, in_block, require};
use crate::{Block, Function, Inst, Opcode, Phi, Reg};

/// Where a virtual register gets its value.
#[derive(Clone, Copy)]
struct Definition {
    block: Block,
    /// The first instruction of the block that can read it.
    visible_from: usize,
}

struct SsaChecker<'a> {
    function: &'a Function,
    machine: &'a Machine,
    cfg: &'a Cfg,
    dominators: Dominators,
    definitions: SecondaryMap<Reg, Option<Definition>>,
}

pub(super) fn check(function: &Function, machine: &Machine, cfg: &Cfg) -> Result<()> {
    let definitions = function.reg_table(None);
    let mut checker = SsaChecker { function, machine, cfg, dominators: Dominators::new(cfg), definitions };
    for &block in cfg.reverse_postorder() {
        checker.note_definitions(block).map_err(in_block(block))?;
    }
    for &block in cfg.reverse_postorder() {
        let data = &function.blocks[block];
        for phi in &data.phis {
            checker.check_phi(block, phi).map_err(in_block(block))?;
        }
        for (index, inst) in data.insts.iter().enumerate() {
            checker.check_inst(block, index, inst).map_err(at_inst(block, index))?;
        }
        checker.check_predicates(&data.insts).map_err(in_block(block))?;
        checker.check_carry(&data.insts).map_err(in_block(block))?;
    }
    Ok(())
}

/// Whether neither a predicate nor the carry outlives an instruction.
fn destroys_flags(inst: &Inst) -> bool {
    matches!(inst.opcode, Opcode::Call | Opcode::Assembly(_))
}

impl SsaChecker<'_> {
    fn note_definitions(&mut self, block: Block) -> Verdict {
        let data = &self.function.blocks[block];
        let of_phis = data.phis.iter().map(|phi| (phi.result, 0));
        let of_insts =
            data.insts.iter().zip(1..).flat_map(|(inst, next)| inst.virtual_writes().map(move |it| (it, next)));
        for (reg, visible_from) in of_phis.chain(of_insts) {
            require(reg.is_virtual(), "a phi is of a physical register")?;
            if self.definitions[reg].replace(Definition { block, visible_from }).is_some() {
                return Err(format!("{reg} is defined twice"));
            }
        }
        Ok(())
    }

    fn check_use(&self, reg: Reg, block: Block, index: usize) -> Verdict {
        let is_dominated = self.definitions[reg].is_some_and(|definition| {
            if definition.block == block {
                definition.visible_from <= index
            } else {
                self.dominators.dominates(definition.block, block)
            }
        });
        if is_dominated { Ok(()) } else { Err(format!("no definition of {reg} dominates this use")) }
    }

    fn check_phi(&self, block: Block, phi: &Phi) -> Verdict {
        let file = self.function.file(phi.result);
        require(file != File::Predicate, "a phi is of a predicate")?;
        let mut edges: Vec<Block> = phi.args.iter().map(|&(from, _)| from).collect();
        let mut predecessors = self.cfg.predecessors(block).to_vec();
        edges.sort_unstable();
        predecessors.sort_unstable();
        require(edges == predecessors, "a phi does not have one argument for each predecessor")?;
        for &(from, arg) in &phi.args {
            require(arg.is_virtual() && self.function.file(arg) == file, "a phi has an argument in another file")?;
            self.check_use(arg, from, self.function.blocks[from].insts.len())?;
        }
        Ok(())
    }

    fn check_inst(&self, block: Block, index: usize, inst: &Inst) -> Verdict {
        for reg in inst.virtual_reads() {
            self.check_use(reg, block, index)?;
        }
        let keeps_old_values = inst.reg_operands().all(|operand| operand.write.is_none() || operand.read.is_some());
        require(inst.guard.is_none() || keeps_old_values, "a guarded instruction does not read what it writes")
    }

    fn check_predicates(&self, insts: &[Inst]) -> Verdict {
        let is_predicate = |reg: &Reg| self.function.file(*reg) == File::Predicate;
        let mut live = SmallVec::<[Reg; 4]>::new();
        for inst in insts.iter().rev() {
            live.retain(|predicate| inst.writes().all(|written| written != *predicate));
            require(live.is_empty() || !destroys_flags(inst), "a predicate is live across a call or inline assembly")?;
            for predicate in inst.reads().filter(is_predicate) {
                if !live.contains(&predicate) {
                    live.push(predicate);
                }
            }
            require(live.len() as u32 <= self.machine.count(File::Predicate), "too many predicates are live at once")?;
        }
        require(live.is_empty(), "a predicate comes from another block")
    }

    fn check_carry(&self, insts: &[Inst]) -> Verdict {
        let mut is_set = false;
        for inst in insts {
            if let Opcode::Form(form) = inst.opcode {
                let meaning = &self.machine.form(form).meaning;
                require(is_set || !meaning.reads(Place::CARRY), "the carry is read where nothing has set it")?;
                is_set |= meaning.writes(Place::CARRY);
            }
            is_set &= !destroys_flags(inst);
        }
        Ok(())
    }
}
