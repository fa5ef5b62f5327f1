//! Walks through a file token by token, and keeps track of its lines and directives.

use zsim_diag::{Span, Text};

use crate::cursor::{Cursor, Dialect, IS_WORD};
use crate::{Name, Names, Token, TokenKind};

pub(crate) struct Lexer {
    text: Text,
    /// The source map's position of the first byte.
    base: u32,
    at: usize,
    line_start: bool,
    /// Whether the end of the line reads as `End`.
    pub in_directive: bool,
    pub dialect: Dialect,
    /// A comment that never ended.
    pub open_comment: Option<Span>,
}

impl Lexer {
    pub fn new(text: Text, base: u32, dialect: Dialect) -> Lexer {
        let at = if text.starts_with(b"\xEF\xBB\xBF") { 3 } else { 0 };
        Lexer { text, base, at, line_start: true, in_directive: false, dialect, open_comment: None }
    }

    fn span(&self, start: usize) -> Span {
        Span::new(self.base + start as u32, self.base + self.at as u32)
    }

    /// The text of a span of this file.
    pub fn text_of(&self, span: Span) -> &[u8] {
        &self.text[(span.start - self.base) as usize..(span.end - self.base) as usize]
    }

    /// The empty span at which the next token will be looked for.
    pub fn here(&self) -> Span {
        self.span(self.at)
    }

    /// Moves to the next token, or to the end of the directive, and says whether anything was in between.
    #[inline]
    fn skip_space(&mut self) -> bool {
        let mut cursor = Cursor { text: &self.text, at: self.at };
        let mut spaced = false;
        while let Some(&byte) = cursor.text.get(cursor.at) {
            let mut after = Cursor { at: cursor.at + 1, ..cursor };
            match byte {
                // 0x1A ends a file from DOS.
                b' ' | b'\t' | 0 | 0x0B | 0x0C | 0x1A => {}
                b'\n' | b'\r' if !self.in_directive => self.line_start = true,
                b'/' if after.eat(b'*') => {
                    if !after.skip_comment() {
                        self.open_comment = Some(Span::new(self.base, self.base).slice(cursor.at..cursor.at + 2));
                    }
                }
                // Even C89 gets `//` comments, except where `//*` would then change its meaning.
                b'/' if after.eat(b'/') && (self.dialect.line_comments || after.peek().0 != b'*') => after.skip_line(),
                b';' if self.dialect.assembly => after.skip_line(),
                b'\\' if cursor.past_splices(cursor.at) != cursor.at => {
                    cursor.at = cursor.past_splices(cursor.at);
                    continue;
                }
                _ => break,
            }
            (cursor, spaced) = (after, true);
        }
        self.at = cursor.at;
        spaced
    }

    #[inline]
    fn at_end(&self) -> bool {
        matches!(self.text.get(self.at), None | Some(b'\n' | b'\r'))
    }

    #[inline]
    pub fn next(&mut self, names: &mut Names) -> Token {
        let spaced = self.skip_space();
        let start = self.at;
        if self.at_end() {
            return Token { kind: TokenKind::End, flags: 0, name: Name::NONE, span: self.here() };
        }
        let mut cursor = Cursor { text: &self.text, at: start };
        let (kind, name) = cursor.token(self.dialect, names);
        self.at = cursor.at;
        let line_start = std::mem::take(&mut self.line_start);
        let flags = (u8::from(spaced) * Token::SPACE_BEFORE) | (u8::from(line_start) * Token::LINE_START);
        Token { kind, flags, name, span: self.span(start) }
    }

    /// Whether the next token is `(`. Nothing is read.
    pub fn sees_left_paren(&mut self) -> bool {
        let (at, line_start) = (self.at, self.line_start);
        self.skip_space();
        let found = self.text.get(self.at) == Some(&b'(');
        (self.at, self.line_start) = (at, line_start);
        found
    }

    /// Reads `<name>` or `"name"`, in which backslashes and `//` mean nothing, and gives it with its delimiters.
    pub fn header_name(&mut self, names: &mut Names) -> Option<(Name, Span)> {
        let before = self.at;
        self.skip_space();
        let start = std::mem::replace(&mut self.at, before);
        let (opening, mut cursor) = Cursor { text: &self.text, at: start }.peek();
        let closing = [(b'<', b'>'), (b'"', b'"')].into_iter().find(|&(open, _)| open == opening)?.1;
        while !cursor.eat(closing) {
            cursor = Some(cursor.peek()).filter(|(byte, _)| !matches!(byte, b'\n' | b'\r'))?.1;
        }
        let name = cursor.intern_from(start, names);
        self.at = cursor.at;
        Some((name, self.span(start)))
    }

    /// Skips text that a conditional leaves out, up to the next line that starts with `#`.
    pub fn skip_to_directive(&mut self) {
        self.in_directive = false;
        loop {
            self.skip_space();
            let mut cursor = Cursor { text: &self.text, at: self.at };
            let Some(&first) = cursor.text.get(cursor.at) else { return };
            if self.line_start && (first == b'#' || { cursor }.eat_pair(b'%', b':')) {
                return;
            }
            cursor.at += 1;
            if first == b'"' || first == b'\'' {
                cursor.literal(first, self.dialect);
            } else if first.is_ascii_digit() && !IS_WORD[usize::from(cursor.text[self.at.saturating_sub(1)])] {
                cursor.skip_number(first);
            }
            // A quote after a digit may be a separator, so digits end the run too.
            let is_plain =
                |byte: &&u8| !matches!(byte, b'\n' | b'\r' | b'/' | b'"' | b'\'' | b'\\' | b';' | b'0'..=b'9');
            self.at = cursor.at + cursor.text[cursor.at..].iter().take_while(is_plain).count();
            self.line_start = false;
        }
    }
}
