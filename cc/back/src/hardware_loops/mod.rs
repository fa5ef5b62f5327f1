//! Takes hardware loops from one of [their two shapes](zsim_mir::HardwareLoops) to the other.
//!
//! The machine goes from the end of a body straight to its start, so nothing can run on the way back alone. Yet the
//! allocator and the address passes put moves on every edge into a join. So `unrotate` first moves the test to the top:
//! the moves then end the body, and the code after the loop starts from what they leave. `rotate` later moves the test
//! back, which takes no code since the test is no instruction.

pub mod rotate;
pub mod unrotate;
mod zero_trips;

use zsim_mir::{Function, HardwareLoops};

/// The function's hardware loops, which must keep their rules.
pub fn find(function: &Function) -> HardwareLoops {
    if function.blocks.values().all(|block| block.loop_beginning().is_none()) {
        return HardwareLoops::default();
    }
    HardwareLoops::find(function).unwrap_or_else(|(block, rule)| panic!("{block}: {rule}"))
}
