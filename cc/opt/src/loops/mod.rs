//! Passes over loops.

pub mod bounds;
pub mod closed_form;
pub mod evolution;
pub mod forest;
pub mod hoist;
pub mod linear;
pub mod promote;
pub mod rotate;
pub mod trips;
pub mod unroll;
pub mod unswitch;
