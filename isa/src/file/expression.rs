//! The syntax of an instruction's meaning.
//!
//! ```text
//! meaning    = [assignment] {(";" | newline) [assignment]}
//! assignment = ["let"] name "=" expression
//! expression = number | name | operation ["." type] "(" expression {"," expression} ")"
//! ```

use std::ops::Range;

use smallvec::SmallVec;
use zsim_diag::{Diagnostic, Span};

use super::operands::is_name;
use super::tree::Item;
use super::{Result, fail};

const MAX_EXPRESSIONS: usize = 500;
const MAX_DEPTH: u32 = 50;

pub(super) struct Expression<'a> {
    /// A number, a name, or an operation with any type.
    pub word: &'a str,
    pub offsets: Range<usize>,
    /// Empty unless this is an operation. They come before it.
    pub arguments: SmallVec<[usize; 3]>,
}

pub(super) struct Assignment<'a> {
    pub name: &'a str,
    pub is_let: bool,
    pub offsets: Range<usize>,
    /// An index into the expressions. Those of later assignments come after it.
    pub value: usize,
}

/// A parsed meaning.
pub(super) struct Syntax<'a> {
    item: &'a Item,
    text: &'a str,
    position: usize,
    pub expressions: Vec<Expression<'a>>,
    pub assignments: Vec<Assignment<'a>>,
}

impl<'a> Syntax<'a> {
    /// `text` is the string of `item`, with its family's variables filled in.
    pub fn parse(item: &'a Item, text: &'a str) -> Result<Syntax<'a>> {
        let mut syntax = Syntax { item, text, position: 0, expressions: Vec::new(), assignments: Vec::new() };
        loop {
            while syntax.eat(b';') {}
            if syntax.position == text.len() {
                return Ok(syntax);
            }
            let (mut name, mut offsets) = syntax.word("a name")?;
            let is_let = name == "let";
            if is_let {
                (name, offsets) = syntax.word("a name")?;
            }
            if !is_name(name) || !syntax.eat(b'=') {
                return Err(syntax.expected("an assignment, such as d = add(d, s)"));
            }
            let value = syntax.expression(0)?;
            syntax.assignments.push(Assignment { name, is_let, offsets, value });
        }
    }

    /// Parses a lone expression, which is then the last of `expressions`.
    pub fn parse_expression(item: &'a Item, text: &'a str) -> Result<Syntax<'a>> {
        let mut syntax = Syntax { item, text, position: 0, expressions: Vec::new(), assignments: Vec::new() };
        syntax.expression(0)?;
        if !text[syntax.position..].trim().is_empty() {
            return Err(syntax.expected("the end of the expression"));
        }
        Ok(syntax)
    }

    pub fn span(&self, offsets: &Range<usize>) -> Span {
        self.item.span_in(self.text, offsets.clone())
    }

    fn expected(&self, what: &str) -> Diagnostic {
        let error = Diagnostic::error(self.span(&(self.position..self.position)), format!("expected {what}"));
        match self.text[self.position..].starts_with(['+', '-', '*', '/', '&', '|', '^', '<', '>', '?', '~', '%']) {
            true => error.help("operations are written as calls: add(a, b), shl(a, 1), slt(a, b), select(test, a, b)"),
            false => error,
        }
    }

    /// Skips any space, and then this byte if it is next.
    fn eat(&mut self, byte: u8) -> bool {
        self.position = self.text.len() - self.text[self.position..].trim_start().len();
        let found = self.text.as_bytes().get(self.position) == Some(&byte);
        self.position += usize::from(found);
        found
    }

    fn word(&mut self, what: &str) -> Result<(&'a str, Range<usize>)> {
        let negative = self.eat(b'-');
        let start = self.position - usize::from(negative);
        let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.');
        self.position += self.text[self.position..].bytes().take_while(in_word).count();
        let word = &self.text[start..self.position];
        if word.is_empty() || (negative && !word[1..].starts_with(|first: char| first.is_ascii_digit())) {
            self.position = start;
            return Err(self.expected(what));
        }
        Ok((word, start..self.position))
    }

    fn expression(&mut self, depth: u32) -> Result<usize> {
        let (word, offsets) = self.word("a number, a name or an operation")?;
        if depth > MAX_DEPTH || self.expressions.len() > MAX_EXPRESSIONS {
            let limits = format!("a meaning has at most {MAX_EXPRESSIONS} terms, nested {MAX_DEPTH} deep");
            return fail(self.span(&offsets), limits);
        }
        let mut arguments = SmallVec::new();
        if self.eat(b'(') {
            arguments.push(self.expression(depth + 1)?);
            while self.eat(b',') {
                arguments.push(self.expression(depth + 1)?);
            }
            if !self.eat(b')') {
                return Err(self.expected("',' or ')'"));
            }
        }
        self.expressions.push(Expression { word, offsets, arguments });
        Ok(self.expressions.len() - 1)
    }
}
