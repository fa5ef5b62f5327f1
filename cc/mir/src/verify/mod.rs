//! Checks that a function is well formed. Whether it still computes the same is for the back end's checker to say.
//!
//! These hold at every stage, of the blocks that can be reached:
//!
//! 1. The entry block starts with `Entry`, which stands nowhere else, and has no predecessors.
//! 2. A block ends in its one terminator. Its successors are distinct, and are those that the terminator can go to.
//! 3. Each operand is of the kind and file that its opcode or form takes, and is read and written as that says.
//! 4. A guard is a predicate, on an instruction that the machine can guard.
//! 5. Every register, slot, table and label that is named exists. Hardware loops keep [their rules](HardwareLoops).
//!
//! These hold before allocation, when the code is in SSA form:
//!
//! 6. Each virtual register has one definition, which dominates its uses.
//! 7. A phi has one argument for each predecessor, all in its own file. No phi is of a predicate.
//! 8. A guarded instruction reads each operand that it writes: that is the value kept under a false guard.
//! 9. A predicate is used only in the block that writes it, and never across a call or inline assembly. No more of
//!    them are live at once than the machine has.
//! 10. The carry is read only in a block that has written it, with no call or inline assembly in between.
//!
//! These hold after allocation:
//!
//! 11. There is no phi, and no operand is a virtual register.
//! 12. An operand that is both read and written is one register, and a fixed operand is in its register.

mod operands;
mod ssa;

use zsim_diag::{Report, Result};
use zsim_ir::analysis::Cfg;
use zsim_isa::Machine;

use crate::{Block, Constraint, Function, HardwareLoops, Inst, Opcode};

/// Which of the invariants apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegisterStage {
    Virtual,
    Allocated,
}

/// What is wrong, without its place.
type Verdict = std::result::Result<(), String>;

fn require(holds: bool, complaint: &str) -> Verdict {
    if holds { Ok(()) } else { Err(complaint.to_owned()) }
}

fn in_block(block: Block) -> impl Fn(String) -> Report {
    move |complaint| Report::error(format!("{block}: {complaint}"))
}

fn at_inst(block: Block, index: usize) -> impl Fn(String) -> Report {
    move |complaint| Report::error(format!("{block}, instruction {index}: {complaint}"))
}

pub fn verify(function: &Function, machine: &Machine, stage: RegisterStage) -> Result<()> {
    require(!function.blocks.is_empty(), "it is missing").map_err(in_block(Function::ENTRY))?;
    let cfg = Cfg::new(function);
    for &block in cfg.reverse_postorder() {
        let data = &function.blocks[block];
        check_ends(function, &cfg, block).map_err(in_block(block))?;
        for (index, inst) in data.insts.iter().enumerate() {
            operands::check(function, machine, inst).map_err(at_inst(block, index))?;
            if stage == RegisterStage::Allocated {
                check_allocated(inst).map_err(at_inst(block, index))?;
            }
        }
        require(stage == RegisterStage::Virtual || data.phis.is_empty(), "a phi is left").map_err(in_block(block))?;
    }
    HardwareLoops::find(function).map_err(|(block, complaint)| in_block(block)(complaint.to_owned()))?;
    if stage == RegisterStage::Virtual { ssa::check(function, machine, &cfg) } else { Ok(()) }
}

/// Invariants 1 and 2.
fn check_ends(function: &Function, cfg: &Cfg, block: Block) -> Verdict {
    let data = &function.blocks[block];
    let Some((last, body)) = data.insts.split_last() else { return Err("it is empty".to_owned()) };
    require(last.opcode.is_terminator(), "it does not end in a terminator")?;
    require(!body.iter().any(|inst| inst.opcode.is_terminator()), "it has a terminator before its end")?;

    let is_entry = block == Function::ENTRY;
    for (index, inst) in data.insts.iter().enumerate() {
        require((inst.opcode == Opcode::Entry) == (is_entry && index == 0), "`entry` must come first, and only there")?;
    }
    require(!is_entry || cfg.predecessors(block).is_empty(), "the entry block has a predecessor")?;

    let mut successors = data.successors.clone();
    successors.sort_unstable();
    require(successors.windows(2).all(|pair| pair[0] != pair[1]), "it has one successor twice")?;
    let suits_terminator = match last.opcode {
        Opcode::Jump => successors.len() == if last.guard.is_some() { 2 } else { 1 },
        Opcode::Branch(_) | Opcode::LoopHead { .. } | Opcode::EndLoop => successors.len() == 2,
        Opcode::IndirectJump { table: Some(table) } => {
            let mut targets = function.tables.get(table as usize).ok_or("its table does not exist")?.clone();
            targets.sort_unstable();
            targets.dedup();
            targets[..] == successors[..]
        }
        Opcode::IndirectJump { table: None } => {
            let mut labelled: Vec<Block> = function.labels.iter().flatten().copied().collect();
            labelled.sort_unstable();
            successors.iter().all(|next| labelled.binary_search(next).is_ok())
        }
        _ => successors.is_empty(),
    };
    require(suits_terminator, "its successors do not suit its terminator")
}

/// Invariants 11 and 12.
fn check_allocated(inst: &Inst) -> Verdict {
    if let Some(reg) = inst.virtual_reads().chain(inst.virtual_writes()).next() {
        return Err(format!("{reg} has no place"));
    }
    for operand in inst.reg_operands() {
        if let (Some(read), Some(write)) = (operand.read, operand.write) {
            require(read == write, "a tied operand is in two registers")?;
        }
        if let Constraint::Fixed(register) = operand.constraint {
            require(operand.write.or(operand.read) == Some(register.into()), "a fixed operand is in another register")?;
        }
    }
    Ok(())
}
