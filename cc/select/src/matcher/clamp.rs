//! Recognises saturation, however it is spelled.
//!
//! A tree of selects that compare one value with constants, and choose between it and constants, is constant
//! or the identity between neighbouring constants. Evaluating it around each of them therefore decides whether
//! it is a clamp.

use smallvec::SmallVec;
use zsim_ir::{Function, Kind, Op, Value};
use zsim_isa::{eval, mask, signed};

use super::View;

/// The most levels of operations that a clamp is spelled with.
const DEPTH: u32 = 6;

/// `min(max(value, low), high)` on signed numbers, cut to the width of the expression.
#[derive(Clone, Copy, Debug)]
pub struct Clamp {
    pub value: Value,
    pub low: i128,
    pub high: i128,
}

impl Clamp {
    /// Whether cutting the result to `bits` loses nothing that the view sees.
    pub fn is_exact_in(self, view: View, bits: u32) -> bool {
        [self.low, self.high].into_iter().all(|bound| match view {
            View::Low(_) => true,
            View::Signed => signed(bound as u128, bits) == bound,
            View::Unsigned => bound >= 0 && bound as u128 <= mask(bits),
        })
    }
}

pub fn recognise(function: &Function, root: Value) -> Option<Clamp> {
    let Kind::Op(Op::Select, [condition, ..], _) = *function.kind(root) else { return None };
    let Kind::Op(op, [compared, ..], _) = *function.kind(condition) else { return None };
    if !op.is_compare() || !function.ty(compared).is_int() || !function.ty(root).is_int() {
        return None;
    }
    // The outer comparison may test the result of an inner select, which gives the wider clamp.
    let inner = match *function.kind(compared) {
        Kind::Op(Op::Select, ..) => first_compared(function, compared),
        _ => None,
    };
    inner.into_iter().chain([compared]).find_map(|value| as_clamp_of(function, root, value))
}

fn first_compared(function: &Function, select: Value) -> Option<Value> {
    let Kind::Op(_, [condition, ..], _) = *function.kind(select) else { return None };
    match *function.kind(condition) {
        Kind::Op(op, [compared, ..], _) if op.is_compare() && function.ty(compared).is_int() => Some(compared),
        _ => None,
    }
}

fn as_clamp_of(function: &Function, root: Value, value: Value) -> Option<Clamp> {
    let bits = function.ty(value).lane_bits();
    let (least, most) = (signed(1 << (bits - 1), bits), mask(bits - 1) as i128);
    let mut points = SmallVec::<[i128; 16]>::from_slice(&[least, most]);
    collect(function, root, value, false, DEPTH, &mut points)?;
    let near = |point: i128| (-2..=2).map(move |step| point.saturating_add(step).clamp(least, most));
    let root_bits = function.ty(root).lane_bits();
    let at = |input: i128| evaluate(function, root, value, input as u128 & mask(bits));
    let bound = |extreme: i128| -> Option<SmallVec<[i128; 2]>> {
        let result = at(extreme)?;
        Some(
            points
                .iter()
                .flat_map(|&point| near(point))
                .filter(|&point| point as u128 & mask(root_bits) == result)
                .collect(),
        )
    };
    let (lows, highs) = (bound(least)?, bound(most)?);
    let holds = |&(low, high): &(i128, i128)| {
        let mut inputs = points.iter().chain([&low, &high]).flat_map(|&point| near(point));
        low < high && inputs.all(|input| at(input) == Some(input.clamp(low, high) as u128 & mask(root_bits)))
    };
    let (low, high) = lows.iter().flat_map(|&low| highs.iter().map(move |&high| (low, high))).find(holds)?;
    Some(Clamp { value, low, high })
}

/// Checks the shape, and gathers the constants. What is `compared` must not have been cut short.
fn collect(
    function: &Function,
    node: Value,
    value: Value,
    compared: bool,
    depth: u32,
    points: &mut SmallVec<[i128; 16]>,
) -> Option<()> {
    if let Some(bits) = function.as_constant(node) {
        let point = signed(bits, function.ty(node).lane_bits());
        points.extend((!points.contains(&point)).then_some(point));
        return Some(());
    }
    if node == value {
        return Some(());
    }
    let Kind::Op(op, args, _) = *function.kind(node) else { return None };
    let depth = depth.checked_sub(1)?;
    let compared = match op {
        Op::SLt | Op::SLe | Op::SGt | Op::SGe => function.as_constant(args[1]).map(|_| true)?,
        Op::Select => compared,
        Op::Trunc if !compared => compared,
        _ => return None,
    };
    args[..op.arity()].iter().try_for_each(|&arg| collect(function, arg, value, compared, depth, points))
}

fn evaluate(function: &Function, node: Value, value: Value, input: u128) -> Option<u128> {
    match *function.kind(node) {
        _ if node == value => Some(input),
        Kind::Op(op, args, _) => {
            let mut inputs = [0; 3];
            for (slot, &arg) in inputs.iter_mut().zip(&args[..op.arity()]) {
                *slot = evaluate(function, arg, value, input)?;
            }
            eval::apply(op, function.ty(node), function.ty(args[0]), inputs)
        }
        _ => function.as_constant(node),
    }
}
