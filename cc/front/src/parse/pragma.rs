//! The pragmas that the preprocessor leaves to the compiler.

use zsim_diag::Span;
use zsim_preprocess::TokenKind;

use super::Parser;
use crate::keyword::Keyword;
use crate::{has_no_effect, warning};

impl Parser<'_> {
    pub(super) fn pragma(&mut self) {
        let span = self.advance().span;
        let (start, rest) = (self.position, &self.tokens[self.position..]);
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
            ["GCC", "optimize", ref arguments @ ..] => self.optimize(arguments, span),
            ["GCC", "push_options"] => self.saved_flags.push(self.check.pragma_flags.clone()),
            ["GCC", "pop_options"] => self.check.pragma_flags = self.saved_flags.pop().unwrap_or_default(),
            ["GCC", "reset_options"] => self.check.pragma_flags.clear(),
            ["GCC", "unroll", ..] => self.unroll(start + 2),
            ["GCC", name @ ("target" | "dependency" | "pch_preprocess"), ..] => {
                self.check.error(span, format!("'#pragma GCC {name}' is not supported"));
            }
            [name @ ("pack" | "weak" | "redefine_extname" | "ms_struct"), ..] => {
                self.check.error(span, format!("this form of '#pragma {name}' is not supported"));
            }
            [] => {}
            [space, name, ..] if has_no_effect(&format!("#{space}.{name}")) => {}
            [space @ ("GCC" | "STDC" | "clang"), name, ..] => {
                self.check.warn(warning::UNKNOWN_PRAGMAS, span, format!("unknown pragma '{space} {name}' ignored"));
            }
            [name, ..] => self.check.warn(warning::UNKNOWN_PRAGMAS, span, format!("unknown pragma '{name}' ignored")),
        }
    }

    /// Strings and numbers, perhaps in parentheses and with commas between them.
    fn optimize(&mut self, arguments: &[&str], span: Span) {
        let words = arguments.iter().filter(|word| !matches!(**word, "(" | "," | ")"));
        let words: Vec<String> = words.map(|word| word.trim_matches('"').to_owned()).collect();
        let flags = self.check.optimize_flags(&words, span);
        self.check.pragma_flags.extend(flags);
    }

    /// `GCC unroll`, whose count is the expression at token `position`. It is for the loop that comes next.
    fn unroll(&mut self, position: usize) {
        let after = self.position;
        self.seek(position);
        let count = self.conditional();
        self.seek(after);
        let Ok(count) = count else { return };
        let Some(copies) = self.check.integer_constant(count, "the count of '#pragma GCC unroll'") else { return };
        let is_before_loop = matches!(self.keyword(), Some(Keyword::For | Keyword::While | Keyword::Do));
        match u16::try_from(copies) {
            Ok(copies) if is_before_loop || self.at(TokenKind::Pragma) => self.unroll_count = Some(copies),
            Ok(_) => self.check.error(self.token.span, "expected a loop after '#pragma GCC unroll'"),
            Err(_) => self.check.error(self.check.span(count), "the count must be from 0 to 65535"),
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
