//! Builds the stack frame: its layout, the code that sets it up and takes it down, and the paths to its slots.

mod cursor;
mod layout;
mod prologue;

pub use layout::{Frame, Keeping, slot_of};
use zsim_mir::{Function, Opcode};

use crate::Failure;
use crate::context::Context;
use crate::flow::{FlowAnalysis, all_insts};
use crate::ssa::stack::moves_stack_pointer;

/// A function with more calls than this is likely to spill, so it keeps the cursor from the start.
const MANY_CALLS: usize = 12;

/// What a function's code demands of its frame, known before allocation.
#[derive(Clone, Copy)]
pub struct Needs {
    /// Another register keeps the frame's address, since `sp` moves at run time or `longjmp` will set that register.
    pub frame_register: bool,
    /// It keeps a register for walking the frame.
    pub cursor: bool,
    /// It calls `setjmp` or the like.
    pub returns_twice: bool,
}

impl Needs {
    pub fn of(context: &Context, function: &Function) -> Needs {
        let returns_twice = all_insts(function).any(|inst| inst.opcode == Opcode::Call && context.returns_twice(inst));
        let accesses_frame = all_insts(function).any(|inst| inst.memory().is_some() && slot_of(inst).is_some());
        let calls = all_insts(function).filter(|inst| inst.opcode == Opcode::Call).count();
        let is_asked_for = context.restrictions(function.symbol).is_some_and(|flags| flags.keeps_frame_pointer);
        let frame_register = is_asked_for || returns_twice || moves_stack_pointer(function);
        let walks_frame = (accesses_frame || calls > MANY_CALLS) && !context.reaches_frame_by_offsets;
        let cursor = walks_frame || frame_register || !context.optimises();
        Needs { frame_register, cursor, returns_twice }
    }
}

/// It adds blocks, so it replaces `flow`.
pub fn run(
    context: &Context,
    function: &mut Function,
    flow: &mut FlowAnalysis,
    needs: Needs,
) -> Result<Frame, Failure> {
    let frame = Frame::new(context, function, flow, needs)?;
    prologue::insert(context, function, flow, &frame);
    *flow = FlowAnalysis::new(function);
    cursor::resolve_slots(context, function, flow, &frame);
    Ok(frame)
}
