//! Splits `.zir` text into tokens, and offers the small steps that the parser is made of.

use zsim_isa::Type;

use super::spelling::{Words, is_name_byte};

/// The first mistake in a text.
pub(super) struct Mistake {
    pub message: String,
    /// In bytes from the start of the text.
    pub offset: usize,
}

pub(super) type Parsed<T> = Result<T, Mistake>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token<'t> {
    Word(&'t str),
    Number(&'t str),
    /// What is between the quotes, with its escapes.
    String(&'t str),
    /// `%name`
    Value(&'t str),
    /// `$name`
    Slot(&'t str),
    Mark(u8),
    Arrow,
    Newline,
    End,
}

#[derive(Clone)]
pub(super) struct Lexer<'t> {
    text: &'t str,
    pub token: Token<'t>,
    /// Where `token` starts.
    pub offset: usize,
    end: usize,
}

impl<'t> Lexer<'t> {
    pub fn new(text: &'t str) -> Lexer<'t> {
        let start = if text.starts_with('\u{feff}') { 3 } else { 0 };
        let mut lexer = Lexer { text, token: Token::Newline, offset: start, end: start };
        lexer.advance();
        lexer
    }

    /// Moves on, and gives the token that was current.
    pub fn advance(&mut self) -> Token<'t> {
        let bytes = self.text.as_bytes();
        let skip =
            |from: usize, wanted: fn(u8) -> bool| from + bytes[from..].iter().take_while(|&&b| wanted(b)).count();
        let mut start = skip(self.end, |byte| matches!(byte, b' ' | b'\t' | b'\r'));
        if bytes.get(start) == Some(&b';') {
            start = skip(start, |byte| byte != b'\n');
        }
        let (token, end) = match bytes[start..] {
            [] => (Token::End, start),
            [b'\n', ..] => (Token::Newline, start + 1),
            [b'-', b'>', ..] => (Token::Arrow, start + 2),
            [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..] => {
                let mut end = skip(start + 1, is_name_byte);
                if matches!(bytes[end - 1..], [b'e', b'-' | b'+', ..]) && !self.text[start..end].contains('x') {
                    end = skip(end + 1, is_name_byte);
                }
                (Token::Number(&self.text[start..end]), end)
            }
            [sigil @ (b'%' | b'$'), next, ..] if is_name_byte(next) => {
                let end = skip(start + 1, is_name_byte);
                let name = &self.text[start + 1..end];
                (if sigil == b'%' { Token::Value(name) } else { Token::Slot(name) }, end)
            }
            [b'"', ..] => match skip(start + 1, |byte| byte != b'"' && byte != b'\n') {
                end if bytes.get(end) == Some(&b'"') => (Token::String(&self.text[start + 1..end]), end + 1),
                end => (Token::Mark(b'"'), end),
            },
            [first, ..] if is_name_byte(first) => {
                let end = skip(start, is_name_byte);
                (Token::Word(&self.text[start..end]), end)
            }
            [mark, ..] => (Token::Mark(mark), self.text.ceil_char_boundary(start + 1)),
        };
        (self.offset, self.end) = (start, end);
        std::mem::replace(&mut self.token, token)
    }

    pub fn following(&self) -> Token<'t> {
        let mut ahead = self.clone();
        ahead.advance();
        ahead.token
    }

    pub fn error_at(&self, offset: usize, message: impl Into<String>) -> Mistake {
        Mistake { message: message.into(), offset }
    }

    pub fn expected<T>(&self, what: &str) -> Parsed<T> {
        let found = match self.token {
            Token::Newline => "the end of the line".to_owned(),
            Token::End => "the end of the file".to_owned(),
            Token::Mark(b'"') => "a string with no closing quote".to_owned(),
            _ => format!("`{:.40}`", &self.text[self.offset..self.end]),
        };
        Err(self.error_at(self.offset, format!("expected {what}, found {found}")))
    }

    /// Takes the current token if `convert` accepts it.
    pub fn take<T>(&mut self, convert: impl FnOnce(Token<'t>) -> Option<T>) -> Option<T> {
        let value = convert(self.token)?;
        self.advance();
        Some(value)
    }

    pub fn need<T>(&mut self, what: &str, convert: impl FnOnce(Token<'t>) -> Option<T>) -> Parsed<T> {
        self.take(convert).map_or_else(|| self.expected(what), Ok)
    }

    pub fn eat(&mut self, wanted: Token<'_>) -> bool {
        self.take(|token| (token == wanted).then_some(())).is_some()
    }

    pub fn eat_mark(&mut self, mark: u8) -> bool {
        self.eat(Token::Mark(mark))
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        self.eat(Token::Word(word))
    }

    pub fn mark(&mut self, mark: u8) -> Parsed<()> {
        if self.eat_mark(mark) { Ok(()) } else { self.expected(&format!("`{}`", char::from(mark))) }
    }

    pub fn keyword(&mut self, word: &str) -> Parsed<()> {
        if self.eat_word(word) { Ok(()) } else { self.expected(&format!("`{word}`")) }
    }

    pub fn take_word<T>(&mut self, convert: impl FnOnce(&'t str) -> Option<T>) -> Option<T> {
        self.take(|token| if let Token::Word(word) = token { convert(word) } else { None })
    }

    pub fn word<T>(&mut self, what: &str, convert: impl FnOnce(&'t str) -> Option<T>) -> Parsed<T> {
        self.take_word(convert).map_or_else(|| self.expected(what), Ok)
    }

    pub fn one_of<T: Copy>(&mut self, words: Words<T>) -> Option<T> {
        self.take_word(|word| words.iter().find(|(known, _)| *known == word).map(|&(_, value)| value))
    }

    pub fn take_type(&mut self) -> Option<Type> {
        self.take_word(Type::named)
    }

    pub fn ty(&mut self) -> Parsed<Type> {
        self.word("a type", Type::named)
    }

    fn take_number<T: std::str::FromStr>(&mut self) -> Option<T> {
        self.take(|token| if let Token::Number(digits) = token { digits.parse().ok() } else { None })
    }

    pub fn number<T: std::str::FromStr>(&mut self) -> Parsed<T> {
        self.take_number().map_or_else(|| self.expected("a number in range"), Ok)
    }

    /// `word N`, if the word is there.
    pub fn number_after<T: std::str::FromStr>(&mut self, word: &str) -> Parsed<Option<T>> {
        self.eat_word(word).then(|| self.number()).transpose()
    }

    pub fn bytes(&mut self) -> Parsed<Vec<u8>> {
        self.need("a string, whose escapes are `\\` and two hexadecimal digits", |token| {
            let Token::String(text) = token else { return None };
            let mut pieces = text.split('\\');
            let mut bytes = pieces.next()?.as_bytes().to_vec();
            for piece in pieces {
                bytes.push(u8::from_str_radix(piece.get(..2)?, 16).ok()?);
                bytes.extend_from_slice(&piece.as_bytes()[2..]);
            }
            Some(bytes)
        })
    }

    pub fn string(&mut self) -> Parsed<Box<str>> {
        Ok(String::from_utf8_lossy(&self.bytes()?).into())
    }

    pub fn optional_string(&mut self) -> Parsed<Option<Box<str>>> {
        matches!(self.token, Token::String(_)).then(|| self.string()).transpose()
    }

    /// symbol: `@` (word | string)
    pub fn symbol_name(&mut self) -> Parsed<Box<str>> {
        self.mark(b'@')?;
        self.optional_string()?.map_or_else(|| self.word("a symbol's name", |word| Some(word.into())), Ok)
    }

    /// addend: [`+` number | negative number]
    pub fn addend(&mut self) -> Parsed<i32> {
        let negative = matches!(self.token, Token::Number(digits) if digits.starts_with('-'));
        if negative || self.eat_mark(b'+') { self.number() } else { Ok(0) }
    }

    pub fn at_line_end(&self) -> bool {
        matches!(self.token, Token::Newline | Token::End)
    }

    pub fn skip_blank_lines(&mut self) {
        while self.eat(Token::Newline) {}
    }

    pub fn end_line(&mut self) -> Parsed<()> {
        if !self.at_line_end() {
            return self.expected("the end of the line");
        }
        self.skip_blank_lines();
        Ok(())
    }

    pub fn skip_line(&mut self) {
        while !self.at_line_end() {
            self.advance();
        }
        self.skip_blank_lines();
    }

    /// Steps through `item, item, ... close`: whether an item comes next, given how many have been read.
    pub fn list_continues(&mut self, read: usize, close: u8) -> Parsed<bool> {
        if self.eat_mark(close) {
            return Ok(false);
        }
        if read > 0 && !self.eat_mark(b',') {
            return self.expected(&format!("`,` or `{}`", char::from(close)));
        }
        Ok(true)
    }

    /// `(item, item, ...)`
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.mark(b'(')?;
        let mut items = Vec::new();
        while self.list_continues(items.len(), b')')? {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// types: [type | `(` type, ... `)`]
    pub fn types(&mut self) -> Parsed<Vec<Type>> {
        if self.token == Token::Mark(b'(') { self.list(Self::ty) } else { Ok(Vec::from_iter(self.take_type())) }
    }
}
