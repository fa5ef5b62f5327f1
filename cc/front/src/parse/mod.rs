//! A recursive-descent parser. It builds nothing itself: each construct goes to the checker as it is read.
//!
//! A syntax error unwinds as `Stop` to the enclosing statement or declaration, which skips to its end.

mod assembly;
mod attribute;
mod declaration;
mod declarator;
mod expression;
mod initializer;
mod layout;
mod pragma;
mod primary;
mod specifiers;
mod statement;
mod tag;

use zsim_diag::{Diagnostic, Span};
use zsim_preprocess::{Name, Token, TokenKind};

use crate::check::{Checker, Space};
use crate::keyword::{self, Keyword, Word};
use crate::limits;
use crate::tree::Unit;

/// A syntax error, which has been reported.
struct Stop;

type Parsed<T> = Result<T, Stop>;

struct Parser<'a> {
    tokens: &'a [Token],
    position: usize,
    /// The token at `position`.
    token: Token,
    words: Vec<Word>,
    check: Checker<'a>,
    nesting: u32,
    /// What `#pragma pack(push)` has saved.
    packings: Vec<Option<u32>>,
    /// What `#pragma GCC push_options` has saved.
    saved_flags: Vec<Vec<String>>,
    /// What `#pragma GCC unroll` asks of the next loop.
    unroll_count: Option<u16>,
}

/// translation-unit: external-declaration*
pub fn translation_unit<'a>(tokens: &'a [Token], check: Checker<'a>) -> Unit {
    let words = keyword::words(check.options);
    let mut parser = Parser {
        tokens,
        position: 0,
        token: tokens[0],
        words,
        check,
        nesting: 0,
        packings: Vec::new(),
        saved_flags: Vec::new(),
        unroll_count: None,
    };
    if parser.at(TokenKind::End) && !parser.check.sink.has_errors() {
        parser.check.extension(parser.token.span, "an empty translation unit");
    }
    while !parser.is_done() {
        let start = parser.position;
        if parser.extended(Parser::external_declaration).is_err() {
            parser.recover(start);
            parser.eat(TokenKind::RightBrace);
        }
    }
    parser.check.finish()
}

impl Parser<'_> {
    fn is_done(&self) -> bool {
        self.at(TokenKind::End) || self.check.sink.is_full()
    }

    fn seek(&mut self, position: usize) {
        self.position = position.min(self.tokens.len() - 1);
        self.token = self.tokens[self.position];
    }

    fn advance(&mut self) -> Token {
        let token = self.token;
        self.seek(self.position + 1);
        token
    }

    fn peek(&self, ahead: usize) -> Token {
        self.tokens[(self.position + ahead).min(self.tokens.len() - 1)]
    }

    /// The place of the last token that was read.
    fn previous(&self) -> Span {
        self.tokens[self.position.saturating_sub(1)].span
    }

    fn at(&self, kind: TokenKind) -> bool {
        self.token.kind == kind
    }

    fn eat(&mut self, kind: TokenKind) -> bool {
        let found = self.at(kind);
        if found {
            self.advance();
        }
        found
    }

    fn word(&self, token: Token) -> Option<Word> {
        (token.kind == TokenKind::Identifier)
            .then(|| self.words.get(token.name.index()).copied().unwrap_or(Word::Identifier))
    }

    fn keyword_of(&self, token: Token) -> Option<Keyword> {
        match self.word(token)? {
            Word::Reserved(keyword) => Some(keyword),
            Word::Soft(keyword) if self.check.scopes.find(Space::Ordinary, token.name).is_none() => Some(keyword),
            _ => None,
        }
    }

    fn keyword(&self) -> Option<Keyword> {
        self.keyword_of(self.token)
    }

    fn eat_keyword(&mut self, keyword: Keyword) -> bool {
        self.keyword() == Some(keyword) && self.eat(TokenKind::Identifier)
    }

    /// Whether a token can be a name.
    fn is_name(&self, token: Token) -> bool {
        matches!(self.word(token), Some(Word::Identifier | Word::Soft(_)))
    }

    fn name(&mut self) -> Parsed<(Name, Span)> {
        if !self.is_name(self.token) {
            return self.expected("an identifier");
        }
        let token = self.advance();
        Ok((token.name, token.span))
    }

    fn stop<T>(&mut self, span: Span, message: impl Into<String>) -> Parsed<T> {
        self.check.error(span, message);
        Err(Stop)
    }

    fn expectation(&self, what: &str) -> Diagnostic {
        let found = match self.token.kind {
            TokenKind::End => {
                return Diagnostic::error(self.previous().after(), format!("expected {what} at the end of the file"));
            }
            TokenKind::Identifier | TokenKind::Number => format!("'{}'", self.check.text(self.token.name)),
            TokenKind::String | TokenKind::Character => format!("a {}", self.token.kind.text()),
            kind => format!("'{}'", kind.text()),
        };
        Diagnostic::error(self.token.span, format!("expected {what} before {found}"))
    }

    fn expected<T>(&mut self, what: &str) -> Parsed<T> {
        self.check.emit(self.expectation(what));
        Err(Stop)
    }

    fn expect(&mut self, kind: TokenKind) -> Parsed<Span> {
        if self.at(kind) { Ok(self.advance().span) } else { self.expected(&format!("'{}'", kind.text())) }
    }

    /// Reads the bracket that closes the one at `open`.
    fn close(&mut self, kind: TokenKind, open: Span) -> Parsed<Span> {
        if self.at(kind) {
            return Ok(self.advance().span);
        }
        if !self.check.sink.is_full() {
            self.check.emit(self.expectation(&format!("'{}'", kind.text())).note(open, "to match this"));
        }
        Err(Stop)
    }

    /// `( inner )`
    fn parenthesized<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let open = self.expect(TokenKind::LeftParen)?;
        let result = inner(self)?;
        self.close(TokenKind::RightParen, open)?;
        Ok(result)
    }

    /// A `;` that is missing at the end of a line is reported there, and parsing goes on as if it were not.
    fn semicolon(&mut self, after: &str) -> Parsed<()> {
        if self.eat(TokenKind::Semicolon) {
            return Ok(());
        }
        let line = |span| self.check.sources.place(span).map(|place| place.line);
        let ends_line = line(self.previous()) != line(self.token.span) || self.at(TokenKind::RightBrace);
        self.check.error(self.previous().after(), format!("expected ';' after {after}"));
        if ends_line { Ok(()) } else { Err(Stop) }
    }

    /// Runs `inner` one level deeper. Past the limit, nothing more of the file is read.
    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.nesting >= limits::NESTING {
            self.check
                .error(self.token.span, format!("nesting is deeper than the limit of {} levels", limits::NESTING));
            self.seek(usize::MAX);
            return Err(Stop);
        }
        self.nesting += 1;
        let result = inner(self);
        self.nesting -= 1;
        result
    }

    /// Runs `inner` on an operand that is never evaluated, if `applies`.
    fn unevaluated<T>(&mut self, applies: bool, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.check.unevaluated += u32::from(applies);
        let result = inner(self);
        self.check.unevaluated -= u32::from(applies);
        result
    }

    /// `__extension__`* inner
    fn extended<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let outer = self.check.extensions;
        while self.eat_keyword(Keyword::Extension) {
            self.check.extensions = outer + 1;
        }
        let result = inner(self);
        self.check.extensions = outer;
        result
    }

    /// Reports a keyword that the edition in force does not have.
    fn report_keyword(&mut self, keyword: Keyword, token: Token) {
        if !self.check.wants(crate::warning::PEDANTIC) {
            return;
        }
        let text = self.check.text(token.name);
        match keyword::first_standard(keyword, &text) {
            Some(standard) => self.check.requires(standard, token.span, &format!("'{text}'")),
            None => self.check.extension(token.span, &format!("'{text}'")),
        }
    }

    /// Skips to the end of the statement or declaration that began at `start`, but not past its block's `}`.
    fn recover(&mut self, start: usize) {
        let step = |depth: u32, token: &Token| match token.kind {
            TokenKind::LeftBrace => depth + 1,
            TokenKind::RightBrace => depth.saturating_sub(1),
            _ => depth,
        };
        let mut depth =
            if self.at(TokenKind::End) { 0 } else { self.tokens[start..self.position].iter().fold(0, step) };
        let mut in_for = self.keyword_of(self.tokens[start]) == Some(Keyword::For);
        while !self.at(TokenKind::End) && (depth > 0 || !self.at(TokenKind::RightBrace)) {
            let token = self.advance();
            depth = step(depth, &token);
            in_for &= token.kind != TokenKind::RightParen;
            let goes_on = self.keyword() == Some(Keyword::Else)
                || (token.kind == TokenKind::RightBrace && self.continues_after_brace());
            if depth == 0
                && !goes_on
                && (token.kind == TokenKind::RightBrace || (token.kind == TokenKind::Semicolon && !in_for))
            {
                break;
            }
        }
    }

    /// Whether the `}` just read ended an initialiser or a list of members, and not a block.
    fn continues_after_brace(&self) -> bool {
        matches!(self.token.kind, TokenKind::Semicolon | TokenKind::Comma | TokenKind::RightParen)
    }
}
