//! The passes that shape code for the machine's addressing, arithmetic and registers.

pub mod chain;
pub mod cursors;
pub mod division;
pub mod sink;
pub mod strength;
pub mod widen;
