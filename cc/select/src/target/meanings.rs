//! Writes meanings as IR, in the spelling that the optimiser leaves, so that one matcher compares like with like.
//!
//! An operand becomes the `Leaf::Param` of its position.

use smallvec::SmallVec;
use zsim_ir::debug::Loc;
use zsim_ir::{Function, Kind, Leaf, Op, Type, Value};
use zsim_isa::{Meaning, Place, Term, eval, mask};

/// The parameter that stands for the carry.
pub const CARRY: u32 = u32::MAX;

/// Adds a meaning to `graph`, and gives the value of each of its results.
pub fn translate(graph: &mut Function, meaning: &Meaning) -> SmallVec<[(Place, Value); 2]> {
    let mut values = SmallVec::<[Value; 8]>::new();
    for node in &meaning.nodes {
        let value = match node.term {
            Term::Read(Place::Operand(position)) => graph.leaf(Leaf::Param(position.into()), node.ty),
            Term::Read(Place::CARRY) => graph.leaf(Leaf::Param(CARRY), node.ty),
            Term::Read(_) | Term::HostCall { .. } => unreachable!("a computation reads only operands and the carry"),
            Term::Constant(bits) => constant(graph, node.ty, bits),
            Term::Apply(op, ids) => {
                let args: SmallVec<[Value; 3]> = ids[..op.arity()].iter().map(|id| values[usize::from(id.0)]).collect();
                respell(graph, op, node.ty, &args).unwrap_or_else(|| add(graph, op, node.ty, &args))
            }
        };
        values.push(value);
    }
    // A register has no type, so a last change of type is no part of what must match.
    let untyped = |value: Value| operands(graph, value, Op::Bitcast).map_or(value, |[source, ..]| source);
    meaning.results.iter().map(|&(place, node)| (place, untyped(values[usize::from(node.0)]))).collect()
}

/// The operands of `value`, if it applies `op`.
pub fn operands(function: &Function, value: Value, op: Op) -> Option<[Value; 3]> {
    match *function.kind(value) {
        Kind::Op(found, args, _) if found == op => Some(args),
        _ => None,
    }
}

/// The position of the operand that `value` reads.
pub fn position(graph: &Function, value: Value) -> Option<usize> {
    match graph.as_leaf(value)? {
        Leaf::Param(position) if position != CARRY => Some(position as usize),
        _ => None,
    }
}

fn add(graph: &mut Function, op: Op, ty: Type, args: &[Value]) -> Value {
    graph.add_inst(Kind::op(op, args), ty, Loc::UNKNOWN)
}

/// An IR constant has the same bits in every lane, so others are built by insertion.
fn constant(graph: &mut Function, ty: Type, packed: u128) -> Value {
    let first = eval::lane(packed, ty, 0);
    let mut vector = graph.constant(ty, first);
    for index in (1..u32::from(ty.lanes)).filter(|&index| eval::lane(packed, ty, index) != first) {
        let lane = graph.constant(ty.lane_type(), eval::lane(packed, ty, index));
        let number = graph.constant(Type::I32, index.into());
        vector = add(graph, Op::Insert, ty, &[vector, lane, number]);
    }
    vector
}

fn respell(graph: &mut Function, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
    let first = args[0];
    let from = graph.ty(first);
    let left = graph.as_constant(first);
    let right = args.get(1).and_then(|&second| graph.as_constant(second));
    if left.is_some() && right.is_none() && op.arity() == 2 {
        return match op.swapped() {
            Some(op) => {
                respell(graph, op, ty, &[args[1], first]).or_else(|| Some(add(graph, op, ty, &[args[1], first])))
            }
            None => (op == Op::Sub && left == Some(0)).then(|| add(graph, Op::Neg, ty, &args[1..])),
        };
    }
    let mut with_constant = |op: Op, bits: u128| {
        let second = graph.constant(ty, bits);
        Some(add(graph, op, ty, &[first, second]))
    };
    match (op, right) {
        (Op::Sub, Some(bits)) => with_constant(Op::Add, bits.wrapping_neg()),
        (Op::Mul, Some(bits)) if bits.is_power_of_two() => with_constant(Op::Shl, bits.ilog2().into()),
        (Op::UDiv, Some(bits)) if bits.is_power_of_two() => with_constant(Op::LShr, bits.ilog2().into()),
        (Op::FDiv, Some(bits)) => with_constant(Op::FMul, zsim_isa::exact_reciprocal(ty, bits)?),
        (Op::Xor, Some(bits)) if bits == mask(ty.lane_bits()) => Some(add(graph, Op::Not, ty, &[first])),
        (Op::Splat, _) => Some(graph.constant(ty, left?)),
        (Op::Bitcast, _) => Some(graph.leaf(Leaf::Param(position(graph, first)? as u32), ty)),
        (Op::Trunc | Op::ZExt | Op::SExt, _) if from == ty => Some(first),
        (Op::ZExt, _) => {
            let [source, ..] = operands(graph, first, Op::Trunc).filter(|args| graph.ty(args[0]) == ty)?;
            let kept = graph.constant(ty, mask(from.lane_bits()));
            Some(add(graph, Op::And, ty, &[source, kept]))
        }
        (Op::Trunc, _) => high_product(graph, ty, first),
        _ => None,
    }
}

/// `trunc(shr(mul(ext(a), ext(b)), width))` as one operation.
fn high_product(graph: &mut Function, ty: Type, shifted: Value) -> Option<Value> {
    let [product, count, _] = operands(graph, shifted, Op::LShr).or(operands(graph, shifted, Op::AShr))?;
    let [left, right, _] = operands(graph, product, Op::Mul)?;
    if graph.as_constant(count)? != ty.lane_bits().into() || graph.ty(product).lane_bits() < 2 * ty.lane_bits() {
        return None;
    }
    [(Op::SExt, Op::SMulHigh), (Op::ZExt, Op::UMulHigh)].into_iter().find_map(|(extension, op)| {
        let factors = [operands(graph, left, extension)?[0], operands(graph, right, extension)?[0]];
        factors.iter().all(|&factor| graph.ty(factor) == ty).then(|| add(graph, op, ty, &factors))
    })
}
