//! What `zsim machine` says of a machine.
//!
//! Nothing here predicts what the compiler would do: each answer comes from compiling a small function.

mod operations;
mod probe;
mod reference;
mod rivals;
mod unused;

pub use operations::{Lowering, Operation, operations};
pub use reference::{FormDescription, reference};
pub use unused::{Cause, Unused, unused};
