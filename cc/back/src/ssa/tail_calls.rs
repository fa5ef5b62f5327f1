//! Gives each path its own return, and turns a call just before a return into a jump.
//!
//! With its own return, a path that needs no frame can skip the prologue.

use zsim_ir::analysis::Cfg;
use zsim_mir::{BlockData, Function, Imm, Inst, Opcode, Operand, SlotRole};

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
        let mut copies: rustc_hash::FxHashMap<_, _> = (cfg.predecessors(exit).iter())
            .filter(|&&from| function.blocks[from].has_plain_jump())
            .map(|&from| (from, insts[0].clone()))
            .collect();
        for phi in &phis {
            for (from, arg) in &phi.args {
                let reads = copies.get_mut(from).into_iter().flat_map(Inst::reads_mut);
                reads.filter(|reg| **reg == phi.result).for_each(|reg| *reg = *arg);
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
    let registers = || call.operands[1..].iter().filter_map(Operand::as_reg);
    let results = || registers().filter(|operand| operand.write.is_some());
    let returned = exit.operands.iter().filter_map(Operand::as_reg).map(|it| (it.read, it.constraint));
    let passes_results_on = exit.operands.is_empty() || results().map(|it| (it.write, it.constraint)).eq(returned);
    let stack_bytes = |files| context.convention.place(context.machine, Vec::into_iter(files)).1;
    let arguments = registers().filter(|operand| operand.read.is_some());
    passes_results_on
        && stack_bytes(arguments.map(super::calls::passed_file).collect()) == 0
        && stack_bytes(results().map(super::calls::passed_file).collect()) == 0
}
