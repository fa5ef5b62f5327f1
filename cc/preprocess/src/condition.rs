//! The arithmetic of `#if`, in `intmax_t` and `uintmax_t` (C17 6.10.1).

use zsim_diag::{Diagnostic, Span};

use crate::engine::Preprocessor;
use crate::literal::{self, Flaw, Integer, Units};
use crate::warning::UNDEFINED;
use crate::{Name, Token, TokenKind};

const MAX_NESTING: usize = 1024;

#[derive(Clone, Copy)]
struct Value {
    bits: u64,
    unsigned: bool,
}

impl From<bool> for Value {
    fn from(truth: bool) -> Value {
        Value { bits: truth.into(), unsigned: false }
    }
}

type Evaluated = Result<Value, Diagnostic>;

/// Precedence climbing over the expanded tokens. An operand that is not `live` is only parsed.
struct Evaluator<'p, 'a> {
    preprocessor: &'p mut Preprocessor<'a>,
    tokens: std::vec::IntoIter<Token>,
    end: Span,
    depth: usize,
}

fn precedence(kind: TokenKind) -> Option<u8> {
    use TokenKind::*;
    Some(match kind {
        Star | Slash | Percent => 11,
        Plus | Minus => 10,
        ShiftLeft | ShiftRight => 9,
        Less | Greater | LessEqual | GreaterEqual => 8,
        EqualEqual | BangEqual => 7,
        Amp => 6,
        Caret => 5,
        Pipe => 4,
        AmpAmp => 3,
        PipePipe => 2,
        Question => 1,
        Comma => 0,
        _ => return None,
    })
}

/// `None` for a division by zero.
fn apply(operator: TokenKind, left: Value, right: Value) -> Option<Value> {
    use TokenKind::*;
    let exact = |value: Value, unsigned| if unsigned { i128::from(value.bits) } else { (value.bits as i64).into() };
    if let ShiftLeft | ShiftRight = operator {
        // As in gcc, a negative count shifts the other way.
        let (value, count) = (exact(left, left.unsigned), exact(right, right.unsigned));
        let distance = count.abs().min(64) as u32;
        let shifted = if (operator == ShiftLeft) == (count >= 0) { value << distance } else { value >> distance };
        return Some(Value { bits: shifted as u64, ..left });
    }
    let unsigned = left.unsigned || right.unsigned;
    let (a, b) = (exact(left, unsigned), exact(right, unsigned));
    let number = |value: i128| Value { bits: value as u64, unsigned };
    Some(match operator {
        Star => number(a.wrapping_mul(b)),
        Slash => number(a.checked_div(b)?),
        Percent => number(a.checked_rem(b)?),
        Plus => number(a + b),
        Minus => number(a - b),
        Amp => number(a & b),
        Caret => number(a ^ b),
        Pipe => number(a | b),
        Less => (a < b).into(),
        Greater => (a > b).into(),
        LessEqual => (a <= b).into(),
        GreaterEqual => (a >= b).into(),
        EqualEqual => (a == b).into(),
        BangEqual => (a != b).into(),
        AmpAmp => (a != 0 && b != 0).into(),
        PipePipe => (a != 0 || b != 0).into(),
        _ => right,
    })
}

fn integer(spelling: &str) -> Option<Value> {
    let text = spelling.replace('\'', "");
    let (radix, rest) = literal::radix(&text);
    let (digits, suffix) = rest.split_at(literal::digits(rest, radix));
    let integer = Integer::read(radix, digits, suffix).ok()??;
    let bits = integer.value.try_into().ok()?;
    Some(Value { bits, unsigned: integer.is_unsigned || bits > i64::MAX as u64 })
}

fn character(spelling: &[u8], is_char_signed: bool) -> Option<Value> {
    let (prefix, _) = literal::split(spelling);
    let mut units = Units::new(match prefix {
        b"" | b"u8" => 1,
        b"u" => 2,
        _ => 4,
    });
    units.decode(spelling);
    match prefix {
        _ if units.flaws.iter().any(|flaw| matches!(flaw, Flaw::Invalid(_))) => None,
        b"" => Some(Value { bits: units.plain_value(is_char_signed)? as u64, unsigned: false }),
        b"L" => Some(Value { bits: units.last()? as i32 as u64, unsigned: false }),
        _ => Some(Value { bits: units.last()?.into(), unsigned: true }),
    }
}

impl Evaluator<'_, '_> {
    fn peek(&self) -> Token {
        self.tokens.as_slice().first().copied().unwrap_or(Token::new(TokenKind::End, Name::NONE, self.end))
    }

    fn next(&mut self) -> Token {
        let token = self.peek();
        self.tokens.next();
        token
    }

    fn expect(&mut self, kind: TokenKind) -> Result<(), Diagnostic> {
        let token = self.next();
        let problem = match kind {
            _ if token.kind == kind => return Ok(()),
            TokenKind::End => format!("expected an operator before '{}'", self.preprocessor.text(token)),
            _ => format!("expected '{}' in the condition", kind.text()),
        };
        Err(Diagnostic::error(token.span, problem))
    }

    fn binary(&mut self, lowest: u8, live: bool) -> Evaluated {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return Err(Diagnostic::error(
                self.peek().span,
                format!("the condition is nested more than {MAX_NESTING} deep"),
            ));
        }
        let mut left = self.operand(live)?;
        while let Some(level) = precedence(self.peek().kind).filter(|&level| level >= lowest) {
            let (operator, holds) = (self.next(), left.bits != 0);
            if operator.kind == TokenKind::Question {
                let then = self.binary(0, live && holds)?;
                self.expect(TokenKind::Colon)?;
                let otherwise = self.binary(level, live && !holds)?;
                left = Value { unsigned: then.unsigned || otherwise.unsigned, ..if holds { then } else { otherwise } };
                continue;
            }
            let is_decided = operator.kind == if holds { TokenKind::PipePipe } else { TokenKind::AmpAmp };
            let right = self.binary(level + 1, live && !is_decided)?;
            left = match apply(operator.kind, left, right) {
                None if live => return Err(Diagnostic::error(operator.span, "division by zero in the condition")),
                value => value.unwrap_or(right),
            };
        }
        self.depth -= 1;
        Ok(left)
    }

    fn operand(&mut self, live: bool) -> Evaluated {
        let token = self.next();
        let text = |this: &Self| this.preprocessor.text(token);
        let invalid = |this: &Self, what: &str| Diagnostic::error(token.span, format!("{} is not {what}", text(this)));
        let mut unary = || self.binary(u8::MAX, live);
        match token.kind {
            TokenKind::Plus => unary(),
            TokenKind::Minus => unary().map(|value| Value { bits: value.bits.wrapping_neg(), ..value }),
            TokenKind::Tilde => unary().map(|value| Value { bits: !value.bits, ..value }),
            TokenKind::Bang => unary().map(|value| (value.bits == 0).into()),
            TokenKind::LeftParen => {
                self.binary(0, live).and_then(|value| self.expect(TokenKind::RightParen).map(|()| value))
            }
            TokenKind::Number => integer(&text(self)).ok_or_else(|| invalid(self, "an integer of at most 64 bits")),
            TokenKind::Character => {
                character(token.spelling(&self.preprocessor.names), !self.preprocessor.options.unsigned_char)
                    .ok_or_else(|| invalid(self, "a valid character"))
            }
            TokenKind::Identifier if self.peek().kind == TokenKind::LeftParen => {
                Err(invalid(self, "a function-like macro"))
            }
            TokenKind::Identifier if self.preprocessor.options.true_is_keyword && text(self) == "true" => {
                Ok(true.into())
            }
            TokenKind::Identifier => {
                if live && self.preprocessor.sink.wants(UNDEFINED) {
                    let message = format!("'{}' is not defined, and counts as 0", text(self));
                    self.preprocessor.warn(UNDEFINED, token.span, message);
                }
                Ok(false.into())
            }
            _ => Err(Diagnostic::error(token.span, "expected a value in the condition")),
        }
    }
}

impl Preprocessor<'_> {
    /// The value of the rest of the directive.
    pub fn condition(&mut self) -> Option<i64> {
        let mut tokens = Vec::new();
        loop {
            match self.next_expanded() {
                token if token.kind == TokenKind::End => return self.evaluate(tokens, token.span),
                token if token.is_word(self.words.defined) => {
                    let value = if self.defined()? { "1" } else { "0" };
                    tokens.push(self.spelled(TokenKind::Number, value, token.span));
                }
                token => tokens.push(token),
            }
        }
    }

    fn defined(&mut self) -> Option<bool> {
        let parenthesised = self.sees_left_paren();
        if parenthesised {
            self.next_raw();
        }
        let name = self.expect(TokenKind::Identifier, "after 'defined'")?;
        if parenthesised {
            self.expect(TokenKind::RightParen, "after the operand of 'defined'")?;
        }
        Some(self.macros.find(name.name).is_some())
    }

    /// The value of expanded tokens, which stop at `end`.
    pub fn evaluate(&mut self, tokens: Vec<Token>, end: Span) -> Option<i64> {
        let mut evaluator = Evaluator { preprocessor: self, tokens: tokens.into_iter(), end, depth: 0 };
        let value = evaluator.binary(0, true).and_then(|value| evaluator.expect(TokenKind::End).map(|()| value));
        value.map(|value| value.bits as i64).map_err(|error| self.emit(error)).ok()
    }
}
