//! Removes dead instructions and needless moves from allocated code.

use zsim_ir::analysis::Cfg;
use zsim_isa::{File, Register};
use zsim_mir::{Function, Imm, Inst, Opcode, Operand};

use crate::context::Context;
use crate::live::{Live, Stage};
use crate::regset::RegSet;

/// A dead instruction can keep one in another block alive, so the sweep repeats, but not without end.
const MAX_SWEEPS: usize = 3;

pub fn run(context: &Context, function: &mut Function, cfg: &Cfg, stage: Stage) {
    let convention = &context.convention;
    let always_live: RegSet =
        (convention.standing_steps.iter().map(|&(register, _)| register)).chain([convention.stack_pointer]).collect();
    for _ in 0..MAX_SWEEPS {
        let live = Live::new(context, function, cfg, stage);
        let mut shrank = false;
        for &block in cfg.reverse_postorder() {
            let mut needed = live.at_end(function, block);
            let insts = std::mem::take(&mut function.blocks[block].insts);
            let mut banks = banks_in_turn(&insts);
            let mut kept: Vec<Inst> = Vec::with_capacity(insts.len());
            // The source of the last instruction kept, if that is a copy and the source dies there.
            let mut moved = None;
            for mut inst in insts.into_iter().rev() {
                if matches!(inst.opcode, Opcode::Bank(_)) {
                    banks.pop();
                }
                if is_useless(context, &inst, &needed, &always_live) {
                    continue;
                }
                let bank = banks.last().copied().unwrap_or(0);
                if let (Some(source), Some(copy)) = (moved, kept.last())
                    && write_directly(context, function, &mut inst, bank, source, copy)
                {
                    kept.pop();
                    needed.remove(source);
                }
                moved = dying_source(&inst, &needed, &always_live);
                live.step_back(&inst, &mut needed);
                kept.push(inst);
            }
            shrank |= needed != live.at_start(block);
            kept.reverse();
            function.blocks[block].insts = kept;
        }
        if !shrank {
            break;
        }
    }
}

/// The banks that a block switches to, in order. It starts in bank 0.
fn banks_in_turn(insts: &[Inst]) -> Vec<u32> {
    let mut banks = Vec::new();
    for inst in insts {
        if let Opcode::Bank(bank) = inst.opcode {
            banks.push(u32::from(bank));
        }
    }
    banks
}

fn is_useless(context: &Context, inst: &Inst, needed: &RegSet, always_live: &RegSet) -> bool {
    let is_identity = inst.opcode == Opcode::Copy && inst.operands[0].written_reg() == inst.operands[1].read_reg();
    let is_needed = |register| needed.contains(register) || always_live.contains(register);
    is_identity
        || context.is_removable(inst)
            && !inst.writes().any(|reg| is_needed(reg.physical()))
            && !(context.writes_carry(inst) && needed.contains(Register::CARRY))
}

fn dying_source(inst: &Inst, needed: &RegSet, always_live: &RegSet) -> Option<Register> {
    let source = inst.operands.get(1).filter(|_| inst.opcode == Opcode::Copy && inst.guard.is_none())?;
    Some(source.read_reg()?.physical()).filter(|&source| !needed.contains(source) && !always_live.contains(source))
}

/// Whether a load can write a register while `bank` is current.
fn can_load(context: &Context, register: Register, bank: u32) -> bool {
    let machine = context.machine;
    register.file != File::General || machine.bank_of(register) == bank && machine.is_memory_register(register)
}

/// Makes a move or load into `source`, which runs in `bank`, write the destination of the `copy` that follows it.
fn write_directly(
    context: &Context,
    function: &Function,
    inst: &mut Inst,
    bank: u32,
    source: Register,
    copy: &Inst,
) -> bool {
    let Some(target) = copy.operands[0].written_reg().map(|reg| reg.physical()) else { return false };
    let fits = match &inst.opcode {
        Opcode::Constant => target.file == File::Index || !matches!(inst.operands[1], Operand::Imm(Imm::Slot(..))),
        Opcode::Copy => true,
        Opcode::Load(_) => can_load(context, target, bank) && inst.writes().count() == 1,
        _ => false,
    };
    let is_plain_write =
        |operand: &Operand| operand.written_reg() == Some(source.into()) && operand.read_reg().is_none();
    if !fits
        || inst.guard.is_some()
        || !is_plain_write(&inst.operands[0])
        || !context.same_width(source.file, target.file)
        || target == context.convention.stack_pointer
    {
        return false;
    }
    let old = std::mem::replace(&mut inst.operands[0], Operand::write(target));
    let exists = context.form_of(function, inst).is_some();
    if !exists {
        inst.operands[0] = old;
    }
    exists
}
