//! The optimiser: IR in, better IR out.

#![forbid(unsafe_code)]

mod options;

pub use options::{Level, Options};
use zsim_ir::Module;
use zsim_ir::pass::Observer;
use zsim_isa::Machine;

/// The name of every pass, in the order of first use.
pub const PASSES: &[&str] = &[];

/// The machine-independent passes. `-fno-ir-opt` runs them at `Level::O0`.
pub fn optimise(_module: &mut Module, _machine: &Machine, _options: &Options, _observer: &dyn Observer) {}

/// The late passes that shape code for the machine. They follow `optimise`, at the back end's level.
pub fn prepare(_module: &mut Module, _machine: &Machine, _options: &Options, _observer: &dyn Observer) {}
