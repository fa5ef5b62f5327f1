//! Tools that several passes share.

pub mod binds;
pub mod blocks;
pub mod compact;
pub mod duplicate;
pub mod ssa;
pub mod values;
