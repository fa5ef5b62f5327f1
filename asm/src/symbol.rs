//! Symbols, and the expressions over them that only layout or linking can settle.

use std::fmt;

use rustc_hash::FxHashMap;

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Subtract,
}

#[derive(Clone, Debug)]
pub(crate) enum Identity {
    Named(Box<str>),
    Temporary,
    Expression(Box<(Operator, Value, Value)>),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct SymbolTable {
    identities: Vec<Identity>,
    by_name: FxHashMap<Box<str>, Symbol>,
}

impl SymbolTable {
    fn add(&mut self, identity: Identity) -> Symbol {
        self.identities.push(identity);
        Symbol(self.identities.len() as u32 - 1)
    }

    pub fn named(&mut self, name: &str) -> Symbol {
        if let Some(&symbol) = self.by_name.get(name) {
            return symbol;
        }
        let symbol = self.add(Identity::Named(name.into()));
        self.by_name.insert(name.into(), symbol);
        symbol
    }

    pub fn temporary(&mut self) -> Symbol {
        self.add(Identity::Temporary)
    }

    pub fn combine(&mut self, operator: Operator, left: Value, right: Value) -> Value {
        self.add(Identity::Expression(Box::new((operator, left, right)))).into()
    }

    pub fn spelling(&self, symbol: Symbol) -> impl fmt::Display + '_ {
        fmt::from_fn(move |f| match &self.identities[symbol.0 as usize] {
            Identity::Named(name) => f.write_str(name),
            Identity::Temporary => write!(f, ".L${}", symbol.0),
            Identity::Expression(expression) => write!(f, "{expression:?}"),
        })
    }
}
