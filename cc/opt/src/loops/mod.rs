//! Passes over loops.

pub mod circular;
pub mod closed_form;
pub mod counted;
pub mod evolution;
pub mod forest;
pub mod hoist;
pub mod linear;
pub mod merge_exits;
pub mod narrow_counters;
pub mod promote;
pub mod rotate;
pub mod trip_count;
pub mod unroll;
pub mod unswitch;
