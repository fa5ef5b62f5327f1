//! Expressions, in 64 bits and with GNU as's precedence.
//!
//! ```text
//! expression = term {operator term}
//! term       = ("-" | "+" | "~" | "!") term | "(" expression ")" | number | character | symbol | "." | 1b | 1f
//! ```

use zsim_diag::Diagnostic;

use super::Parser;
use super::cursor::Cursor;
use crate::assemble::{Definition, Result};
use crate::symbol::Operator;
use crate::{Statement, Value};

const MAX_NESTING: u32 = 100;

impl Parser<'_> {
    pub(super) fn expression(&mut self, cursor: &mut Cursor) -> Result<Value> {
        self.operations(cursor, 0, 0)
    }

    /// An expression whose value is needed at once.
    pub(super) fn constant(&mut self, cursor: &mut Cursor) -> Result<i64> {
        let start = *cursor;
        let value = self.expression(cursor)?;
        self.assembler.number(value).map_err(|error| Diagnostic { span: start.span_to(*cursor), ..error })
    }

    /// A constant that must fit a type, as a size or a count must.
    pub(super) fn bounded<T: TryFrom<i64>>(&mut self, cursor: &mut Cursor) -> Result<T> {
        let start = *cursor;
        let value = self.constant(cursor)?;
        value.try_into().map_err(|_| Diagnostic::error(start.span_to(*cursor), format!("{value} is out of range here")))
    }

    /// A new label at the current position.
    pub(super) fn here(&mut self) -> Result<Value> {
        let symbol = self.assembler.symbols.temporary();
        self.assembler.statement(&Statement::Label(symbol)).map(|()| symbol.into())
    }

    /// Terms joined by operators that bind more tightly than `floor`.
    fn operations(&mut self, cursor: &mut Cursor, floor: u8, depth: u32) -> Result<Value> {
        let mut left = self.term(cursor, depth)?;
        while cursor.peek().is_some_and(|next| next != b',')
            && let Some(&(spelling, operator, precedence)) =
                Operator::SPELLINGS.iter().find(|entry| cursor.starts_with(entry.0))
            && precedence > floor
        {
            cursor.advance(spelling.len());
            let right = self.operations(cursor, precedence, depth)?;
            left = self.assembler.symbols.combine(operator, left, right);
        }
        Ok(left)
    }

    fn term(&mut self, cursor: &mut Cursor, depth: u32) -> Result<Value> {
        if depth > MAX_NESTING {
            return Err(cursor.error(format!("this expression is nested more than {MAX_NESTING} deep")));
        }
        let start = *cursor;
        match cursor.peek() {
            Some(sign @ (b'-' | b'+' | b'~' | b'!')) => {
                cursor.advance(1);
                let value = self.term(cursor, depth + 1)?;
                Ok(self.unary(sign, value))
            }
            Some(b'(') => {
                cursor.advance(1);
                let value = self.operations(cursor, 0, depth + 1)?;
                cursor.expect(")").map(|()| value)
            }
            Some(b'\'') => {
                let character = cursor.character()?;
                self.check_escapes(start.text_to(*cursor));
                Ok(Value::number(character.into()))
            }
            Some(b'0'..=b'9') => {
                let word = cursor.word();
                self.number_or_local_label(&word).map_err(|message| start.error(message))
            }
            first => {
                let name = cursor.name().map_err(|_| start.expected("a number or a symbol"))?;
                if first != Some(b'"') && name == "." {
                    return self.here();
                }
                if first != Some(b'"') && self.assembler.machine.register_named(&name).is_some() {
                    return Err(start.error(format!("'{name}' is a register, which an expression cannot use")));
                }
                let symbol = self.symbol(&name);
                Ok(match self.assembler.state(symbol).definition {
                    Definition::Set(value) if value.symbol.is_none() => value,
                    _ => symbol.into(),
                })
            }
        }
    }

    /// Each unary operator is written as a binary one, so that a value that is settled later needs only those.
    fn unary(&mut self, sign: u8, value: Value) -> Value {
        let symbols = &mut self.assembler.symbols;
        match sign {
            b'-' => symbols.combine(Operator::Subtract, Value::number(0), value),
            b'~' => symbols.combine(Operator::Xor, Value::number(-1), value),
            b'!' => {
                let is_zero = symbols.combine(Operator::Equal, Value::number(0), value);
                symbols.combine(Operator::And, Value::number(1), is_zero)
            }
            _ => value,
        }
    }

    fn number_or_local_label(&mut self, word: &str) -> Result<Value, String> {
        if let Some(number) = word.strip_suffix(['b', 'f']).and_then(|digits| digits.parse().ok()) {
            if word.starts_with('0') && number >= 8 {
                return Err(format!("'{word}' would be octal to GNU as; leave out the leading 0"));
            }
            let (label, assembler) = (self.local_labels.entry(number).or_default(), &mut self.assembler);
            if word.ends_with('f') {
                let (symbol, _) = *label.ahead.get_or_insert_with(|| (assembler.symbols.temporary(), assembler.origin));
                return Ok(symbol.into());
            }
            return label.behind.map(Value::from).ok_or_else(|| format!("no label '{number}:' comes before this"));
        }
        // C's suffixes arrive in the macros of headers.
        let (digits, radix) = match word.trim_end_matches(['u', 'U', 'l', 'L']).as_bytes() {
            [b'0', b'x' | b'X', digits @ ..] => (digits, 16),
            [b'0', b'b' | b'B', digits @ ..] => (digits, 2),
            digits @ [b'0', ..] => (digits, 8),
            digits => (digits, 10),
        };
        match u64::from_str_radix(&String::from_utf8_lossy(digits), radix) {
            Ok(number) => Ok(Value::number(number as i64)),
            Err(_) => Err(format!("'{word}' is not a whole number of at most 64 bits")),
        }
    }
}
