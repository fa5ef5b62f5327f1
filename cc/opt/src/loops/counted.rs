//! Which loops a machine can run as hardware loops. The passes before `count-down` leave those as it wants them.

use zsim_cost::is_barred_from_loops;
use zsim_ir::Function;

use super::forest::{Forest, LoopShape};
use crate::context::Context;

/// Whether the machine has hardware loops, and this loop keeps their rules: it leaves only from its latch, and makes
/// no call.
pub fn suits_hardware(function: &Function, context: &Context, forest: &Forest, shape: LoopShape) -> bool {
    let is_barred =
        |value| is_barred_from_loops(context.machine, function, value) || context.costs.becomes_call(function, value);
    !context.costs.loop_forms().is_empty()
        && matches!(forest.exits(shape)[..], [(from, _)] if from == shape.latch)
        && !forest.instructions(function, shape).any(is_barred)
}

/// The same, for a loop that makes `trips`, if those are known.
pub fn will_be_hardware(
    function: &Function,
    context: &Context,
    forest: &Forest,
    shape: LoopShape,
    trips: Option<i128>,
) -> bool {
    context.costs.loop_forms().can_take(trips.map(|trips| trips as u64))
        && suits_hardware(function, context, forest, shape)
}
