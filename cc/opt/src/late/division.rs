//! Divides by a constant by multiplying (Granlund and Montgomery), and takes a remainder from a quotient
//! that is at hand.

use rustc_hash::{FxHashMap, FxHashSet};
use zsim_ir::analysis::Dominators;
use zsim_ir::debug::Loc;
use zsim_ir::{Block, Function, Kind, Op, Replacements, Value};
use zsim_isa::{mask, signed};

use crate::context::Context;
use crate::fold::Folder;
use crate::support::blocks::tidy_cfg;
use crate::support::values::instructions;

/// The instructions around the multiplication in a division by a constant.
const FIXING_CYCLES: u32 = 4;

type Key = (Op, Value, Value);

pub fn run(function: &mut Function, context: &Context) -> bool {
    if !instructions(function).any(|value| division(function, value).is_some()) {
        return false;
    }
    let dominators = Dominators::new(&tidy_cfg(function));
    let mut folder = Folder::new(function, context, Loc::UNKNOWN);
    let mut quotients: FxHashMap<Key, (Block, Value)> = FxHashMap::default();
    let mut replacements = Replacements::default();
    for &block in dominators.preorder() {
        let body = std::mem::take(&mut folder.function.blocks[block].body);
        let divided: FxHashSet<Key> = body.iter().filter_map(|&value| division(folder.function, value)).collect();
        folder.numbering = Default::default();
        for value in body {
            folder.loc = folder.function.values[value].loc;
            let Some((op, left, right)) = division(folder.function, value) else {
                folder.emitted.push(value);
                continue;
            };
            let key = (if matches!(op, Op::SDiv | Op::SRem) { Op::SDiv } else { Op::UDiv }, left, right);
            let can_multiply =
                context.costs.on_words(Op::Mul).is_some() || folder.constant(right).is_some_and(u128::is_power_of_two);
            let earlier = quotients.get(&key).filter(|found| dominators.dominates(found.0, block)).map(|found| found.1);
            let quotient = earlier
                .or_else(|| by_constant(&mut folder, key))
                .or_else(|| divided.contains(&key).then(|| folder.binary(key.0, left, right)));
            match quotient.filter(|_| op == key.0 || can_multiply) {
                Some(quotient) => {
                    quotients.insert(key, (block, quotient));
                    let result = if op == key.0 { quotient } else { remainder(&mut folder, left, right, quotient) };
                    replacements.insert(value, result);
                }
                None => folder.emitted.push(value),
            }
        }
        folder.append_to(block);
    }
    replacements.apply(function);
    true
}

fn division(function: &Function, value: Value) -> Option<Key> {
    match *function.kind(value) {
        Kind::Op(op, [left, right, _], _) if op.divides() && function.ty(value).is_int() => Some((op, left, right)),
        _ => None,
    }
}

fn remainder(folder: &mut Folder, dividend: Value, divisor: Value, quotient: Value) -> Value {
    let product = folder.binary(Op::Mul, quotient, divisor);
    folder.binary(Op::Sub, dividend, product)
}

fn by_constant(folder: &mut Folder, (op, dividend, divisor): Key) -> Option<Value> {
    let (width, costs) = (folder.width(dividend), folder.context.costs);
    let bits = folder.constant(divisor).filter(|&bits| bits > 1 && (2..=64).contains(&width))?;
    let native = costs.on_words(op).map(|divide| divide.latency).filter(|_| width <= folder.context.model.word_bits);
    let is_small = folder.context.wants_small_code();
    let high_product = if op == Op::SDiv { Op::SMulHigh } else { Op::UMulHigh };
    let multiplying_pays =
        || Some(costs.on_words(high_product)?.latency + FIXING_CYCLES < native.unwrap_or(u32::MAX) && !is_small);
    if op == Op::UDiv {
        return multiplying_pays()?.then(|| unsigned_quotient(folder, dividend, bits));
    }
    let magnitude = signed(bits, width).unsigned_abs();
    let quotient = if magnitude.is_power_of_two() {
        (magnitude > 1 && (!is_small || native.is_none())).then(|| signed_shift(folder, dividend, magnitude.ilog2()))?
    } else {
        multiplying_pays()?.then(|| signed_quotient(folder, dividend, magnitude))?
    };
    Some(if signed(bits, width) > 0 { quotient } else { folder.unary(Op::Neg, quotient) })
}

/// A shift rounds down, so a negative dividend is first raised by one less than the divisor.
fn signed_shift(folder: &mut Folder, dividend: Value, count: u32) -> Value {
    let width = folder.width(dividend);
    let raised = if count > 1 && folder.context.machine.predication && width <= folder.context.model.word_bits {
        let (is_negative, raised) =
            (folder.immediate(Op::SLt, dividend, 0), folder.immediate(Op::Add, dividend, mask(count)));
        folder.select(is_negative, raised, dividend)
    } else {
        let signs = folder.immediate(Op::AShr, dividend, (width - 1).into());
        let bias = folder.immediate(Op::LShr, signs, (width - count).into());
        folder.binary(Op::Add, dividend, bias)
    };
    folder.immediate(Op::AShr, raised, count.into())
}

/// The least shift, with its multiplier, for which `n * multiplier >> (width + shift)` is `n / divisor`
/// whenever `n` is at most `greatest`.
fn reciprocal(divisor: u128, width: u32, greatest: u128) -> (u128, u32) {
    let mut shift = 0;
    loop {
        // The power of two may be 2^128, so one less is divided.
        let below_power = mask(width + shift);
        let (multiplier, error) = (below_power / divisor + 1, divisor - 1 - below_power % divisor);
        if error * greatest <= below_power {
            return (multiplier, shift);
        }
        shift += 1;
    }
}

fn unsigned_quotient(folder: &mut Folder, dividend: Value, divisor: u128) -> Value {
    if divisor.is_power_of_two() {
        return folder.immediate(Op::LShr, dividend, divisor.ilog2().into());
    }
    let (width, greatest) = (folder.width(dividend), folder.known(dividend).possible());
    let (multiplier, shift) = reciprocal(divisor, width, greatest);
    if multiplier <= mask(width) {
        let high = folder.immediate(Op::UMulHigh, dividend, multiplier);
        return folder.immediate(Op::LShr, high, shift.into());
    }
    if divisor.is_multiple_of(2) {
        let halved = folder.immediate(Op::LShr, dividend, divisor.trailing_zeros().into());
        return unsigned_quotient(folder, halved, divisor >> divisor.trailing_zeros());
    }
    // The multiplier has one bit too many. That bit adds the dividend, in halves so that nothing overflows.
    let high = folder.immediate(Op::UMulHigh, dividend, multiplier);
    let difference = folder.binary(Op::Sub, dividend, high);
    let half = folder.immediate(Op::LShr, difference, 1);
    let mean = folder.binary(Op::Add, half, high);
    folder.immediate(Op::LShr, mean, (shift - 1).into())
}

fn signed_quotient(folder: &mut Folder, dividend: Value, divisor: u128) -> Value {
    let width = folder.width(dividend);
    let (multiplier, shift) = reciprocal(divisor, width, 1 << (width - 1));
    let mut high = folder.immediate(Op::SMulHigh, dividend, multiplier);
    if multiplier > mask(width - 1) {
        high = folder.binary(Op::Add, high, dividend);
    }
    let floor = folder.immediate(Op::AShr, high, shift.into());
    let signs = folder.immediate(Op::AShr, dividend, (width - 1).into());
    folder.binary(Op::Sub, floor, signs)
}
