//! Register allocation.
//!
//! A value is either in *near* registers, where any instruction can use it, or in its *home*: a register of
//! another bank or file, or a stack slot. Allocation takes four steps.
//!
//! 1. `chunks` joins values that would like one register: those tied by an instruction or a phi.
//! 2. `plan` gives each chunk a near register for each loop, the most profitable first.
//! 3. `walk` goes through the code, follows the plan where it can, and adds the moves that operands demand.
//!    What it leaves virtual are homes.
//! 4. `homes` gives each home a place, by its real use, and `transit` routes those on the stack.

mod chunks;
mod commute;
mod homes;
mod liveness;
pub mod moves;
mod near;
mod plan;
mod transit;
mod walk;

use zsim_isa::File;
use zsim_mir::{Function, Imm, Inst};

use crate::Failure;
use crate::context::Context;
use crate::flow::{Flow, all_insts};
use crate::frame::{Needs, slot_of};
use crate::ssa::constants;

/// What is known of a function before any register is chosen.
#[derive(Clone, Copy)]
struct Facts<'a> {
    context: &'a Context<'a>,
    flow: &'a Flow,
    liveness: &'a liveness::Liveness,
    chunks: &'a chunks::Chunks,
    constants: &'a [Option<Imm>],
    registers: &'a near::Registers,
}

/// Returns false, and leaves the function spoilt, if it must spill but `needs` keeps no cursor.
pub fn run(context: &Context, function: &mut Function, flow: &Flow, needs: Needs) -> Result<bool, Failure> {
    let registers = near::Registers::new(context, needs);
    let constants = constants(function);
    let liveness = liveness::Liveness::new(function, flow);
    if context.optimises() {
        commute::run(context, function, flow, &liveness);
    }
    // After a `longjmp`, a home must still hold the value that it had at the `setjmp`.
    let coalesce = context.optimises() && !needs.returns_twice;
    let chunks = chunks::Chunks::new(function, flow, &liveness, &constants, coalesce);
    let facts =
        Facts { context, flow, liveness: &liveness, chunks: &chunks, constants: &constants, registers: &registers };
    walk::run(facts, &plan::Plan::new(facts, function), function)?;
    let stacked = homes::assign(context, function, flow, &registers, needs);
    if !needs.cursor && (stacked.iter().any(Option::is_some) || all_insts(function).any(is_stray_slot_address)) {
        return Ok(false);
    }
    transit::run(context, function, flow, &stacked, &registers);
    Ok(true)
}

/// A slot's address reaches another file through the cursor.
fn is_stray_slot_address(inst: &Inst) -> bool {
    slot_of(inst).is_some() && inst.writes().any(|reg| reg.physical().file != File::Index)
}
