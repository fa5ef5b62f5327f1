//! Machine files, and all that follows from one: meanings and their one evaluator, effects and timing, encodings,
//! register roles and the calling convention.

#![forbid(unsafe_code)]

mod bundle;
mod check;
mod convention;
mod effects;
mod encoding;
pub mod eval;
mod file;
mod handlers;
mod instruction;
mod keys;
mod listing;
mod machine;
mod meaning;
mod model;
mod op;
mod register;
pub mod regset;
mod roles;
mod serial;
mod shorthand;
mod syntax;
mod system;
mod timing;
mod ty;

pub use bundle::*;
pub use convention::*;
pub use effects::*;
pub use encoding::{Encodings, MAX_CODE_PARCELS, Parcels};
pub use file::PRESETS;
pub use handlers::*;
pub use instruction::*;
pub use listing::{StaticCost, StraightLine};
pub use machine::*;
pub use meaning::*;
pub use model::*;
pub use op::*;
pub use register::*;
pub use regset::RegSet;
pub use syntax::OperandNames;
pub use system::*;
pub use timing::*;
pub use ty::*;
