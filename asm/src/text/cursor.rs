//! Reading words, strings and punctuation from one line.

use std::borrow::Cow;

use zsim_diag::{Diagnostic, Span};

use crate::assemble::Result;
use crate::symbol::is_name_byte;

/// A position in a line, which is never at a space. A copy serves to look ahead.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'t> {
    text: &'t [u8],
    position: usize,
    line: Span,
}

impl<'t> Cursor<'t> {
    pub fn new(text: &'t [u8], line: Span) -> Cursor<'t> {
        let mut cursor = Cursor { text: text.trim_ascii_end(), position: 0, line };
        cursor.advance(0);
        cursor
    }

    pub fn rest(&self) -> &'t [u8] {
        &self.text[self.position..]
    }

    /// Passes some bytes, and any space after them.
    pub fn advance(&mut self, bytes: usize) -> &'t [u8] {
        let (passed, rest) = self.rest().split_at(bytes);
        self.position = self.text.len() - rest.trim_ascii_start().len();
        passed
    }

    pub fn peek(&self) -> Option<u8> {
        self.rest().first().copied()
    }

    pub fn at_end(&self) -> bool {
        self.rest().is_empty()
    }

    pub fn starts_with(&self, text: &str) -> bool {
        self.rest().starts_with(text.as_bytes())
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.starts_with(text);
        if found {
            self.advance(text.len());
        }
        found
    }

    /// The text from here to a later position, or the whole line if a macro has changed its length.
    pub fn span_to(&self, later: Cursor) -> Span {
        let length = self.text[self.position..later.position].trim_ascii_end().len();
        let verbatim = (self.line.end - self.line.start) as usize == self.text.len();
        if verbatim { self.line.slice(self.position..self.position + length) } else { self.line }
    }

    /// The text from here to a later position.
    pub fn text_to(&self, later: Cursor) -> &'t [u8] {
        &self.text[self.position..later.position]
    }

    /// A cursor that ends at a later position.
    pub fn up_to(&self, later: Cursor) -> Cursor<'t> {
        let text = self.text[..later.position].trim_ascii_end();
        let verbatim = (self.line.end - self.line.start) as usize == self.text.len();
        Cursor {
            text,
            position: self.position,
            line: if verbatim { self.line.slice(0..text.len()) } else { self.line },
        }
    }

    /// An error at the next word.
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        let mut later = *self;
        later.word();
        Diagnostic::error(self.span_to(later), message)
    }

    pub fn expected(&self, what: &str) -> Diagnostic {
        self.error(format!("expected {what}"))
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("'{text}'"))) }
    }

    pub fn expect_end(&self) -> Result<()> {
        if self.at_end() { Ok(()) } else { Err(self.expected("the end of the line")) }
    }

    pub fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> Cow<'t, str> {
        String::from_utf8_lossy(self.advance(self.rest().iter().take_while(|&&byte| wanted(byte)).count()))
    }

    /// A name or a number, or nothing.
    pub fn word(&mut self) -> Cow<'t, str> {
        self.take_while(is_name_byte)
    }

    /// A word, or any name in double quotes.
    pub fn name(&mut self) -> Result<Cow<'t, str>> {
        let start = *self;
        let name = match self.peek() {
            Some(b'"') => String::from_utf8_lossy(&self.string()?).into_owned().into(),
            _ => self.word(),
        };
        if name.is_empty() || name.contains('\0') { Err(start.expected("a name")) } else { Ok(name) }
    }

    /// Takes `name:`, if that is next.
    pub fn label(&mut self) -> Option<Cow<'t, str>> {
        let mut ahead = *self;
        let name = match self.peek()? {
            b'"' => ahead.name().ok()?,
            _ => ahead.word(),
        };
        if name.is_empty() || !ahead.eat(":") {
            return None;
        }
        *self = ahead;
        Some(name)
    }

    pub fn string(&mut self) -> Result<Vec<u8>> {
        let Some(mut rest) = self.rest().strip_prefix(b"\"") else {
            return Err(self.expected("a string in double quotes"));
        };
        let mut bytes = Vec::new();
        while rest.first() != Some(&b'"') {
            bytes.push(character(&mut rest).ok_or_else(|| self.error("this string never ends"))?);
        }
        self.advance(self.rest().len() - rest.len() + 1);
        Ok(bytes)
    }

    /// `'c'`, where the closing quote is optional.
    pub fn character(&mut self) -> Result<u8> {
        let mut rest = &self.rest()[1..];
        let byte = character(&mut rest).ok_or_else(|| self.expected("a character"))?;
        self.advance(self.rest().len() - rest.len() + usize::from(rest.starts_with(b"'")));
        Ok(byte)
    }
}

/// Takes one byte, or one escape as C has them.
fn character(rest: &mut &[u8]) -> Option<u8> {
    let first = *rest.split_off_first()?;
    if first != b'\\' {
        return Some(first);
    }
    if matches!(rest.first()?, b'0'..=b'7') {
        return Some(digits(rest, 8, 3));
    }
    Some(match *rest.split_off_first()? {
        b'x' | b'X' => digits(rest, 16, usize::MAX),
        b'a' => 7,
        b'b' => 8,
        b't' => b'\t',
        b'n' => b'\n',
        b'v' => 11,
        b'f' => 12,
        b'r' => b'\r',
        other => other,
    })
}

/// Takes up to `most` digits, and gives the low byte of their number.
fn digits(rest: &mut &[u8], radix: u8, most: usize) -> u8 {
    let mut value = 0_u8;
    for _ in 0..most {
        let Some(digit) = rest.first().and_then(|&byte| char::from(byte).to_digit(radix.into())) else { break };
        value = value.wrapping_mul(radix) | digit as u8;
        *rest = &rest[1..];
    }
    value
}
