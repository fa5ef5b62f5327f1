//! Register allocation.
//!
//! A value is either in *near* registers, where any instruction can use it, or in its *home*, the place to which it is
//! spilled: a register of another bank or file, or a stack slot. On a banked machine most homes are registers, and
//! some instructions can read one where it is. So spilling is cheap and common, and homes are placed last.
//!
//! | Module | Does | Known as |
//! |---|---|---|
//! | `commute` | Swaps operands, so that a two-address instruction overwrites a value that dies | |
//! | `coalesce` | Joins the values that would like one register into *webs* | Aggressive coalescing |
//! | `plan` | Suggests a near register for each web in each loop | Priority-based colouring (Chow and Hennessy) |
//! | `assign` | Goes through the code, follows the plan where it can, and adds the moves that operands demand | Second-chance binpacking (Traub, Holloway and Smith) |
//! | `homes` | Gives each home a register or a stack slot, by its real use | |
//! | `spill_code` | Turns the uses of homes on the stack into loads and stores | |
//!
//! The plan is only advice. `assign` makes right code from any plan, and at `-O0` from none.

mod assign;
mod coalesce;
mod commute;
mod homes;
mod liveness;
pub mod moves;
mod near;
mod plan;
mod position;
mod spill_code;

use cranelift_entity::SecondaryMap;
use smallvec::{Array, SmallVec};
use zsim_isa::File;
use zsim_mir::{Function, Imm, Inst, Opcode, Reg, Role};

use self::coalesce::Webs;
use self::liveness::Liveness;
use self::near::NearRegisters;
use self::plan::Plan;
use crate::Failure;
use crate::context::Context;
use crate::flow::{FlowAnalysis, all_insts};
use crate::frame::{Needs, slot_of};
use crate::regset::RegSet;
use crate::ssa::constants;

/// What is known of a function before any register is chosen.
#[derive(Clone, Copy)]
struct Analyses<'a> {
    context: &'a Context<'a>,
    flow: &'a FlowAnalysis,
    liveness: &'a Liveness,
    webs: &'a Webs,
    /// The values that are constants. They need no home, since they are *rematerialised*: set again where needed.
    constants: &'a SecondaryMap<Reg, Option<Imm>>,
    registers: &'a NearRegisters,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Allocation {
    Done,
    /// The code must reach the frame, but the cursor was handed out. The function is spoilt, so start again from a copy.
    NeedsCursor,
}

pub fn run(
    context: &Context,
    function: &mut Function,
    flow: &FlowAnalysis,
    needs: Needs,
) -> Result<Allocation, Failure> {
    let registers = NearRegisters::new(context, needs);
    let constants = constants(function);
    let liveness = Liveness::new(function, flow);
    if context.optimises() {
        commute::run(context, function, flow, &liveness);
    }

    // After a `longjmp`, a home must still hold the value that it had at the `setjmp`, so no two values may share one.
    let is_planned = context.optimises() && !needs.returns_twice;
    let webs =
        if is_planned { Webs::coalesce(function, flow, &liveness, &constants) } else { Webs::one_for_each(function) };
    let analyses =
        Analyses { context, flow, liveness: &liveness, webs: &webs, constants: &constants, registers: &registers };
    let plan = if is_planned { Plan::new(analyses, function) } else { Plan::default() };
    assign::run(analyses, &plan, function)?;

    let spill_slots = homes::place(context, function, flow, &registers, needs);
    let spills =
        spill_slots.values().any(Option::is_some) || all_insts(function).any(|it| lacks_form(context, function, it));
    let walks_frame = spills && !context.reaches_frame_by_offsets;
    if !needs.cursor && (walks_frame || all_insts(function).any(moves_slot_address_through_cursor)) {
        return Ok(Allocation::NeedsCursor);
    }
    if spills {
        spill_code::run(context, function, flow, &spill_slots, &registers);
    }
    Ok(Allocation::Done)
}

/// Whether a machine can copy one register of a file to another. Only a further file may lack that.
fn can_copy(context: &Context, file: File) -> bool {
    !matches!(file, File::Further(_)) || context.skeleton.find(Role::Copy { to: file, from: file }).is_some()
}

/// Whether an instruction is a copy that must go by way of the stack.
fn lacks_form(context: &Context, function: &Function, inst: &Inst) -> bool {
    inst.opcode == Opcode::Copy && inst.writes().any(|reg| !can_copy(context, function.file(reg)))
}

/// A slot's address is worked out in an index register, so it reaches any other file through the cursor.
fn moves_slot_address_through_cursor(inst: &Inst) -> bool {
    slot_of(inst).is_some()
        && inst.memory().is_none()
        && inst.writes().any(|reg| reg.is_virtual() || reg.physical().file != File::Index)
}

/// The registers that cost nothing more in the prologue: the scratch ones, and those that the code changes already.
pub fn paid_registers(context: &Context, function: &Function) -> RegSet {
    let mut paid = context.convention.scratch;
    for inst in all_insts(function) {
        context.changed_by(inst, &mut paid);
    }
    paid
}

/// Adds to a key's weight in a short list, in which it need not be yet.
fn add_weight<K: PartialEq, A: Array<Item = (K, f32)>>(weights: &mut SmallVec<A>, key: K, weight: f32) {
    match weights.iter_mut().find(|(other, _)| *other == key) {
        Some((_, total)) => *total += weight,
        None => weights.push((key, weight)),
    }
}
