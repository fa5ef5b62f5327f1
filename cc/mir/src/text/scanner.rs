//! The small steps that read one line of text.

use std::str::FromStr;

use zsim_diag::{Report, Result};

use super::spelling::is_word_character;

/// What is left of a line. Every step skips the spaces before it.
#[derive(Clone, Copy)]
pub struct Scanner<'t> {
    rest: &'t str,
    line: usize,
}

impl<'t> Scanner<'t> {
    /// `line` counts from 1.
    pub fn new(text: &'t str, line: usize) -> Scanner<'t> {
        Scanner { rest: text, line }
    }

    pub fn error(&self, message: impl std::fmt::Display) -> Report {
        Report::error(format!("line {}: {message}", self.line))
    }

    pub fn expected(&self, what: &str) -> Report {
        self.error(format!("expected {what} before '{}'", self.rest.trim()))
    }

    /// Whether nothing but a comment is left.
    pub fn is_at_end(&self) -> bool {
        self.rest.trim().is_empty() || self.is_at(";")
    }

    pub fn is_at(&self, mark: &str) -> bool {
        self.rest.trim_start().starts_with(mark)
    }

    pub fn is_at_number(&self) -> bool {
        let rest = self.rest.trim_start();
        rest.strip_prefix(['-', '+']).unwrap_or(rest).starts_with(|first: char| first.is_ascii_digit())
    }

    /// Whether a word comes next, with no space before it.
    pub fn touches_word(&self) -> bool {
        self.rest.starts_with(is_word_character)
    }

    /// Takes some punctuation if it comes next, and says whether it did.
    pub fn eat(&mut self, mark: &str) -> bool {
        let Some(rest) = self.rest.trim_start().strip_prefix(mark) else { return false };
        self.rest = rest;
        true
    }

    pub fn expect(&mut self, mark: &str) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.expected(&format!("'{mark}'"))) }
    }

    /// Letters, digits, underscores and dots.
    pub fn word(&mut self) -> Result<&'t str> {
        let text = self.rest.trim_start();
        let (word, rest) = text.split_at(text.find(|it| !is_word_character(it)).unwrap_or(text.len()));
        if word.is_empty() {
            return Err(self.expected("a word"));
        }
        self.rest = rest;
        Ok(word)
    }

    /// An integer or a decimal fraction, perhaps with a sign.
    pub fn number<T: FromStr>(&mut self) -> Result<T> {
        let start = *self;
        let sign = if self.eat("-") { "-" } else { "" };
        self.eat("+");
        format!("{sign}{}", self.word()?).parse().map_err(|_| start.expected("a number in range"))
    }

    /// Takes a word that is a prefix and a number, such as `slot3`, if one comes next.
    pub fn numbered(&mut self, prefix: &str) -> Option<u32> {
        let mut after = *self;
        let number = after.word().ok()?.strip_prefix(prefix)?.parse().ok()?;
        *self = after;
        Some(number)
    }

    pub fn string(&mut self) -> Result<String> {
        self.expect("\"")?;
        let (mut string, mut characters) = (String::new(), self.rest.chars());
        while let Some(character) = characters.next() {
            match character {
                '"' => {
                    self.rest = characters.as_str();
                    return Ok(string);
                }
                '\\' => string.extend(characters.next().map(|escaped| if escaped == 'n' { '\n' } else { escaped })),
                other => string.push(other),
            }
        }
        Err(self.error("a string has no end"))
    }
}
