//! The bits of each integer that something reads, found backwards from the effects.

use cranelift_entity::SecondaryMap;
use zsim_isa::mask;

use crate::{Function, Kind, Op, Value};

/// After growing this often, a value's demand becomes all of its bits.
const MOST_GROWTH: u8 = 6;

/// For each integer, the bits that can make a difference.
pub fn demanded_bits(function: &Function) -> SecondaryMap<Value, u128> {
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
