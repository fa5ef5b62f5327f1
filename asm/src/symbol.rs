//! Symbols, and the expressions over them that only layout or linking can settle.

use std::fmt::{self, Write};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use zsim_isa::Machine;

/// A named symbol, an unnamed label, or an unsettled expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symbol(pub(crate) u32);

/// A number, or a symbol's value plus a number. A code symbol's value is its parcel number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value {
    pub symbol: Option<Symbol>,
    pub addend: i64,
}

impl Value {
    pub const fn number(addend: i64) -> Value {
        Value { symbol: None, addend }
    }

    pub const fn offset(symbol: Symbol, addend: i64) -> Value {
        Value { symbol: Some(symbol), addend }
    }
}

impl From<Symbol> for Value {
    fn from(symbol: Symbol) -> Value {
        Value::offset(symbol, 0)
    }
}

/// What the spelling of an unnamed label starts with.
const TEMPORARY_PREFIX: &str = ".L$";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    Or,
    And,
    Xor,
    Add,
    Subtract,
    Equal,
    NotEqual,
    LessOrEqual,
    GreaterOrEqual,
    Less,
    Greater,
    Both,
    Either,
}

impl Operator {
    /// Each spelling with its precedence, which is GNU as's. None comes after one that it starts with.
    pub const SPELLINGS: [(&str, Operator, u8); 19] = [
        ("+", Operator::Add, 4),
        ("-", Operator::Subtract, 4),
        ("*", Operator::Multiply, 6),
        ("/", Operator::Divide, 6),
        ("%", Operator::Remainder, 6),
        ("<<", Operator::ShiftLeft, 6),
        (">>", Operator::ShiftRight, 6),
        ("&&", Operator::Both, 2),
        ("||", Operator::Either, 1),
        ("|", Operator::Or, 5),
        ("&", Operator::And, 5),
        ("^", Operator::Xor, 5),
        ("==", Operator::Equal, 3),
        ("!=", Operator::NotEqual, 3),
        ("<>", Operator::NotEqual, 3),
        ("<=", Operator::LessOrEqual, 3),
        (">=", Operator::GreaterOrEqual, 3),
        ("<", Operator::Less, 3),
        (">", Operator::Greater, 3),
    ];

    pub fn spelling(self) -> &'static str {
        Operator::SPELLINGS.iter().find(|entry| entry.1 == self).map_or("", |entry| entry.0)
    }

    /// As in GNU as, a comparison that holds gives -1. A division by zero gives nothing.
    pub fn apply(self, left: i64, right: i64) -> Option<i64> {
        let count = right.try_into().unwrap_or(u32::MAX);
        Some(match self {
            Operator::Divide | Operator::Remainder if right == 0 => return None,
            Operator::Multiply => left.wrapping_mul(right),
            Operator::Divide => left.wrapping_div(right),
            Operator::Remainder => left.wrapping_rem(right),
            Operator::ShiftLeft => left.unbounded_shl(count),
            Operator::ShiftRight => (left as u64).unbounded_shr(count) as i64,
            Operator::Or => left | right,
            Operator::And => left & right,
            Operator::Xor => left ^ right,
            Operator::Add => left.wrapping_add(right),
            Operator::Subtract => left.wrapping_sub(right),
            Operator::Equal => -i64::from(left == right),
            Operator::NotEqual => -i64::from(left != right),
            Operator::LessOrEqual => -i64::from(left <= right),
            Operator::GreaterOrEqual => -i64::from(left >= right),
            Operator::Less => -i64::from(left < right),
            Operator::Greater => -i64::from(left > right),
            Operator::Both => (left != 0 && right != 0).into(),
            Operator::Either => (left != 0 || right != 0).into(),
        })
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Identity {
    Named(Arc<str>),
    Temporary,
    Expression(Box<(Operator, Value, Value)>),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct SymbolTable {
    identities: Vec<Identity>,
    by_name: FxHashMap<Arc<str>, Symbol>,
}

/// Whether a byte can be part of a name that has no quotes.
pub(crate) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | 0x80..)
}

/// Text in double quotes, as the parser reads it.
pub(crate) fn quoted(bytes: &[u8]) -> impl fmt::Display + '_ {
    fmt::from_fn(move |f| {
        f.write_char('"')?;
        bytes.iter().try_for_each(|&byte| match byte {
            b'"' | b'\\' => write!(f, "\\{}", byte as char),
            b'\n' => f.write_str("\\n"),
            b' '..=b'~' => f.write_char(byte as char),
            _ => write!(f, "\\{byte:03o}"),
        })?;
        f.write_char('"')
    })
}

/// A name, in quotes if it would otherwise be read as something else.
pub(crate) fn spelled<'a>(name: &'a str, machine: &Machine) -> impl fmt::Display + use<'a> {
    let plain = name.bytes().all(is_name_byte)
        && name.starts_with(|first: char| !first.is_ascii_digit())
        && name != "."
        && machine.register_named(name).is_none();
    fmt::from_fn(move |f| if plain { f.write_str(name) } else { write!(f, "{}", quoted(name.as_bytes())) })
}

impl SymbolTable {
    fn add(&mut self, identity: Identity) -> Symbol {
        self.identities.push(identity);
        Symbol(self.identities.len() as u32 - 1)
    }

    pub fn count(&self) -> u32 {
        self.identities.len() as u32
    }

    pub fn identity(&self, symbol: Symbol) -> &Identity {
        &self.identities[symbol.0 as usize]
    }

    pub fn find(&self, name: &str) -> Option<Symbol> {
        self.by_name.get(name).copied()
    }

    pub fn named(&mut self, name: &str) -> Symbol {
        self.find(name).unwrap_or_else(|| {
            let name = Arc::<str>::from(name);
            let symbol = self.add(Identity::Named(name.clone()));
            self.by_name.insert(name, symbol);
            symbol
        })
    }

    pub fn temporary(&mut self) -> Symbol {
        self.add(Identity::Temporary)
    }

    /// The unnamed label, among the first `count` symbols, that `spelling` spells this way.
    pub fn temporary_spelled(&self, name: &str, count: u32) -> Option<Symbol> {
        let symbol = Symbol(name.strip_prefix(TEMPORARY_PREFIX)?.parse().ok().filter(|&number| number < count)?);
        matches!(self.identity(symbol), Identity::Temporary).then_some(symbol)
    }

    /// Moves a symbol's name to a new symbol. What already uses the old one keeps it.
    pub fn renew(&mut self, symbol: Symbol) -> Symbol {
        let identity = std::mem::replace(&mut self.identities[symbol.0 as usize], Identity::Temporary);
        let renewed = self.add(identity.clone());
        if let Identity::Named(name) = identity {
            self.by_name.insert(name, renewed);
        }
        renewed
    }

    /// An operation on two values, which is worked out now if it can be.
    pub fn combine(&mut self, operator: Operator, left: Value, right: Value) -> Value {
        let symbol = match (operator, left.symbol, right.symbol) {
            (_, None, None) => Some(None),
            (Operator::Add | Operator::Subtract, symbol, None) | (Operator::Add, None, symbol) => Some(symbol),
            _ => None,
        };
        match symbol.zip(operator.apply(left.addend, right.addend)) {
            Some((symbol, addend)) => Value { symbol, addend },
            None => self.add(Identity::Expression(Box::new((operator, left, right)))).into(),
        }
    }

    pub fn spelling<'a>(&'a self, symbol: Symbol, machine: &'a Machine) -> impl fmt::Display + 'a {
        fmt::from_fn(move |f| self.write(f, symbol.into(), machine))
    }

    pub fn write(&self, out: &mut dyn Write, value: Value, machine: &Machine) -> fmt::Result {
        let Some(symbol) = value.symbol else { return write!(out, "{}", value.addend) };
        match self.identity(symbol) {
            Identity::Named(name) => write!(out, "{}", spelled(name, machine))?,
            Identity::Temporary => write!(out, "{TEMPORARY_PREFIX}{}", symbol.0)?,
            Identity::Expression(expression) => {
                let (operator, left, right) = **expression;
                out.write_char('(')?;
                self.write(out, left, machine)?;
                write!(out, " {} ", operator.spelling())?;
                self.write(out, right, machine)?;
                out.write_char(')')?;
            }
        }
        if value.addend == 0 { Ok(()) } else { write!(out, "{:+}", value.addend) }
    }
}
