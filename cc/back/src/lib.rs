//! The back end: from optimised IR to assembly statements.
//!
//! `pipeline.rs` lists the passes. Every cost that they weigh comes from the machine.

#![forbid(unsafe_code)]

mod address;
mod allocate;
mod banks;
mod branches;
mod call_graph;
mod check;
mod context;
mod debug;
mod effects;
mod emit;
mod flow;
mod forms;
mod forward;
mod frame;
mod further;
mod handler;
mod hardware_loops;
mod live;
mod pipeline;
mod pipeliner;
mod program;
mod schedule;
mod ssa;
pub mod standalone;
mod tidy;
mod timing;

use zsim_isa::regset;

pub use emit::section_of;
pub use pipeline::PASSES;
pub use program::{Compiled, FrameSize, compile, to_mir};
use zsim_ir::debug::Loc;

/// What the back end spends its effort on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// -O0: a quick compile, and code in the order of the source.
    Debugging,
    Speed,
    Size,
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub goal: Goal,
    /// Whether to describe the program to debuggers. It never changes the code.
    pub debug_info: bool,
}

/// Why the machine cannot hold or compute a function.
#[derive(Debug)]
struct Failure {
    message: String,
    loc: Loc,
}
