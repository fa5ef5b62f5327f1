//! `#pragma` and `_Pragma`. Those that are not about preprocessing or warnings go on to the parser.

use zsim_diag::{Span, Treatment};

use crate::directive::unquote;
use crate::engine::Preprocessor;
use crate::warning::{MESSAGE, PRAGMAS};
use crate::{Name, Query, Token, TokenKind};

impl Preprocessor<'_> {
    /// Reads the rest of a `#pragma` line.
    pub fn pragma(&mut self, span: Span) {
        let tokens = self.rest_of_line();
        self.lexer.in_directive = false;
        self.apply_pragma(span, &tokens);
    }

    pub fn pragma_operand(&mut self) -> Option<Token> {
        let string = self.next_expanded();
        self.put_back(string);
        self.expect(TokenKind::String, "as the operand of _Pragma")
    }

    pub fn pragma_operator(&mut self, name: Token, string: Token) {
        let text = unquote(string.spelling(&self.names));
        let mut lexer = self.open("<_Pragma>", text.into(), name.span, false);
        let tokens = std::iter::repeat_with(|| Token { span: string.span, ..lexer.next(&mut self.names) });
        let tokens: Vec<Token> = tokens.take_while(|token| token.kind != TokenKind::End).collect();
        self.apply_pragma(name.span, &tokens);
    }

    fn apply_pragma(&mut self, span: Span, tokens: &[Token]) {
        let words: Vec<String> = tokens.iter().take(3).map(|&token| self.text(token)).collect();
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let strings = tokens.iter().filter(|token| token.kind == TokenKind::String);
        let text: Vec<u8> = strings.flat_map(|token| unquote(token.spelling(&self.names))).collect();
        let text = String::from_utf8_lossy(&text);
        match words[..] {
            ["once", ..] => self.include_once(),
            ["GCC" | "clang", "system_header", ..] if !self.outer_files.is_empty() => self.sources.mark_system(span),
            ["push_macro", ..] => {
                let name = self.names.intern(&*text);
                self.pushed_macros.entry(name).or_default().push(self.macros.find(name));
            }
            ["pop_macro", ..] => {
                let name = self.names.intern(&*text);
                if let Some(id) = self.pushed_macros.get_mut(&name).and_then(Vec::pop) {
                    self.macros.bind(name, id);
                }
            }
            ["GCC", "poison", ..] => tokens[2..].iter().for_each(|&name| self.poison(name)),
            ["GCC", "error", ..] => self.error(span, text),
            ["GCC", "warning", ..] => self.warn(MESSAGE, span, text),
            _ if self.options.for_printing => self.pass_on(span, tokens),
            ["message", ..] => self.note(span, format!("#pragma message: {text}")),
            ["GCC" | "clang", "diagnostic", action] => self.diagnostic_pragma(span, action, &text),
            _ if self.options.assembly => {}
            _ => self.pass_on(span, tokens),
        }
    }

    fn diagnostic_pragma(&mut self, span: Span, action: &str, flag: &str) {
        let treatment = match action {
            "push" => return self.sink.push_policy(),
            "pop" => return self.sink.pop_policy(&self.sources, span),
            "ignored" => Some(Treatment::Ignored),
            "warning" => Some(Treatment::Warning),
            "error" => Some(Treatment::Error),
            _ => None,
        };
        match treatment.zip(flag.strip_prefix("-W")) {
            Some((treatment, flag)) => {
                let flag = flag.trim_end_matches('=');
                let is_known = self.options.supports.is_none_or(|supports| supports(Query::Warning, flag) != 0);
                if treatment != Treatment::Ignored && !is_known {
                    self.warn(PRAGMAS, span, format!("zsim does not check for '-W{flag}'"));
                }
                self.sink.treat(&self.sources, span, flag, treatment);
            }
            None => {
                self.warn(PRAGMAS, span, "expected push, pop, or one of ignored, warning and error with \"-Wname\"")
            }
        }
    }

    /// Makes the pragma the next tokens. Only `pack` has its macros expanded, as in gcc.
    fn pass_on(&mut self, span: Span, tokens: &[Token]) {
        let expands = tokens.first().is_some_and(|first| first.spelling(&self.names) == b"pack");
        let paint = if expands { 0 } else { Token::PAINTED };
        let keeps = |token: &&Token| {
            self.options.for_printing || !matches!(token.kind, TokenKind::Other | TokenKind::Hash | TokenKind::HashHash)
        };
        let body = tokens.iter().rev().filter(keeps);
        self.pending.push(Token::new(
            TokenKind::PragmaEnd,
            Name::NONE,
            tokens.last().map_or(span, |last| last.span).after(),
        ));
        self.pending.extend(body.map(|&token| Token { flags: token.flags & Token::SPACE_BEFORE | paint, ..token }));
        self.pending.push(Token::new(TokenKind::Pragma, Name::NONE, span));
    }
}
