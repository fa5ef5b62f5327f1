//! Machine files, encodings, and the primitive operations with their one evaluator.

#![forbid(unsafe_code)]

mod api;
pub mod eval;
mod instruction;
mod machine;
mod meaning;
mod model;
mod op;
mod register;
mod ty;

pub use api::*;
pub use instruction::*;
pub use machine::*;
pub use meaning::*;
pub use model::*;
pub use op::*;
pub use register::*;
pub use ty::*;
