//! The profiler. It counts every cycle, and samples nothing.
//!
//! A [`Profiler`] runs a simulator and follows its calls. [`Profiler::finish`] joins that to the engine's count for
//! each instruction, and gives a [`Profile`], from which every report is made.

#![forbid(unsafe_code)]

mod budget;
mod call_stack;
mod call_tree;
mod callgrind;
mod comparison;
mod cost;
mod coverage;
mod functions;
mod page;
mod peaks;
mod profile;
mod profiler;
mod sources;
mod tables;

pub use budget::Budget;
pub use cost::Cost;
pub use coverage::{Coverage, CoverageRecorder};
pub use profile::{Call, Context, Function, Inlined, Instruction, Line, Profile, SourceFile, SourceLine};
pub use profiler::{Detail, Profiler};
pub use sources::Sources;
pub use tables::View;
