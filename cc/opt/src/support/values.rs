//! Small questions about values, and tables of them.

use cranelift_entity::SecondaryMap;
use zsim_ir::{Block, DataModel, Function, Kind, Leaf, Op, Value};
use zsim_isa::signed;

/// The block that each instruction is in.
pub type Places = SecondaryMap<Value, Option<Block>>;

pub fn places(function: &Function) -> Places {
    let mut places = Places::with_capacity(function.values.len());
    places.resize(function.values.len());
    for (block, data) in &function.blocks {
        for &value in &data.body {
            places[value] = Some(block);
        }
    }
    places
}

pub type UseCounts = SecondaryMap<Value, u32>;

pub fn use_counts(function: &Function) -> UseCounts {
    let mut counts = UseCounts::new();
    counts.resize(function.values.len());
    function.for_each_use(|operand| counts[operand] += 1);
    counts
}

/// Every instruction that is in a block.
pub fn instructions(function: &Function) -> impl Iterator<Item = Value> {
    function.blocks.values().flat_map(|data| data.body.iter().copied())
}

pub fn is_undefined(function: &Function, value: Value) -> bool {
    function.as_leaf(value) == Some(Leaf::Undefined)
}

/// A scalar integer constant, read as a signed number.
pub fn signed_constant(function: &Function, value: Value) -> Option<i128> {
    let ty = function.ty(value);
    function.as_constant(value).filter(|_| ty.is_int()).map(|bits| signed(bits, ty.lane_bits()))
}

/// What a phi takes from one predecessor.
pub fn incoming(function: &Function, phi: Value, from: Block) -> Option<Value> {
    let Kind::Phi(entries) = function.kind(phi) else { return None };
    entries.iter().find(|entry| entry.0 == from).map(|entry| entry.1)
}

/// A pointer as another one plus a constant. A symbol's own offset is taken off too.
pub fn split_offset(function: &Function, model: DataModel, mut pointer: Value) -> (Base, i64) {
    const MOST_STEPS: usize = 8;
    let mut total = 0;
    for _ in 0..MOST_STEPS {
        let Kind::PtrAdd(inner, offset) = *function.kind(pointer) else { break };
        let Some(offset) = signed_constant(function, offset) else { break };
        (pointer, total) = (inner, total + offset);
    }
    let (base, total) = match function.as_leaf(pointer) {
        Some(Leaf::Symbol(symbol, offset)) => (Base::Symbol(symbol), total + i128::from(offset)),
        _ => (Base::Value(pointer), total),
    };
    (base, signed(total as u128, model.pointer_bits) as i64)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Base {
    Symbol(zsim_ir::Symbol),
    Value(Value),
}

/// Whether an instruction can run where it would not have, because it has no effect and cannot fault.
pub fn is_harmless(function: &Function, value: Value) -> bool {
    match *function.kind(value) {
        Kind::Op(op, [_, divisor, _], _) if op.divides() => function.as_constant(divisor).is_some_and(|bits| bits != 0),
        Kind::Op(..) | Kind::PtrAdd(..) | Kind::Freeze(_) => true,
        _ => false,
    }
}

/// A comparison of two scalar integers or pointers.
pub fn as_comparison(function: &Function, value: Value) -> Option<(Op, Value, Value)> {
    match *function.kind(value) {
        Kind::Op(op, [left, right, _], _)
            if op.shape() == zsim_isa::Shape::IntCompare && function.ty(left).lanes == 1 =>
        {
            Some((op, left, right))
        }
        _ => None,
    }
}

/// Changes every use and `Bind` at once. Unlike `Replacements`, it follows no chains and removes nothing.
pub fn map_mentions(function: &mut Function, map: impl Fn(Value) -> Value) {
    for data in function.blocks.values_mut() {
        for &value in &data.body {
            function.values[value].kind.for_each_mention_mut(|mention| *mention = map(*mention));
        }
        data.terminator.for_each_operand_mut(|operand| *operand = map(*operand));
    }
}
