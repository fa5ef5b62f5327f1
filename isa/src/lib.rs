//! Machine files, encodings, and the primitive operations with their one evaluator.

#![forbid(unsafe_code)]

mod check;
mod cost;
mod encoding;
pub mod eval;
mod file;
mod instruction;
mod keys;
mod machine;
mod meaning;
mod model;
mod op;
mod register;
mod serial;
mod syntax;
mod ty;

pub use cost::{StaticCost, StraightLine};
pub use encoding::{Encodings, MAX_CODE_PARCELS, Parcels};
pub use file::PRESETS;
pub use instruction::*;
pub use machine::*;
pub use meaning::*;
pub use model::*;
pub use op::*;
pub use register::*;
pub use ty::*;
