//! C expressions, with gdb's `$` names and `@`: `lex` and `parse` make a tree, and `evaluate` gives its value.

mod arithmetic;
mod evaluate;
mod lex;
mod names;
mod parse;

pub use names::MACHINE_VALUES;
pub(crate) use names::Remembered;

use crate::value::{Type, Value};

/// A parsed expression. Its types have been looked up, and its other names are each time that it is evaluated.
#[derive(Clone)]
pub struct Expression {
    text: String,
    pub(crate) tree: Node,
}

impl Expression {
    /// As it was typed.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Only [`crate::Session::perform`] takes one of these.
    pub fn is_assignment(&self) -> bool {
        matches!(self.tree, Node::Assign(..))
    }
}

/// Operators are known by their spellings.
#[derive(Clone)]
pub(crate) enum Node {
    Literal(Value),
    Name(String),
    /// A name after `$`.
    Dollar(String),
    Unary(&'static str, Box<Node>),
    /// Indexing is the operator `[`.
    Binary(&'static str, Box<[Node; 2]>),
    /// With the operator before its `=`, if it has one.
    Assign(Option<&'static str>, Box<[Node; 2]>),
    Conditional(Box<[Node; 3]>),
    /// Either `.` or `->`.
    Member(Box<Node>, String),
    Cast(Type, Box<Node>),
}

impl Node {
    fn operands(&self) -> &[Node] {
        match self {
            Node::Literal(_) | Node::Name(_) | Node::Dollar(_) => &[],
            Node::Unary(_, only) | Node::Member(only, _) | Node::Cast(_, only) => std::slice::from_ref(only),
            Node::Binary(_, pair) | Node::Assign(_, pair) => &pair[..],
            Node::Conditional(three) => &three[..],
        }
    }
}
