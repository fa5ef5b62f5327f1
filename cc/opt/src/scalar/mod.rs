//! Passes over values and branches.

pub mod constants;
pub mod control_flow;
pub mod demanded;
pub mod heads;
pub mod interval;
mod knowledge;
pub mod library;
pub mod orderings;
pub mod phis;
pub mod ranges;
pub mod roots;
pub mod selects;
pub mod simplify;
pub mod switches;
pub mod tail_recursion;
pub mod tails;
pub mod thread;
