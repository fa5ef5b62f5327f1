//! Structure, union and enumeration specifiers.

use zsim_preprocess::TokenKind;

use super::declarator::Naming;
use super::{Parsed, Parser};
use crate::check::{Declarator, Space, TagKind};
use crate::tree::Attributes;
use crate::types::{MemberSpec, Ty};
use crate::warning;

impl Parser<'_> {
    /// attributes? identifier? (`:` type)? (`{` body `}` attributes?)?
    pub(super) fn tagged_type(&mut self, kind: TagKind) -> Parsed<Ty> {
        let mut attributes = Attributes::default();
        self.attributes(&mut attributes)?;
        let span = self.token.span;
        let tag = if self.is_name(self.token) { Some(self.advance().name) } else { None };
        let mut underlying = None;
        if kind == TagKind::Enum && self.at(TokenKind::Colon) && self.begins_type_name(self.peek(1)) {
            self.advance();
            underlying = Some(self.type_specifiers()?.ty);
        }
        let has_body = self.at(TokenKind::LeftBrace);
        let ty = match tag {
            _ if has_body => self.check.open_tag(kind, tag, span),
            Some(tag) => self.check.tagged_type(kind, tag, self.at(TokenKind::Semicolon), span),
            None => return self.expected("a tag or '{'"),
        };
        if let Some(underlying) = underlying {
            self.check.fix_enumeration(ty, underlying, span);
        }
        let declared = tag.and_then(|tag| self.check.scopes.find(Space::Tag, tag)).map_or(span, |entry| entry.span);
        if !has_body {
            if let Some(tag) = tag {
                self.check.check_availability(tag, declared, span);
            }
            return Ok(ty);
        }
        let (open, mut members) = (self.advance().span, Vec::new());
        let body = match kind {
            TagKind::Enum => self.enumerators(ty),
            _ => {
                members = self.members();
                Ok(())
            }
        };
        let end = body
            .and_then(|()| self.close(TokenKind::RightBrace, open))
            .and_then(|_| self.gnu_attributes(&mut attributes));
        match kind {
            TagKind::Enum => self.check.complete_enumeration(ty, &attributes, span),
            _ => self.check.complete_record(ty, &members, &attributes, span),
        }
        self.check.note_availability(&attributes, declared);
        end.map(|()| ty)
    }

    /// (identifier attributes? (`=` conditional)?), separated by commas
    fn enumerators(&mut self, ty: Ty) -> Parsed<()> {
        loop {
            let (name, span) = self.name()?;
            let mut attributes = Attributes::default();
            self.attributes(&mut attributes)?;
            self.check.note_availability(&attributes, span);
            let value = if self.eat(TokenKind::Equal) { Some(self.conditional()?) } else { None };
            self.check.declare_enumerator(ty, name, value, span);
            if !self.eat(TokenKind::Comma) {
                return Ok(());
            }
            if self.at(TokenKind::RightBrace) {
                self.check.requires(crate::Standard::C99, self.previous(), "a comma after the last enumerator");
                return Ok(());
            }
        }
    }

    fn members(&mut self) -> Vec<MemberSpec> {
        let mut members = Vec::new();
        while !self.at(TokenKind::RightBrace) && !self.is_done() {
            let start = self.position;
            if self.extended(|this| this.member_declaration(&mut members)).is_err() {
                self.recover(start);
            }
        }
        members
    }

    /// specifiers (declarator? (`:` conditional)? attributes?), separated by commas, `;`
    fn member_declaration(&mut self, members: &mut Vec<MemberSpec>) -> Parsed<()> {
        if self.eat(TokenKind::Semicolon) {
            self.check.extension(self.previous(), "an extra ';' among members");
            return Ok(());
        }
        if self.pragma_or_assertion()? {
            return Ok(());
        }
        let specifiers = self.type_specifiers()?;
        if self.eat(TokenKind::Semicolon) {
            let types = &self.check.types;
            if types.record(specifiers.ty).is_some_and(|record| record.tag.is_none())
                && types.as_typedef(specifiers.ty).is_none()
            {
                members.push(self.check.declare_member(
                    &specifiers,
                    &Declarator { span: specifiers.span, ..Declarator::default() },
                    None,
                ));
            } else if !types.is_error(specifiers.ty) {
                self.check.warn(warning::EMPTY_DECLARATION, specifiers.span, "this declares no member");
            }
            return Ok(());
        }
        loop {
            let mut declarator =
                self.declarator(if self.at(TokenKind::Colon) { Naming::Forbidden } else { Naming::Required })?;
            let width = if self.eat(TokenKind::Colon) { Some(self.conditional()?) } else { None };
            self.attributes(&mut declarator.attributes)?;
            members.push(self.check.declare_member(&specifiers, &declarator, width));
            if !self.eat(TokenKind::Comma) {
                // gcc lets the last member go without its `;`.
                if self.at(TokenKind::RightBrace) {
                    self.check.extension(self.token.span, "a last member without its ';'");
                    return Ok(());
                }
                return self.semicolon("a member");
            }
        }
    }
}
