//! Removes the masks and extensions that only change bits which nothing reads.

use cranelift_entity::SecondaryMap;
use zsim_ir::{Function, Kind, Op, Replacements, Value, Wrap};
use zsim_isa::mask;

use crate::context::Context;
use crate::support::binds;
use crate::support::values::instructions;

/// After growing this often, a value's demand becomes all of its bits.
const MOST_GROWTH: u8 = 6;

pub fn run(function: &mut Function, _: &Context) -> bool {
    let demands = demands(function);
    let mut replacements = Replacements::default();
    let mut altered: SecondaryMap<Value, bool> = SecondaryMap::new();
    for value in instructions(function) {
        if let Some(source) = bypass(function, value, demands[value]) {
            replacements.insert(value, source);
            altered[value] = true;
        }
    }
    if replacements.is_empty() {
        return false;
    }
    // Other bits of what follows may now differ, so it may overflow, and it is no longer its variable's value.
    let is_partial = |function: &Function, value: Value| {
        function.ty(value).is_int() && !demands[value] & mask(function.ty(value).lane_bits()) != 0
    };
    let mut pending: Vec<Value> = instructions(function).filter(|&value| is_partial(function, value)).collect();
    for sweep in 0..=MOST_GROWTH {
        let before = pending.len();
        pending.retain(|&value| {
            let mut is_altered = sweep == MOST_GROWTH;
            function.kind(value).for_each_operand(|&operand| is_altered |= altered[operand]);
            altered[value] |= is_altered;
            !is_altered
        });
        if pending.len() == before {
            break;
        }
    }
    for (value, _) in altered.iter().filter(|entry| *entry.1) {
        if let Kind::Op(_, _, wrap) = &mut function.values[value].kind {
            *wrap = Wrap::Wraps;
        }
    }
    binds::forget_where(function, |_, value| altered[value]);
    replacements.apply(function);
    true
}

/// The operand that has the same demanded bits as the result.
fn bypass(function: &Function, value: Value, demand: u128) -> Option<Value> {
    let Kind::Op(op, [left, right, _], _) = *function.kind(value) else { return None };
    match (op, function.kind(left)) {
        _ if !function.ty(value).is_int() || demand == 0 => None,
        (Op::And, _) => (demand & !function.as_constant(right)? == 0).then_some(left),
        (Op::Or | Op::Xor, _) => (demand & function.as_constant(right)? == 0).then_some(left),
        (Op::SExt | Op::ZExt, &Kind::Op(Op::Trunc, [source, ..], _)) => (function.ty(source) == function.ty(value)
            && demand & !mask(function.ty(left).lane_bits()) == 0)
            .then_some(source),
        _ => None,
    }
}

/// For each integer, the bits that can make a difference.
fn demands(function: &Function) -> SecondaryMap<Value, u128> {
    let mut demands: SecondaryMap<Value, u128> = SecondaryMap::new();
    let mut growth: SecondaryMap<Value, u8> = SecondaryMap::new();
    let is_traced = |value| match function.kind(value) {
        Kind::Op(op, ..) => function.ty(value).is_int() && !op.divides(),
        kind => function.ty(value).is_int() && matches!(kind, Kind::Phi(_)),
    };
    let mut pending: Vec<(Value, u128)> = Vec::new();
    for data in function.blocks.values() {
        for &value in data.body.iter().filter(|&&value| !is_traced(value)) {
            function.kind(value).for_each_operand(|&operand| pending.push((operand, u128::MAX)));
        }
        data.terminator.for_each_operand(|&operand| pending.push((operand, u128::MAX)));
    }
    while let Some((value, more)) = pending.pop() {
        if !function.ty(value).is_int() {
            continue;
        }
        let all = mask(function.ty(value).lane_bits());
        if more & all & !demands[value] == 0 {
            continue;
        }
        growth[value] += 1;
        let demand = if growth[value] > MOST_GROWTH { all } else { demands[value] | (more & all) };
        demands[value] = demand;
        match *function.kind(value) {
            Kind::Phi(ref entries) => pending.extend(entries.iter().map(|entry| (entry.1, demand))),
            Kind::Op(op, args, _) => {
                pending.extend(
                    (0..op.arity())
                        .map(|position| (args[position], operand_demand(function, op, args, position, demand))),
                );
            }
            _ => {}
        }
    }
    demands
}

fn operand_demand(function: &Function, op: Op, args: [Value; 3], position: usize, demand: u128) -> u128 {
    let ty = function.ty(args[position]);
    if !ty.is_int() {
        return u128::MAX;
    }
    let sign = 1 << (ty.lane_bits() - 1);
    let constant = || function.as_constant(args[1]).filter(|_| position == 0);
    let count = || constant().filter(|&count| count < ty.lane_bits().into());
    let with_sign = |bits: u128| if bits & !(sign - 1) != 0 { bits | sign } else { bits };
    let wanted = match op {
        Op::Add | Op::Sub | Op::Mul | Op::Neg => Some(mask(128 - demand.leading_zeros())),
        Op::And => Some(demand & constant().unwrap_or(u128::MAX)),
        Op::Or | Op::Xor | Op::Not | Op::Trunc | Op::ZExt => Some(demand),
        Op::Select if position > 0 => Some(demand),
        Op::SExt => Some(with_sign(demand)),
        Op::Shl => count().map(|count| demand >> count),
        Op::LShr => count().map(|count| demand << count),
        Op::AShr if ty.lane_bits() <= 64 => count().map(|count| with_sign(demand << count)),
        _ => None,
    };
    wanted.unwrap_or(u128::MAX)
}
