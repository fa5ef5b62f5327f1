//! What an instruction does, as typed expressions over the places that it reads and writes.
//!
//! Every form has one. A load reads `Place::Memory`, a jump writes `Place::Pc`, and a call also writes the link
//! register. `effects.rs` sums a meaning up for those who need no more than that.

use crate::{Op, Register, Type};

/// An index into `Meaning::nodes`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(pub u16);

impl NodeId {
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// Something that a meaning reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// The operand at this position.
    Operand(u8),
    /// A register that no operand names. The bank rules do not apply to it.
    Register(Register),
    /// The bytes at an address in a data space: as many as the value's type has.
    Memory { space: u8, address: NodeId },
    /// Reads as the address of the next instruction. To write it is to take a jump.
    Pc,
    /// The number of the current bank. It is only written.
    Bank,
    /// To write it ends the run.
    ExitStatus,
    /// To write a count above zero opens a hardware loop, whose body ends at the instruction's target.
    Loop,
    /// The current bank and the number of open loops, as a `SavedState` holds them. It is only written.
    Context,
    /// To write it waits until an interrupt line is up.
    Sleep,
}

impl Place {
    pub const CARRY: Place = Place::Register(Register::CARRY);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    /// The value before the instruction, after any sign modifiers. A vector register gives its low bits,
    /// as the node's type. Any other operand is an integer of its own width, doubled for a pair.
    Read(Place),
    Constant(u128),
    /// Only the first `Op::arity` arguments count.
    Apply(Op, [NodeId; 3]),
    /// The host's answer to the call of this number.
    HostCall {
        number: NodeId,
        arguments: [NodeId; 3],
    },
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
    /// Each value is as wide as its place, except that a vector register's other bits become zero. If two of them
    /// turn out to name one register, it keeps the later.
    pub results: Vec<(Place, NodeId)>,
}

impl Meaning {
    pub fn node(&self, id: NodeId) -> Node {
        self.nodes[id.index()]
    }

    pub fn reads(&self, place: Place) -> bool {
        self.nodes.iter().any(|node| node.term == Term::Read(place))
    }

    pub fn writes(&self, place: Place) -> bool {
        self.results.iter().any(|&(written, _)| written == place)
    }

    /// The place that a node reads, if that is all that it does.
    pub fn place_read_by(&self, id: NodeId) -> Option<Place> {
        match self.node(id).term {
            Term::Read(place) => Some(place),
            _ => None,
        }
    }

    /// The node for a term, which is added unless there is one already.
    pub(crate) fn add(&mut self, term: Term, ty: Type) -> NodeId {
        let node = Node { term, ty };
        let index = self.nodes.iter().position(|&earlier| earlier == node).unwrap_or_else(|| {
            self.nodes.push(node);
            self.nodes.len() - 1
        });
        NodeId(index as u16)
    }
}
