//! Machine IR, which the selector writes and the back end refines.
//!
//! The selector hands over SSA form over virtual registers, each in one register file. It promises:
//!
//! - The entry block starts with `Opcode::Entry` and has no predecessors. Every block is reachable, and ends
//!   in its one terminator.
//! - A phi's arguments are in its own file. No phi or copy is of a predicate.
//! - A predicate is used only in the block that writes it, and never across a call or inline assembly.
//!   In the order given, no more of them are live at once than the machine has.
//! - The carry is implicit. In the order given, nothing writes it between a writer and its reader, and no
//!   call lies between them.
//! - An operand that is read and written names two virtual registers, which the allocator ties.
//! - A guarded instruction reads each operand that it writes: that is the value kept under a false guard.
//! - No instruction needs more index registers than `Skeleton::free_index_registers`.
//!
//! It need not share or hoist anything: a fresh `Constant` or `Copy` before each use is fine.

#![forbid(unsafe_code)]

mod function;
mod inst;
mod print;
mod reg;
mod skeleton;

pub use function::*;
pub use inst::*;
pub use reg::*;
pub use skeleton::*;
pub use zsim_ir::{Block, Slot};
