//! Fills a block's stalls with harmless instructions from the start of a successor.

use zsim_mir::{Function, Inst, Opcode, Reg};

use crate::context::Context;
use crate::regset::RegSet;
use crate::timing::uses_alone;

/// How far into a successor candidates are looked for.
const REACH: usize = 6;

/// The positions in a block of the instructions that could run before the jump that leads there, whichever way it
/// goes. `needed` is what the other ways, and the jump itself, rely on.
pub fn candidates(context: &Context, function: &Function, insts: &[Inst], needed: &RegSet) -> Vec<usize> {
    let front = &insts[..insts.iter().take(REACH).take_while(|inst| !super::is_barrier(inst)).count()];
    let is_free = |reg: Reg| !needed.contains(reg.physical()) && reg != context.convention.stack_pointer.into();
    let is_harmless = |inst: &Inst| {
        matches!(inst.opcode, Opcode::Form(_) | Opcode::Copy | Opcode::Constant)
            && context.is_removable(inst)
            && !context.writes_carry(inst)
            && inst.writes().all(is_free)
    };
    let uses = |inst: &Inst| context.timing(function, inst, 0).unwrap_or_else(|| uses_alone(inst)).uses;
    let conflict = |first: &Inst, second: &Inst| {
        let theirs = uses(second);
        uses(first).iter().any(|own| {
            theirs.iter().any(|other| own.register == other.register && own.latency.or(other.latency).is_some())
        })
    };
    let can_lead = |&index: &usize| {
        is_harmless(&front[index]) && !front[..index].iter().any(|other| conflict(other, &front[index]))
    };
    (0..front.len()).filter(can_lead).collect()
}
