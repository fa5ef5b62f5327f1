//! The model of a debugging session that runs backwards, and the back-traces that `zsim run` prints.
//!
//! A [`Session`] holds a running program, its breakpoints and its past, and each way of moving gives a [`StopReason`].
//! At a stop, an [`Inspector`] shows one [`Frame`]: its variables as trees of [`Value`]s, C expressions, registers and
//! memory. [`Program`] is what is known without running: lines, functions and instructions. Nothing here reads or
//! prints text for a user, apart from expressions and values in C's own notation.
//!
//! Code is named by parcel numbers, which [`zsim_asm::code_address`] turns into byte addresses.

#![forbid(unsafe_code)]

mod backtrace;
mod expression;
mod frame;
mod history;
mod inspect;
mod program;
mod recall;
mod session;
mod state;
mod unwind;
mod value;

pub use backtrace::{TraceEntry, abbreviate, backtrace};
pub use expression::{Expression, MACHINE_VALUES};
pub use frame::Frame;
pub use inspect::{Address, Inspector, MemoryCell, MemoryUnit, NamedValue, RegisterGroup, RegisterValue, VariableKind};
pub use program::{DisassembledInstruction, Program, Site};
pub use session::{
    Access, Breakpoint, BreakpointId, CycleUse, Direction, Location, Motion, Reach, Session, StopReason, Stride,
    Trigger, Watched,
};
pub use value::{Format, Number, Type, Value};
pub use zsim_asm::debug::read::Line;
pub use zsim_debuginfo::{Member, TypeInfo};

/// "; did you mean ...?", if one of the candidates is close to what was typed.
fn did_you_mean<S: AsRef<str>>(wrong: &str, candidates: impl IntoIterator<Item = S>) -> String {
    zsim_diag::suggest(wrong, candidates).map(|name| format!("; did you mean '{}'?", name.as_ref())).unwrap_or_default()
}
