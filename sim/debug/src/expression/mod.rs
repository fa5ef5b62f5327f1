//! C expressions, with gdb's `$` names and `@`: `lex` and `parse` make a tree, and `evaluate` gives its value.

mod arithmetic;
mod evaluate;
mod lex;
mod names;
mod parse;

pub use evaluate::Context;
pub use names::{MACHINE_VALUES, Remembered};
pub use parse::{parse, parse_type};

use crate::value::{Type, Value};

#[derive(Clone)]
pub enum Expression {
    Literal(Value),
    Name(String),
    /// A name after `$`.
    Dollar(String),
    Unary(&'static str, Box<Expression>),
    /// Indexing is the operator `[`.
    Binary(&'static str, Box<[Expression; 2]>),
    /// With the operator before its `=`, if it has one.
    Assign(Option<&'static str>, Box<[Expression; 2]>),
    Conditional(Box<[Expression; 3]>),
    /// Either `.` or `->`.
    Member(Box<Expression>, String),
    Cast(Type, Box<Expression>),
}

impl Expression {
    fn operands(&self) -> &[Expression] {
        match self {
            Expression::Literal(_) | Expression::Name(_) | Expression::Dollar(_) => &[],
            Expression::Unary(_, only) | Expression::Member(only, _) | Expression::Cast(_, only) => {
                std::slice::from_ref(only)
            }
            Expression::Binary(_, pair) | Expression::Assign(_, pair) => &pair[..],
            Expression::Conditional(three) => &three[..],
        }
    }

    /// Visits it and every part of it.
    pub fn try_each(&self, visit: &dyn Fn(&Expression) -> anyhow::Result<()>) -> anyhow::Result<()> {
        visit(self)?;
        self.operands().iter().try_for_each(|operand| operand.try_each(visit))
    }
}
