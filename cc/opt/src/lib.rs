//! The optimiser: IR in, better IR out. `pipeline` has the order of the passes.

#![forbid(unsafe_code)]

mod context;
mod fold;
mod late;
mod loops;
mod manager;
mod memory;
mod options;
mod passes;
mod pipeline;
mod program;
mod scalar;
mod support;

pub use options::{Level, Options};
pub use passes::PASSES;
pub use pipeline::{optimise, prepare, run_passes};
pub use program::unused::names_in_assembly;
