//! Whether two accesses may touch the same bytes, within a block or on different trips of a loop.

use zsim_ir::{AccessTypes, Dependence, Linkage};
use zsim_mir::{Function, Memory, Object, SlotRole};

use crate::context::Context;

/// Whether `second` may depend on `first`, which comes earlier in the same run of their block.
pub fn may_depend(
    context: &Context,
    function: &Function,
    (first, second): (&Memory, &Memory),
    dependence: Dependence,
) -> bool {
    if have_same_base(first, second) {
        return overlap(first, second, 0);
    }
    may_depend_anywhere(context, function, (first, second), dependence)
}

pub fn have_same_base(first: &Memory, second: &Memory) -> bool {
    first.base.is_some() && first.base == second.base
}

/// Whether two accesses share a byte, if the base of `second` is so many bytes above that of `first`.
pub fn overlap(first: &Memory, second: &Memory, bases_apart: i64) -> bool {
    let gap = bases_apart + i64::from(second.offset) - i64::from(first.offset);
    gap < i64::from(first.access.bytes) && -gap < i64::from(second.access.bytes)
}

/// Whether `second` may depend on an earlier `first`, if nothing is known of their addresses but their objects.
pub fn may_depend_anywhere(
    context: &Context,
    function: &Function,
    (first, second): (&Memory, &Memory),
    dependence: Dependence,
) -> bool {
    let types = |memory: &Memory| AccessTypes::of(memory.class, memory.member);
    first.access.space == second.access.space
        && !are_different_objects(context, function, first.object, second.object)
        && dependence.exists_between(types(first), types(second))
}

fn are_different_objects(context: &Context, function: &Function, first: Object, second: Object) -> bool {
    let is_private = |object: Object| match object {
        Object::Slot(slot) => function.slots[slot].role == SlotRole::Spill,
        other => other == Object::ReadOnly,
    };
    let is_final =
        |symbol| context.module.is_emitted(symbol) && context.module.symbols[symbol].linkage != Linkage::Weak;
    match (first, second) {
        _ if first == second => false,
        // A symbol that is defined elsewhere may be another name for any other.
        (Object::Symbol(left), Object::Symbol(right)) => is_final(left) && is_final(right),
        (Object::Parameter, Object::Restricted(_)) | (Object::Restricted(_), Object::Parameter) => true,
        (Object::Unknown | Object::Parameter, other) | (other, Object::Unknown | Object::Parameter) => {
            is_private(other)
        }
        _ => true,
    }
}
