//! Evaluates a meaning on symbols for single bits, which shows exactly which bits a form moves, and where to.

use zsim_isa::{Meaning, Op, Place, Term, Type, eval};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bit {
    Zero,
    One,
    /// This bit of the value that is being moved.
    Of(u8),
    Unknown,
}

/// An integer, from its lowest bit up.
pub type Bits = Vec<Bit>;

pub fn constant(value: u128, width: u32) -> Bits {
    (0..width).map(|index| if value >> index & 1 == 0 { Bit::Zero } else { Bit::One }).collect()
}

fn as_constant(bits: &[Bit]) -> Option<u128> {
    let mut value = 0;
    for (index, bit) in bits.iter().enumerate() {
        match bit {
            Bit::Zero => {}
            Bit::One => value |= 1 << index,
            Bit::Of(_) | Bit::Unknown => return None,
        }
    }
    Some(value)
}

/// Whether a meaning has only the operations that [`evaluate`] can follow.
pub fn only_moves_bits(meaning: &Meaning) -> bool {
    use Op::*;
    meaning.nodes.iter().all(|node| {
        node.ty.is_int()
            && match node.term {
                Term::Read(place) => matches!(place, Place::Operand(_)),
                Term::Apply(op, _) => {
                    matches!(op, Trunc | ZExt | SExt | Shl | LShr | AShr | And | Or | Xor | Add | Mul)
                }
                _ => matches!(node.term, Term::Constant(_)),
            }
    })
}

/// The bits of each node. `operand` gives those of the operand at a position, of a width.
pub fn evaluate(meaning: &Meaning, operand: impl Fn(usize, u32) -> Bits) -> Vec<Bits> {
    let mut values: Vec<Bits> = Vec::with_capacity(meaning.nodes.len());
    for node in &meaning.nodes {
        let width = node.ty.lane_bits();
        values.push(match node.term {
            Term::Read(Place::Operand(position)) => operand(position.into(), width),
            Term::Constant(value) => constant(value, width),
            Term::Apply(op, ids) => apply(op, width, &values[ids[0].index()], &values[ids[op.arity() - 1].index()]),
            _ => vec![Bit::Unknown; width as usize],
        });
    }
    values
}

fn apply(op: Op, width: u32, left: &[Bit], right: &[Bit]) -> Bits {
    if let (Some(first), Some(second)) = (as_constant(left), as_constant(right))
        && let Some(value) = eval::apply(op, Type::int(width), Type::int(left.len() as u32), [first, second, 0])
    {
        return constant(value, width);
    }
    let sign = left[left.len() - 1];
    let count = as_constant(right).filter(|&count| count < width.into()).map(|count| count as usize);
    let never_carries = || left.iter().zip(right).all(|(&left, &right)| left == Bit::Zero || right == Bit::Zero);
    let op = if op == Op::Add && never_carries() { Op::Or } else { op };
    let bit = |index: usize| match (op, count) {
        (Op::Trunc | Op::ZExt, _) => left.get(index).copied().unwrap_or(Bit::Zero),
        (Op::SExt, _) => left.get(index).copied().unwrap_or(sign),
        (Op::Shl, Some(count)) => index.checked_sub(count).map_or(Bit::Zero, |source| left[source]),
        (Op::LShr, Some(count)) => left.get(index + count).copied().unwrap_or(Bit::Zero),
        (Op::AShr, Some(count)) => left.get(index + count).copied().unwrap_or(sign),
        (Op::And | Op::Or | Op::Xor, _) => match (op, left[index], right[index]) {
            (Op::And, Bit::Zero, _) | (Op::And, _, Bit::Zero) => Bit::Zero,
            (Op::And, Bit::One, other) | (Op::And, other, Bit::One) => other,
            (_, Bit::Zero, other) | (_, other, Bit::Zero) => other,
            _ => Bit::Unknown,
        },
        _ => Bit::Unknown,
    };
    (0..width as usize).map(bit).collect()
}
