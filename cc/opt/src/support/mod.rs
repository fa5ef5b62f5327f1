//! Tools that several passes share.

pub mod binds;
pub mod blocks;
pub mod compact;
pub mod duplicate;
mod rebind;
pub mod salvage;
pub mod ssa;
pub mod values;
