//! Machine IR, which the selector writes and the back end refines.
//!
//! The selector hands over SSA form over virtual registers, each in one register file. The header of `verify/mod.rs`
//! lists the invariants. Beyond those, it promises:
//!
//! - Every block is reachable.
//! - An operand that is read and written names two virtual registers, which the allocator ties.
//! - The carry is implicit. In the order given, nothing writes it between a writer and its reader.
//! - No instruction needs more index registers than `Skeleton::free_index_registers`.
//!
//! It need not share or hoist anything: a fresh `Constant` or `Copy` before each use is fine.

#![forbid(unsafe_code)]

mod function;
mod hardware_loops;
mod inst;
mod modes;
mod passage;
mod reg;
mod skeleton;
mod text;
mod verify;

pub use function::*;
pub use hardware_loops::*;
pub use inst::*;
pub use modes::*;
pub use passage::*;
pub use reg::*;
pub use skeleton::*;
pub use text::parse;
pub use verify::{RegisterStage, verify};
pub use zsim_ir::{Block, Slot};
