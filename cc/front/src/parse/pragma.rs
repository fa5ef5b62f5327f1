//! The pragmas that the preprocessor leaves to the compiler.

use zsim_diag::Span;
use zsim_preprocess::TokenKind;

use super::Parser;
use crate::warning;

impl Parser<'_> {
    pub(super) fn pragma(&mut self) {
        let span = self.advance().span;
        let rest = &self.tokens[self.position..];
        let tokens = &rest
            [..rest.iter().take_while(|token| !matches!(token.kind, TokenKind::PragmaEnd | TokenKind::End)).count()];
        self.seek(self.position + tokens.len() + 1);
        let spellings: Vec<_> = tokens
            .iter()
            .map(|token| match token.kind {
                TokenKind::Identifier | TokenKind::Number | TokenKind::String => self.check.text(token.name),
                kind => kind.text().into(),
            })
            .collect();
        let words: Vec<&str> = spellings.iter().map(|word| &**word).collect();
        match words[..] {
            ["pack", "(", ref arguments @ .., ")"] => self.pack(arguments, span),
            ["weak", _] if tokens[1].kind == TokenKind::Identifier => self.check.declare_weak(tokens[1].name),
            ["scalar_storage_order", order, ..] => self.check.require_little_endian(order, span),
            ["GCC", "optimize", ref flags @ ..] => {
                flags.iter().for_each(|flags| self.check.apply_optimize_flags(flags))
            }
            [name @ ("pack" | "weak" | "redefine_extname" | "ms_struct"), ..] => {
                self.check.error(span, format!("this form of '#pragma {name}' is not supported"));
            }
            [] | ["GCC" | "STDC" | "clang", ..] => {}
            [name, ..] => self.check.warn(warning::UNKNOWN_PRAGMAS, span, format!("unknown pragma '{name}' ignored")),
        }
    }

    /// `pack(N)`, `pack()`, `pack(push)`, `pack(push, N)` or `pack(pop)`.
    fn pack(&mut self, arguments: &[&str], span: Span) {
        let size = match *arguments {
            [] => "0",
            ["push"] => return self.packings.push(self.check.pack),
            ["push", ",", size] => {
                self.packings.push(self.check.pack);
                size
            }
            ["pop"] => return self.check.pack = self.packings.pop().unwrap_or(self.check.options.pack),
            [size] => size,
            _ => "",
        };
        match size.parse() {
            Ok(0) => self.check.pack = self.check.options.pack,
            Ok(bytes @ (1 | 2 | 4 | 8 | 16)) => self.check.pack = Some(bytes),
            _ => self.check.error(span, "'#pragma pack' takes 1, 2, 4, 8 or 16, 'push' or 'pop'"),
        }
    }
}
