//! Removes the masks and extensions that only change bits which nothing reads.

use cranelift_entity::SecondaryMap;
use zsim_ir::analysis::demanded_bits;
use zsim_ir::{Function, Kind, Op, Replacements, Value, Wrap};
use zsim_isa::mask;

use crate::context::Context;
use crate::support::binds;
use crate::support::values::instructions;

/// After so many sweeps, every value of which only some bits are read counts as altered.
const MOST_SWEEPS: u8 = 6;

pub fn run(function: &mut Function, _: &Context) -> bool {
    let demands = demanded_bits(function);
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
    for sweep in 0..=MOST_SWEEPS {
        let before = pending.len();
        pending.retain(|&value| {
            let mut is_altered = sweep == MOST_SWEEPS;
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
