//! Checks that a stretch of code has the effects that it had, and that those which depend on each other are in order.
//!
//! An *effect* is what an instruction does besides writing registers: an access, a call, a division that may fault, or
//! a move of `sp`. What the registers carry from one to the next is checked elsewhere.

use rustc_hash::FxHashMap;
use zsim_ir::{AccessTypes, Dependence, Linkage};
use zsim_mir::{Function, Inst, Memory, Object, Opcode, SlotRole};

use super::Verdict;
use crate::context::Context;

#[derive(Clone, Copy)]
pub struct Effect<'a> {
    /// The same for an effect before and after a pass, and for no two effects of one stretch.
    pub identity: u64,
    pub inst: &'a Inst,
}

#[derive(Clone, Copy)]
enum EffectKind<'a> {
    Load(&'a Memory),
    Store(&'a Memory),
    Division,
    /// Only the stack above `sp` is safe from an interrupt or a callee.
    MovesStack,
    /// It may do anything.
    Opaque,
}

fn kind_of<'a>(context: &Context, inst: &'a Inst) -> Option<EffectKind<'a>> {
    if inst.writes().any(|reg| reg == context.convention.stack_pointer.into()) {
        return Some(EffectKind::MovesStack);
    }
    match &inst.opcode {
        Opcode::Load(memory) => Some(EffectKind::Load(memory)),
        Opcode::Store(memory) => Some(EffectKind::Store(memory)),
        Opcode::Form(form) if context.forms.facts(*form).may_fault => Some(EffectKind::Division),
        Opcode::StackRestore => Some(EffectKind::MovesStack),
        Opcode::Jump | Opcode::Branch(_) | Opcode::Bank(_) | Opcode::StackSave => None,
        other if other.is_ordinary() || *other == Opcode::Undefined => None,
        _ => Some(EffectKind::Opaque),
    }
}

pub fn has_effect(context: &Context, inst: &Inst) -> bool {
    kind_of(context, inst).is_some()
}

fn describe(context: &Context, inst: &Inst) -> &'static str {
    match kind_of(context, inst) {
        Some(EffectKind::Load(_)) => "a load",
        Some(EffectKind::Store(_)) => "a store",
        Some(EffectKind::Division) => "a division",
        Some(EffectKind::MovesStack) => "a move of sp",
        _ if inst.opcode == Opcode::Return => "a return",
        _ if inst.opcode == Opcode::BeginLoop => "the start of a hardware loop",
        _ if inst.opcode.tests_loop_count() => "the end of a hardware loop",
        _ if matches!(inst.opcode, Opcode::Assembly(_)) => "inline assembly",
        _ => "a call or jump",
    }
}

/// Where each of the effects `after` a pass stood before it. Any of those that `may_vanish` can be missing.
pub fn match_up(
    context: &Context,
    before: &[Effect],
    after: &[Effect],
    may_vanish: impl Fn(&Inst) -> bool,
) -> Result<Vec<usize>, String> {
    if before.iter().map(|effect| effect.identity).eq(after.iter().map(|effect| effect.identity)) {
        return Ok((0..before.len()).collect());
    }
    let mut unmatched: FxHashMap<u64, usize> = before.iter().zip(0..).map(|(it, index)| (it.identity, index)).collect();
    let mut old_indices = Vec::with_capacity(after.len());
    for effect in after {
        match unmatched.remove(&effect.identity) {
            Some(index) => old_indices.push(index),
            None => return Err(format!("{} is new, or has other operands", describe(context, effect.inst))),
        }
    }
    match unmatched.into_values().filter(|&index| !may_vanish(before[index].inst)).min() {
        Some(index) => Err(format!("{} is lost", describe(context, before[index].inst))),
        None => Ok(old_indices),
    }
}

/// Checks each pair of effects that has changed sides.
pub fn check_order(context: &Context, function: &Function, before: &[Effect], old_indices: Vec<usize>) -> Verdict {
    check_order_unless(context, function, before, old_indices, |_, _| false)
}

/// The same, but for the pairs that are known to be apart in some other way. An insertion sort meets exactly those that
/// have changed sides.
pub fn check_order_unless(
    context: &Context,
    function: &Function,
    before: &[Effect],
    mut old_indices: Vec<usize>,
    mut are_known_apart: impl FnMut(&Inst, &Inst) -> bool,
) -> Verdict {
    for end in 1..old_indices.len() {
        let mut at = end;
        while at > 0 && old_indices[at - 1] > old_indices[at] {
            let (earlier, later) = (before[old_indices[at]].inst, before[old_indices[at - 1]].inst);
            if must_keep_order(context, function, earlier, later) && !are_known_apart(earlier, later) {
                let (earlier, later) = (describe(context, earlier), describe(context, later));
                return Err(format!("{later} has moved ahead of {earlier} that it depends on"));
            }
            old_indices.swap(at - 1, at);
            at -= 1;
        }
    }
    Ok(())
}

pub fn must_keep_order(context: &Context, function: &Function, earlier: &Inst, later: &Inst) -> bool {
    let (Some(first), Some(second)) = (kind_of(context, earlier), kind_of(context, later)) else { return false };
    match (first, second) {
        (EffectKind::Opaque, _) | (_, EffectKind::Opaque) => true,
        (EffectKind::Division, other) | (other, EffectKind::Division) => {
            matches!(other, EffectKind::Load(memory) | EffectKind::Store(memory) if memory.volatile)
        }
        (EffectKind::MovesStack, _) | (_, EffectKind::MovesStack) => true,
        (EffectKind::Load(one) | EffectKind::Store(one), EffectKind::Load(other) | EffectKind::Store(other)) => {
            if one.volatile && other.volatile {
                return true;
            }
            let types = |memory: &Memory| AccessTypes::of(memory.class, memory.member);
            let dependence =
                Dependence::of(matches!(first, EffectKind::Store(_)), matches!(second, EffectKind::Store(_)));
            dependence.is_some_and(|dependence| dependence.exists_between(types(one), types(other)))
                && !are_apart(context, function, one, other)
        }
    }
}

/// Whether two accesses cannot touch the same byte.
fn are_apart(context: &Context, function: &Function, one: &Memory, other: &Memory) -> bool {
    if one.base.is_some() && one.base == other.base {
        let gap = i64::from(other.offset) - i64::from(one.offset);
        return gap >= i64::from(one.access.bytes) || -gap >= i64::from(other.access.bytes);
    }
    if one.access.space != other.access.space {
        return true;
    }
    let is_settled =
        |symbol| context.module.is_emitted(symbol) && context.module.symbols[symbol].linkage != Linkage::Weak;
    match (one.object, other.object) {
        (Object::ReadOnly, _) | (_, Object::ReadOnly) => true,
        (Object::Restricted(_), Object::Parameter) | (Object::Parameter, Object::Restricted(_)) => true,
        (Object::Unknown | Object::Parameter, known) | (known, Object::Unknown | Object::Parameter) => {
            matches!(known, Object::Slot(slot) if function.slots[slot].role == SlotRole::Spill)
        }
        // The linker may make one place of two names, unless both are defined here for good.
        (Object::Symbol(left), Object::Symbol(right)) => left != right && is_settled(left) && is_settled(right),
        (left, right) => left != right,
    }
}
