//! Finds the cheapest addressing for a prologue or an epilogue.
//!
//! Those are written as pushes and pops, each of which first moves `sp` to its place. With offsets, one move of `sp`
//! can serve them all. With post-increment, each pop can make the next one's move.

use zsim_ir::Symbol;
use zsim_mir::{Addressing, Carrier, Imm, Inst, Operand, Reg};

use super::{carrier, constant_step, pins, set_addressing, set_offset};
use crate::context::{Context, StepsOnEntry};

/// The same saves or restores, in the fewest cycles.
pub fn cheapest(context: &Context, function: Symbol, walk: Vec<Inst>) -> Vec<Inst> {
    let modes = &context.skeleton.modes;
    if !modes.any_has(Addressing::Offset) && !modes.any_has(Addressing::PostIncrement) {
        return walk;
    }
    let mut best = walk;
    let others = [with_post_increments(context, &best), in_two_moves(context, &best), with_offsets(context, &best)];
    for other in others.into_iter().flatten() {
        if cost(context, function, &other) <= cost(context, function, &best) {
            best = other;
        }
    }
    best
}

fn stack_pointer(context: &Context) -> Reg {
    context.convention.stack_pointer.into()
}

fn is_on_stack(context: &Context, inst: &Inst) -> bool {
    inst.memory().is_some() && inst.operands[1].read_reg() == Some(stack_pointer(context))
}

/// How far an instruction moves `sp`.
fn movement(context: &Context, inst: &Inst) -> i32 {
    match (inst.address_step(), context.added_offset(inst)) {
        (Some(&Operand::Imm(Imm::Int(step))), _) if is_on_stack(context, inst) => step,
        (_, Some(bytes)) if inst.operands[0].reg() == Some(stack_pointer(context)) => bytes,
        _ => 0,
    }
}

/// In quarters of a cycle.
fn cost(context: &Context, function: Symbol, insts: &[Inst]) -> u32 {
    let finds_steps_set = context.entries[function] != StepsOnEntry::Open;
    let long = |value: Imm| u32::from(context.is_long(value)) * context.machine.penalty.long_immediate;
    let (mut cycles, mut set) = (0, Vec::new());
    for inst in insts {
        let constant = inst.operands.last().and_then(Operand::as_imm).map_or(0, long);
        cycles += 1 + match constant_step(context, inst) {
            None => constant,
            Some(step)
                if set.contains(&step) || finds_steps_set && pins::standing_register(context, step).is_some() =>
            {
                0
            }
            Some(step) => {
                set.push(step);
                1 + constant
            }
        };
    }
    // An access that moves `sp` cannot change places with another.
    4 * cycles + insts.iter().filter(|inst| inst.address_step().is_some()).count() as u32
}

/// `sp` goes down before the first access, or up after the last.
fn with_offsets(context: &Context, walk: &[Inst]) -> Option<Vec<Inst>> {
    let total: i32 = walk.iter().map(|inst| movement(context, inst)).sum();
    let uses_stack = |inst: &Inst| is_on_stack(context, inst) || movement(context, inst) != 0;
    let (first, last) = (walk.iter().position(uses_stack)?, walk.iter().rposition(uses_stack)?);
    if total == 0 {
        return None;
    }

    let (mut height, mut accesses) = (-total.min(0), Vec::new());
    for inst in &walk[first..=last] {
        height += movement(context, inst);
        if is_on_stack(context, inst) {
            carrier(context, inst, Addressing::Offset, height)?;
            let mut access = inst.clone();
            set_offset(context, &mut access, height);
            accesses.push(access);
        } else if movement(context, inst) == 0 {
            accesses.push(inst.clone());
        }
    }
    let pointer = stack_pointer(context);
    accesses
        .insert(if total < 0 { 0 } else { accesses.len() }, context.add_offset(pointer, pointer, total, &walk[first]));
    Some([&walk[..first], &accesses, &walk[last + 1..]].concat())
}

/// In a large frame, a move of its own passes over the slots, so that the offsets stay short.
fn in_two_moves(context: &Context, walk: &[Inst]) -> Option<Vec<Inst>> {
    let is_access = |inst: &Inst| is_on_stack(context, inst);
    if walk.iter().map(|inst| movement(context, inst)).sum::<i32>() < 0 {
        let (pushes, rest) = walk.split_at(walk.iter().rposition(is_access)? + 1);
        Some([&with_offsets(context, pushes)?, rest].concat())
    } else {
        let (rest, pops) = walk.split_at(walk.iter().position(is_access)?);
        Some([rest, &with_offsets(context, pops)?].concat())
    }
}

/// Each move of `sp` that follows an access becomes part of that.
fn with_post_increments(context: &Context, walk: &[Inst]) -> Option<Vec<Inst>> {
    let mut insts: Vec<Inst> = Vec::with_capacity(walk.len());
    let mut has_changed = false;
    for inst in walk {
        let (mut inst, step) = (inst.clone(), movement(context, inst));
        let previous = insts.iter_mut().rfind(|earlier| earlier.reads().any(|reg| reg == stack_pointer(context)));
        if let Some(access) = previous.filter(|it| step != 0 && is_on_stack(context, it) && it.address_step().is_none())
            && carrier(context, access, Addressing::PostIncrement, step).is_some_and(|it| it != Carrier::LongImmediate)
        {
            set_addressing(access, Addressing::PostIncrement, Some(Operand::int(step)));
            has_changed = true;
            if inst.memory().is_none() {
                continue;
            }
            set_addressing(&mut inst, Addressing::Base, None);
        }
        insts.push(inst);
    }
    has_changed.then_some(insts)
}
