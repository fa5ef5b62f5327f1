//! Fills a block's stalls with harmless instructions from the start of a successor.

use zsim_mir::{Block, Function, Inst, Opcode, Reg};

use super::graph::touched;
use crate::context::Context;
use crate::regset::RegSet;

/// How far into a successor candidates are looked for.
const REACH: usize = 6;

/// The positions in `from` of the instructions that could run before the jump that leads there, whichever way it
/// goes. `needed` is what the other ways, and the jump itself, rely on.
pub fn candidates(context: &Context, function: &Function, from: Block, needed: &RegSet) -> Vec<usize> {
    let insts = &function.blocks[from].insts;
    let front = &insts[..insts.iter().take(REACH).take_while(|inst| !super::is_barrier(inst)).count()];
    let is_free = |reg: Reg| !needed.contains(reg.physical()) && reg != context.convention.stack_pointer.into();
    let is_harmless = |inst: &Inst| {
        matches!(inst.opcode, Opcode::Form(_) | Opcode::Copy | Opcode::Constant)
            && context.is_removable(inst)
            && !context.writes_carry(inst)
            && inst.writes().all(is_free)
    };
    let conflict = |first: &Inst, second: &Inst| {
        let theirs = touched(context, second, 0);
        touched(context, first, 0)
            .iter()
            .any(|own| theirs.iter().any(|other| own.0 == other.0 && own.1.or(other.1).is_some()))
    };
    let can_lead = |&index: &usize| {
        is_harmless(&front[index]) && !front[..index].iter().any(|other| conflict(other, &front[index]))
    };
    (0..front.len()).filter(can_lead).collect()
}
