//! What an instruction computes, as typed expressions over its operands.

use crate::{Op, Type};

/// An index into `Meaning::nodes`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(pub u16);

/// Something that a meaning reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// The operand at this position.
    Operand(u8),
    Carry,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    /// The value before the instruction, after any sign modifiers. A vector register gives its low bits,
    /// as the node's type. Any other operand is an integer of its own width, doubled for a pair.
    Read(Place),
    Constant(u128),
    /// Only the first `Op::arity` arguments count.
    Apply(Op, [NodeId; 3]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub term: Term,
    pub ty: Type,
}

/// Assignments that happen at once: every read sees the old values.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Meaning {
    /// Arguments come before their users, and no two nodes are equal.
    pub nodes: Vec<Node>,
    /// Each value is as wide as its place, except that a vector register's other bits become zero.
    pub results: Vec<(Place, NodeId)>,
}

impl Meaning {
    pub fn node(&self, id: NodeId) -> Node {
        self.nodes[usize::from(id.0)]
    }

    pub fn reads(&self, place: Place) -> bool {
        self.nodes.iter().any(|node| node.term == Term::Read(place))
    }

    pub fn writes(&self, place: Place) -> bool {
        self.results.iter().any(|&(written, _)| written == place)
    }
}
