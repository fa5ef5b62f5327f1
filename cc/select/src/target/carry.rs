//! Recognises the instructions that add or subtract one word of a longer number.

use smallvec::SmallVec;
use zsim_ir::{Function, Kind, Leaf, Op, Value};
use zsim_isa::Place;

use super::meanings::{CARRY, position};

/// One step of a carry chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Link {
    pub subtracts: bool,
    /// False for the lowest word.
    pub reads_carry: bool,
}

/// The step that these results make, if they are a sum or difference of two operands, in order, and its carry.
pub fn link(graph: &Function, results: &[(Place, Value)]) -> Option<Link> {
    let (&[(Place::Operand(_), total), (Place::CARRY, carry)] | &[(Place::CARRY, carry), (Place::Operand(_), total)]) =
        results
    else {
        return None;
    };
    let Kind::Op(op @ (Op::AddCarry | Op::SubBorrow), [left, right, carry_in], _) = *graph.kind(carry) else {
        return None;
    };
    let subtracts = op == Op::SubBorrow;
    let reads_carry = graph.as_leaf(carry_in) == Some(Leaf::Param(CARRY));
    if position(graph, left)? >= position(graph, right)? || !(reads_carry || graph.as_constant(carry_in) == Some(0)) {
        return None;
    }
    let mut expected = Terms::from_slice(&[(left, false), (right, subtracts)]);
    expected.extend(reads_carry.then_some((carry_in, subtracts)));
    let mut found = Terms::new();
    collect_terms(graph, total, false, &mut found)?;
    expected.sort_unstable();
    found.sort_unstable();
    (found == expected).then_some(Link { subtracts, reads_carry })
}

/// Values, each with whether it is subtracted.
type Terms = SmallVec<[(Value, bool); 4]>;

fn collect_terms(graph: &Function, value: Value, negated: bool, terms: &mut Terms) -> Option<()> {
    match *graph.kind(value) {
        Kind::Op(op @ (Op::Add | Op::Sub), [left, right, _], _) => {
            collect_terms(graph, left, negated, terms)?;
            collect_terms(graph, right, negated ^ (op == Op::Sub), terms)
        }
        Kind::Op(Op::ZExt, [source, ..], _) if graph.as_leaf(source) == Some(Leaf::Param(CARRY)) => {
            collect_terms(graph, source, negated, terms)
        }
        _ => {
            terms.push((value, negated));
            (terms.len() <= 3).then_some(())
        }
    }
}
