//! Reads a line that starts with `#`, and carries out the small directives.

use zsim_diag::{Diagnostic, Span};

use crate::conditional::Branch;
use crate::engine::Preprocessor;
use crate::warning::{EXTRA_TOKENS, MESSAGE, PEDANTIC};
use crate::{Token, TokenKind};

const DIRECTIVES: [&str; 17] = [
    "define",
    "undef",
    "include",
    "include_next",
    "embed",
    "if",
    "ifdef",
    "ifndef",
    "elif",
    "elifdef",
    "elifndef",
    "else",
    "endif",
    "line",
    "error",
    "warning",
    "pragma",
];

/// The text of a string literal in which only `\\` and `\"` are escapes (C17 6.10.9).
pub(crate) fn unquote(literal: &[u8]) -> Vec<u8> {
    let opening = literal.iter().position(|&byte| byte == b'"').unwrap_or(0);
    let mut bytes = literal[opening + 1..literal.len() - 1].iter().copied().peekable();
    let mut text = Vec::new();
    while let Some(byte) = bytes.next() {
        text.push(bytes.next_if(|&next| byte == b'\\' && matches!(next, b'\\' | b'"')).unwrap_or(byte));
    }
    text
}

impl Preprocessor<'_> {
    pub fn directive(&mut self, hash: Token) {
        self.lexer.in_directive = true;
        let name = self.next_raw();
        self.report_nonstandard_directive(name);
        if let Some(branch) = Branch::named(name.spelling(&self.names)) {
            self.conditional(branch, name.span);
            return self.end_directive();
        }
        self.file.saw_token(self.conditionals.len());
        match name.spelling(&self.names) {
            b"define" => drop(self.define()),
            b"undef" => {
                if let Some(name) = self.macro_name() {
                    self.macros.bind(name.name, None);
                    self.expect_end();
                }
            }
            b"include" => return self.include(false),
            b"include_next" => return self.include(true),
            b"__include_macros" => return self.include_macros(),
            b"embed" => return self.embed(name.span),
            b"pragma" => return self.pragma(hash.span.to(name.span)),
            b"line" => self.line(true),
            b"error" => {
                let message = self.message("#error");
                self.error(name.span, message);
            }
            b"warning" => {
                let message = self.message("#warning");
                self.warn(MESSAGE, name.span, message);
            }
            b"ident" | b"sccs" => {}
            _ if name.kind == TokenKind::End || self.options.assembly => {}
            _ if name.kind == TokenKind::Number => {
                self.put_back(name);
                self.line(false);
            }
            _ => {
                let word = self.text(name);
                self.emit(
                    Diagnostic::error(name.span, format!("'#{word}' is not a directive")).suggest(&word, DIRECTIVES),
                );
            }
        }
        self.end_directive();
    }

    fn report_nonstandard_directive(&mut self, name: Token) {
        let why = match name.spelling(&self.names) {
            b"include_next" | b"ident" | b"sccs" => "a GNU extension",
            b"warning" | b"embed" if self.options.before_c23 => "not in ISO C before C23",
            _ => return,
        };
        self.warn(PEDANTIC, name.span, format!("'#{}' is {why}", self.text(name)));
    }

    /// The rest of the directive, unexpanded.
    pub fn rest_of_line(&mut self) -> Vec<Token> {
        std::iter::repeat_with(|| self.next_raw()).take_while(|token| token.kind != TokenKind::End).collect()
    }

    /// Drops what is left of the directive.
    pub fn end_directive(&mut self) {
        while self.next_raw().kind != TokenKind::End {}
        self.lexer.in_directive = false;
    }

    pub fn expect_end(&mut self) {
        let token = self.next_raw();
        self.warn_if_extra(token);
    }

    fn warn_if_extra(&mut self, token: Token) {
        if token.kind != TokenKind::End {
            self.warn(EXTRA_TOKENS, token.span, "extra tokens at the end of the directive");
        }
    }

    fn message(&mut self, directive: &str) -> String {
        let tokens = self.rest_of_line();
        format!("{directive} {}", String::from_utf8_lossy(&crate::print::join(&tokens, &self.names)))
    }

    /// `#line 12 "a.c"`, or the marker `# 12 "a.c" 3` that preprocessed files hold.
    fn line(&mut self, is_standard: bool) {
        let mut tokens = Vec::new();
        self.expand_to_end(&mut tokens);
        let end = self.lexer.here();
        let number = tokens.first().filter(|token| token.kind == TokenKind::Number);
        let Some(line) = number.and_then(|&token| self.text(token).replace('\'', "").parse().ok()) else {
            return self.error(tokens.first().map_or(end, |token| token.span), "expected a line number");
        };
        let path = match tokens.get(1) {
            Some(token) if token.kind != TokenKind::String => {
                return self.error(token.span, "expected a file's name in quotes");
            }
            token => token.map(|token| String::from_utf8_lossy(&unquote(token.spelling(&self.names))).into_owned()),
        };
        if let Some(&extra) = tokens.get(2).filter(|_| is_standard) {
            self.warn_if_extra(extra);
        }
        self.sources.renumber(Span::new(end.start, end.start), line, path.as_deref());
    }
}
