//! The profiler. It counts every cycle, and samples nothing.
//!
//! A [`Profiler`] runs a simulator and follows its calls. [`Profiler::finish`] joins that to the engine's count for
//! each instruction, and gives a [`Profile`], from which every report is made.

#![forbid(unsafe_code)]

mod budget;
mod callgrind;
mod calls;
mod comparison;
mod cost;
mod coverage;
mod firmware;
mod functions;
mod misses;
mod page;
mod peaks;
mod profile;
mod profiler;
mod sources;
mod tables;

pub use budget::Budget;
pub use cost::Cost;
pub use coverage::{Coverage, CoverageRecorder};
pub use profile::{
    Call, Context, DisabledStretch, Function, Inlined, Instruction, InterruptLine, Interrupts, Line, Misses, Profile,
    SourceFile, SourceLine, Task,
};
pub use profiler::{Detail, Profiler};
pub use sources::Sources;
pub use tables::View;
