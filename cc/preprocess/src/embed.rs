//! `#embed` and `__has_embed` (C23 6.10.4).

use zsim_diag::Span;

use crate::engine::{MAX_TOKENS, Preprocessor};
use crate::{Name, Token, TokenKind};

#[derive(Default)]
struct Parameters {
    limit: Option<usize>,
    prefix: Vec<Token>,
    suffix: Vec<Token>,
    if_empty: Vec<Token>,
    unknown: Option<Span>,
}

impl Parameters {
    fn cut<'b>(&self, bytes: &'b [u8]) -> &'b [u8] {
        &bytes[..bytes.len().min(self.limit.unwrap_or(usize::MAX))]
    }
}

impl Preprocessor<'_> {
    pub fn embed(&mut self, span: Span) {
        let mut tokens = self.embedded_tokens(span).unwrap_or_default();
        self.end_directive();
        if self.argument_depth == 0 && self.output.len() + tokens.len() < MAX_TOKENS {
            // They are expanded already. Keeping the larger vector saves a copy of a large file.
            if tokens.len() > self.output.len() {
                tokens.splice(..0, self.output.drain(..));
                std::mem::swap(&mut tokens, &mut self.output);
            }
            self.output.append(&mut tokens);
        } else if !self.stopped {
            // A directive is read only when nothing is pending.
            tokens.reverse();
            self.pending = tokens;
        }
    }

    fn embedded_tokens(&mut self, span: Span) -> Option<Vec<Token>> {
        let header = self.header_name()?;
        let mut parameters = self.embed_parameters()?;
        self.expect_end();
        if let Some(unknown) = parameters.unknown {
            self.error(unknown, "#embed takes only the parameters limit, prefix, suffix and if_empty");
        }
        let Some((found, _)) = self.find(&header, false) else {
            self.not_found(&header);
            return None;
        };
        self.includes.depend_on(&found);
        let bytes = parameters.cut(&found.text);
        if bytes.is_empty() {
            return Some(parameters.if_empty);
        } else if bytes.len() > MAX_TOKENS / 2 {
            self.fatal(header.span, format!("#embed takes files of at most {} MiB", MAX_TOKENS >> 21));
            return None;
        }
        let numbers: Vec<Token> =
            (0..=255).map(|byte| self.spelled(TokenKind::Number, format!("{byte}"), span)).collect();
        let comma = Token::new(TokenKind::Comma, Name::NONE, span);
        let mut tokens = parameters.prefix;
        // With room for the rest of the unit, which will go in this vector too.
        tokens.reserve(3 * bytes.len() + self.output.capacity());
        tokens.extend(bytes.iter().flat_map(|&byte| [comma, numbers[usize::from(byte)]]).skip(1));
        tokens.append(&mut parameters.suffix);
        Some(tokens)
    }

    /// 0 if it cannot be embedded, 2 if it is empty, and otherwise 1.
    pub fn has_embed(&mut self) -> Option<u32> {
        let header = self.header_name()?;
        let parameters = self.embed_parameters()?;
        let found = self.find(&header, false).filter(|_| parameters.unknown.is_none());
        Some(found.map_or(0, |(found, _)| 1 + u32::from(parameters.cut(&found.text).is_empty())))
    }

    fn embed_parameters(&mut self) -> Option<Parameters> {
        let mut parameters = Parameters::default();
        loop {
            let name = self.next_expanded();
            if !matches!(name.kind, TokenKind::Identifier | TokenKind::Colon) {
                self.put_back(name);
                return Some(parameters);
            }
            let operand = if self.sees_left_paren() { self.balanced_tokens()? } else { Vec::new() };
            match self.text(name).trim_matches('_') {
                "limit" => {
                    let limit = usize::try_from(self.evaluate(operand, name.span)?);
                    parameters.limit = Some(limit.map_err(|_| self.error(name.span, "the limit is negative")).ok()?);
                }
                "prefix" => parameters.prefix = operand,
                "suffix" => parameters.suffix = operand,
                "if_empty" => parameters.if_empty = operand,
                _ => parameters.unknown = parameters.unknown.or(Some(name.span)),
            }
        }
    }

    /// What is between a parenthesis and its match, expanded.
    fn balanced_tokens(&mut self) -> Option<Vec<Token>> {
        self.next_raw();
        let (mut tokens, mut depth) = (Vec::new(), 0usize);
        loop {
            let token = self.next_expanded();
            match token.kind {
                TokenKind::RightParen if depth == 0 => return Some(tokens),
                TokenKind::RightParen => depth -= 1,
                TokenKind::LeftParen => depth += 1,
                TokenKind::End => {
                    self.put_back(token);
                    self.expect(TokenKind::RightParen, "after the parameter of #embed")?;
                }
                _ => {}
            }
            tokens.push(token);
        }
    }
}
