//! Declarators and parameter lists (C17 6.7.6).

use smallvec::SmallVec;
use zsim_preprocess::TokenKind;

use super::specifiers::qualifier;
use super::{Parsed, Parser};
use crate::Standard;
use crate::check::{Declarator, Derivation, Parameters};
use crate::keyword::Keyword;
use crate::tree::{Attribute, Attributes};
use crate::types::{Length, Qualifiers, Ty};

/// Whether a declarator has a name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Naming {
    Required,
    Optional,
    Forbidden,
}

impl Parser<'_> {
    /// A declarator, and the attributes after it.
    pub(super) fn declarator(&mut self, naming: Naming) -> Parsed<Declarator> {
        let mut declarator = Declarator::default();
        self.derivations(&mut declarator, naming)?;
        self.attributes(&mut declarator.attributes)?;
        Ok(declarator)
    }

    /// (`*` qualifiers)* (identifier | `(` declarator `)`)? (array | parameters)*
    fn derivations(&mut self, declarator: &mut Declarator, naming: Naming) -> Parsed<()> {
        self.attributes(&mut declarator.attributes)?;
        let mut pointers = SmallVec::<[Qualifiers; 2]>::new();
        while self.eat(TokenKind::Star) {
            pointers.push(self.qualifiers(&mut declarator.attributes)?);
        }
        declarator.span = self.token.span;
        if naming != Naming::Forbidden && self.is_name(self.token) {
            declarator.name = Some(self.advance().name);
        } else if self.at(TokenKind::LeftParen) && (naming == Naming::Required || self.at_inner_declarator()) {
            self.parenthesized(|this| this.nested(|this| this.derivations(declarator, naming)))?;
        } else if naming == Naming::Required {
            return self.expected("an identifier or '('");
        }
        loop {
            let derivation = match self.token.kind {
                TokenKind::LeftBracket if self.at_attribute() => {
                    self.attributes(&mut declarator.attributes)?;
                    continue;
                }
                TokenKind::LeftBracket => self.nested(|this| this.array(&mut declarator.attributes))?,
                TokenKind::LeftParen => self.nested(Self::parameters)?,
                _ => break,
            };
            declarator.derivations.push(derivation);
        }
        declarator.derivations.extend(pointers.into_iter().rev().map(Derivation::Pointer));
        Ok(())
    }

    /// Where a name is not required, whether this `(` opens a declarator rather than parameters.
    fn at_inner_declarator(&self) -> bool {
        let next = self.tokens[self.after_gnu_attributes(self.position + 1)];
        match next.kind {
            TokenKind::Star | TokenKind::LeftParen | TokenKind::LeftBracket => true,
            _ => self.is_name(next) && !self.begins_declaration(next) && !self.is_name(self.peek(2)),
        }
    }

    /// Qualifiers and attributes. `address_space` is one of the former.
    fn qualifiers(&mut self, attributes: &mut Attributes) -> Parsed<Qualifiers> {
        let mut qualifiers = Qualifiers::NONE;
        loop {
            if let Some(qualifier) = self.keyword().and_then(qualifier) {
                self.advance();
                qualifiers = qualifiers.union(qualifier);
            } else if self.at_attribute() {
                let mut own = Attributes::default();
                self.attributes(&mut own)?;
                for (attribute, span) in own.0 {
                    match attribute {
                        Attribute::AddressSpace(space) => qualifiers.space = space,
                        _ => attributes.push(attribute, span),
                    }
                }
            } else {
                return Ok(qualifiers);
            }
        }
    }

    /// `[` `static`? qualifiers `static`? (assignment | `*`)? `]`
    fn array(&mut self, attributes: &mut Attributes) -> Parsed<Derivation> {
        let open = self.advance().span;
        self.eat_keyword(Keyword::Static);
        let qualifiers = self.qualifiers(attributes)?;
        self.eat_keyword(Keyword::Static);
        let length = if self.at(TokenKind::RightBracket) {
            Length::Unknown
        } else if self.peek(1).kind == TokenKind::RightBracket && self.eat(TokenKind::Star) {
            self.check.array_length(None, open)
        } else {
            let length = self.assignment()?;
            self.check.array_length(Some(length), self.check.span(length))
        };
        self.close(TokenKind::RightBracket, open)?;
        Ok(Derivation::Array(length, qualifiers))
    }

    /// `(` (`void` | identifier-list | parameter-list)? `)`
    fn parameters(&mut self) -> Parsed<Derivation> {
        let mut list = Box::new(Parameters::default());
        let mark = self.check.sizes_mark();
        self.check.scopes.open();
        let result = self.parenthesized(|this| this.parameter_list(&mut list));
        (list.scope, list.sizes) = (self.check.scopes.close(), self.check.take_sizes(mark));
        self.check.report_hidden_tags(&list);
        result.map(|()| Derivation::Function(list))
    }

    fn parameter_list(&mut self, list: &mut Parameters) -> Parsed<()> {
        if self.at(TokenKind::RightParen) {
            list.prototyped = self.check.options.standard >= Standard::C23;
            return Ok(());
        }
        let is_bare_name = self.is_name(self.token) && !self.begins_declaration(self.token);
        list.prototyped = !(is_bare_name && matches!(self.peek(1).kind, TokenKind::Comma | TokenKind::RightParen));
        loop {
            if !list.prototyped {
                let (name, span) = self.name()?;
                self.check.add_parameter(list, Some(name), Ty::INT, span);
            } else if self.eat(TokenKind::Ellipsis) {
                list.variadic = true;
                return Ok(());
            } else {
                let start = self.position;
                let specifiers = self.specifiers()?;
                if self.position == start {
                    return self.expected("a parameter declaration");
                }
                if list.objects.is_empty() && self.at(TokenKind::RightParen) && self.check.types.is_void(specifiers.ty)
                {
                    return Ok(());
                }
                let declarator = self.declarator(Naming::Optional)?;
                self.check.declare_parameter(list, &specifiers, &declarator);
            }
            if !self.eat(TokenKind::Comma) {
                return Ok(());
            }
        }
    }
}
