//! Gives each path its own return, and turns a call just before a return into a jump.
//!
//! With its own return, a path that needs no frame can skip the prologue.

use rustc_hash::FxHashMap;
use zsim_ir::analysis::Cfg;
use zsim_mir::{BlockData, Function, Imm, Inst, Opcode, Operand, SlotRole};

use super::calls::passed_file;
use crate::context::Context;
use crate::flow::{all_insts, clear_unreachable};

pub fn run(context: &Context, function: &mut Function) {
    copy_returns(function);
    clear_unreachable(function, &Cfg::new(&*function));
    if frame_outlives_calls(context, function) {
        return;
    }
    for block in function.blocks.values_mut() {
        if let [.., call, exit] = &mut block.insts[..]
            && is_tail_call(context, call, exit)
        {
            call.opcode = Opcode::TailCall;
            call.operands.retain(|operand| operand.written_reg().is_none());
            block.insts.pop();
        }
    }
}

fn is_bare_return(block: &BlockData) -> bool {
    matches!(&block.insts[..], [only] if only.opcode == Opcode::Return)
}

/// Every edge into a join ends in a plain jump, so each such jump to a bare return can become the return.
fn copy_returns(function: &mut Function) {
    let cfg = Cfg::new(&*function);
    for &exit in cfg.reverse_postorder().iter().rev() {
        if !is_bare_return(&function.blocks[exit]) {
            continue;
        }
        let BlockData { phis, insts, .. } = function.blocks[exit].clone();
        let mut copies = FxHashMap::default();
        for &from in cfg.predecessors(exit).iter().filter(|&&from| function.blocks[from].has_plain_jump()) {
            copies.insert(from, insts[0].clone());
        }
        // Each copy returns its own edge's arguments in place of the phis.
        for phi in &phis {
            for (from, arg) in &phi.args {
                let Some(copy) = copies.get_mut(from) else { continue };
                for reg in copy.reads_mut().filter(|reg| **reg == phi.result) {
                    *reg = *arg;
                }
            }
        }
        for (from, copy) in copies {
            *function.blocks[from].terminator_mut() = copy;
            function.blocks[from].successors.clear();
        }
    }
}

/// Whether a callee may hold a pointer into the frame, or come back to it.
fn frame_outlives_calls(context: &Context, function: &Function) -> bool {
    all_insts(function).any(|inst| match (&inst.opcode, inst.operands.get(1)) {
        (Opcode::Constant, Some(&Operand::Imm(Imm::Slot(slot, _)))) => function.slots[slot].role != SlotRole::Spill,
        (Opcode::Alloca { .. }, _) => true,
        _ => context.returns_twice(inst),
    })
}

fn is_tail_call(context: &Context, call: &Inst, exit: &Inst) -> bool {
    if call.opcode != Opcode::Call || exit.opcode != Opcode::Return {
        return false;
    }
    let arguments = || call.operands[1..].iter().filter_map(Operand::as_reg).filter(|operand| operand.read.is_some());
    let results = || call.reg_operands().filter(|operand| operand.write.is_some());
    let returned = exit.reg_operands().map(|operand| (operand.read, operand.constraint));
    let passes_results_on =
        exit.operands.is_empty() || results().map(|operand| (operand.write, operand.constraint)).eq(returned);

    // What travels on the stack would be in this function's frame, which is gone before the jump.
    let (_, argument_bytes) = context.convention.place(context.machine, arguments().map(passed_file));
    let (_, result_bytes) = context.convention.place(context.machine, results().map(passed_file));
    passes_results_on && argument_bytes == 0 && result_bytes == 0
}
