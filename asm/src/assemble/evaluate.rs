//! Working out a value: a number, or a label or an external symbol plus a number.

use rustc_hash::FxHashMap;
use zsim_isa::OperandKind;

use super::{Assembler, Definition, Position, Result, error};
use crate::object::fits;
use crate::symbol::{Identity, Operator};
use crate::{Binding, Symbol, Value};

const MAX_DEPTH: u32 = 200;

#[derive(Clone, Copy)]
pub(crate) enum Base {
    Zero,
    /// With the symbol by which another object could replace it, if it is weak.
    Label(Position, Option<Symbol>),
    External(Symbol),
}

#[derive(Clone, Copy)]
pub(crate) struct Resolved {
    pub base: Base,
    pub addend: i64,
}

impl Assembler<'_> {
    pub fn evaluate(&self, value: Value) -> Result<Resolved> {
        self.evaluate_within(value, 0, &mut FxHashMap::default())
    }

    /// A value that must be a number.
    pub fn number(&self, value: Value) -> Result<i64> {
        let resolved = self.evaluate(value)?;
        match resolved.base {
            Base::Zero => Ok(resolved.addend),
            base => Err(self.not_a_number(base)),
        }
    }

    /// Refuses a number that an operand cannot hold.
    pub fn check_value(&self, kind: OperandKind, value: i64) -> Result<()> {
        match kind {
            OperandKind::Number { limit } if !(0..limit.into()).contains(&value) => {
                Err(error(format!("this operand is from 0 to {}, not {value}", limit - 1)))
            }
            _ => check_fit(value, self.machine.value_bits(kind)),
        }
    }

    fn not_a_number(&self, base: Base) -> zsim_diag::Diagnostic {
        error(match base {
            Base::External(symbol) if !self.sized => {
                format!("a number is needed here, and '{}' has no value yet", self.spelling(symbol))
            }
            Base::External(symbol) => {
                format!("a number is needed here, and '{}' has no value until linking", self.spelling(symbol))
            }
            _ => "a number is needed here, and an address has no value until linking".to_owned(),
        })
    }

    /// `known` keeps shared parts of an expression from being worked out again.
    fn evaluate_within(&self, value: Value, depth: u32, known: &mut FxHashMap<Symbol, Resolved>) -> Result<Resolved> {
        let Some(symbol) = value.symbol else { return Ok(Resolved { base: Base::Zero, addend: value.addend }) };
        if depth > MAX_DEPTH {
            return Err(error(format!("this is defined in terms of itself, or more than {MAX_DEPTH} levels deep")));
        }
        let state = self.state(symbol);
        let weak = state.binding == Some(Binding::Weak);
        let plain = |base| Resolved { base, addend: 0 };
        let resolved = match (state.definition, self.symbols.identity(symbol)) {
            (Definition::Label(position), _) => plain(Base::Label(position, weak.then_some(symbol))),
            _ if known.contains_key(&symbol) => known[&symbol],
            (Definition::Set(value), _) if !weak => match self.evaluate_within(value, depth + 1, known)? {
                // An alias names this definition, even if another replaces it.
                Resolved { base: Base::Label(position, _), addend } => {
                    Resolved { base: Base::Label(position, None), addend }
                }
                other => other,
            },
            (_, Identity::Expression(expression)) => {
                let (operator, left, right) = **expression;
                let left = self.evaluate_within(left, depth + 1, known)?;
                self.operate(operator, left, self.evaluate_within(right, depth + 1, known)?)?
            }
            _ => plain(Base::External(symbol)),
        };
        if depth > 2 {
            known.insert(symbol, resolved);
        }
        Ok(Resolved { base: resolved.base, addend: resolved.addend.wrapping_add(value.addend) })
    }

    fn operate(&self, operator: Operator, left: Resolved, right: Resolved) -> Result<Resolved> {
        use Operator::*;
        let relative = matches!(operator, Subtract | Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual);
        let (base, distance) = match (operator, left.base, right.base) {
            (_, Base::Zero, Base::Zero) => (Base::Zero, 0),
            (Add | Subtract, base, Base::Zero) | (Add, Base::Zero, base) => (base, 0),
            (_, Base::External(first), Base::External(second)) if relative && first == second => (Base::Zero, 0),
            (_, Base::Label(end, _), Base::Label(start, _)) if relative => (Base::Zero, self.distance(end, start)?),
            (_, base @ Base::External(_), _)
            | (_, _, base @ Base::External(_))
            | (_, Base::Zero, base)
            | (_, base, _) => {
                let help = "the linker can only add a number to an address";
                return Err(self.not_a_number(base).help(help));
            }
        };
        let addend = operator.apply(left.addend.wrapping_add(distance), right.addend);
        Ok(Resolved { base, addend: addend.ok_or_else(|| error("this divides by zero"))? })
    }

    fn distance(&self, end: Position, start: Position) -> Result<i64> {
        if end.section != start.section {
            return Err(error("these labels are in different sections, so their distance is not known"));
        }
        if !self.sized && end.gaps_before != start.gaps_before {
            return Err(error("this distance is not known yet: it spans a jump, an address or padding"));
        }
        Ok(i64::from(self.value_of(end)) - i64::from(self.value_of(start)))
    }
}

pub(crate) fn check_fit(value: i64, bits: u32) -> Result<()> {
    if fits(value, bits) { Ok(()) } else { Err(error(format!("{value} does not fit in {bits} bits"))) }
}
