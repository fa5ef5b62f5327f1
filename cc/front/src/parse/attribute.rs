//! Attributes, in GNU C's syntax and in C23's.

use zsim_preprocess::TokenKind;

use super::{Parsed, Parser};
use crate::check::Argument;
use crate::keyword::Keyword;
use crate::tree::Attributes;

impl Parser<'_> {
    fn is_standard_attribute(&self, position: usize) -> bool {
        self.tokens[position..]
            .first_chunk::<2>()
            .is_some_and(|pair| pair.iter().all(|token| token.kind == TokenKind::LeftBracket))
    }

    pub(super) fn at_attribute(&self) -> bool {
        self.is_standard_attribute(self.position) || self.keyword() == Some(Keyword::Attribute)
    }

    /// The position past the brackets that open at `position`, or of the last token.
    fn after_brackets(&self, position: usize) -> usize {
        let mut depth = 0;
        let length = self.tokens[position..].iter().position(|token| {
            match token.kind {
                TokenKind::LeftParen | TokenKind::LeftBracket => depth += 1,
                TokenKind::RightParen | TokenKind::RightBracket => depth -= 1,
                _ => {}
            }
            depth <= 0
        });
        length.map_or(usize::MAX, |length| position + length + 1).min(self.tokens.len() - 1)
    }

    pub(super) fn after_standard_attributes(&self, mut position: usize) -> usize {
        while self.is_standard_attribute(position) {
            position = self.after_brackets(position);
        }
        position
    }

    pub(super) fn after_gnu_attributes(&self, mut position: usize) -> usize {
        while self.keyword_of(self.tokens[position]) == Some(Keyword::Attribute) {
            position = self.after_brackets(position + 1);
        }
        position
    }

    /// (`[[` attribute-list `]]` | gnu-attributes)*
    pub(super) fn attributes(&mut self, attributes: &mut Attributes) -> Parsed<()> {
        while self.at_attribute() {
            if self.eat(TokenKind::LeftBracket) {
                self.check.requires(crate::Standard::C23, self.previous(), "attributes in '[[ ]]'");
                self.advance();
                self.attribute_list(attributes)?;
                self.expect(TokenKind::RightBracket)?;
                self.expect(TokenKind::RightBracket)?;
            }
            self.gnu_attributes(attributes)?;
        }
        Ok(())
    }

    /// (`__attribute__` `((` attribute-list `))`)*
    pub(super) fn gnu_attributes(&mut self, attributes: &mut Attributes) -> Parsed<()> {
        while self.eat_keyword(Keyword::Attribute) {
            self.parenthesized(|this| this.parenthesized(|this| this.attribute_list(attributes)))?;
        }
        Ok(())
    }

    fn attribute_list(&mut self, attributes: &mut Attributes) -> Parsed<()> {
        loop {
            if self.at(TokenKind::Identifier) {
                self.nested(|this| this.attribute(attributes))?;
            }
            if !self.eat(TokenKind::Comma) {
                return Ok(());
            }
        }
    }

    /// (word `::`)? word (`(` arguments `)`)?
    fn attribute(&mut self, attributes: &mut Attributes) -> Parsed<()> {
        if [1, 2, 3].map(|ahead| self.peek(ahead).kind) == [TokenKind::Colon, TokenKind::Colon, TokenKind::Identifier] {
            self.seek(self.position + 3);
        }
        let token = self.advance();
        let Some(name) = self.check.classify_attribute(&self.check.text(token.name), token.span) else {
            if self.at(TokenKind::LeftParen) {
                self.seek(self.after_brackets(self.position));
            }
            return Ok(());
        };
        let mut arguments = Vec::new();
        if self.at(TokenKind::LeftParen) {
            self.parenthesized(|this| {
                while !this.at(TokenKind::RightParen) && arguments.is_empty() || this.eat(TokenKind::Comma) {
                    let is_word =
                        arguments.is_empty() && matches!(name, "format" | "mode") && this.at(TokenKind::Identifier);
                    arguments.push(match is_word {
                        true => Argument::Word(this.check.names.text(this.advance().name).into_owned()),
                        false => Argument::Expr(this.assignment()?),
                    });
                }
                Ok(())
            })?;
        }
        if let Some(attribute) = self.check.attribute(name, &arguments, token.span) {
            attributes.push(attribute, token.span);
        }
        Ok(())
    }
}
