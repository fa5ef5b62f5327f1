//! Passes over values and branches.

pub mod congruent_phis;
pub mod constants;
pub mod control_flow;
pub mod demanded_bits;
pub mod float_conditions;
pub mod hoist_common_code;
pub mod inline_sqrt;
pub mod interval;
pub mod known_ranges;
pub mod library;
pub mod ranges;
pub mod selects;
pub mod simplify;
pub mod sink_common_code;
pub mod switches;
pub mod tail_recursion;
pub mod thread;
