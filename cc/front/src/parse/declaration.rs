//! Declarations and function definitions (C17 6.7 and 6.9).

use zsim_preprocess::TokenKind;

use super::declarator::Naming;
use super::{Parsed, Parser};
use crate::check::{Declarator, Specifiers};
use crate::keyword::Keyword;
use crate::tree::{Attribute, Stmt};
use crate::types::TypeKind;
use crate::warning;

impl Parser<'_> {
    /// external-declaration: function-definition | declaration | `asm` `(` string `)` `;` | `;`
    pub(super) fn external_declaration(&mut self) -> Parsed<()> {
        if self.eat(TokenKind::Semicolon) {
            self.check.extension(self.previous(), "an extra ';' outside a function");
            return Ok(());
        }
        if self.pragma_or_assertion()? {
            return Ok(());
        }
        if self.eat_keyword(Keyword::Asm) {
            let text = self.parenthesized(Self::string_text)?;
            self.check.assembly.push(text);
            return self.semicolon("asm");
        }
        if self.at(TokenKind::RightBrace) {
            return self.stop(self.token.span, "this '}' closes nothing");
        }
        self.declaration(&mut Vec::new())
    }

    /// Reads a pragma or a static assertion, if one comes next.
    pub(super) fn pragma_or_assertion(&mut self) -> Parsed<bool> {
        if self.at(TokenKind::Pragma) {
            self.pragma();
            return Ok(true);
        }
        let token = self.token;
        if !self.eat_keyword(Keyword::StaticAssert) {
            return Ok(false);
        }
        self.report_keyword(Keyword::StaticAssert, token);
        let (condition, message) = self.parenthesized(|this| {
            Ok((this.conditional()?, if this.eat(TokenKind::Comma) { Some(this.string()?) } else { None }))
        })?;
        if message.is_none() {
            self.check.requires(crate::Standard::C23, token.span, "a static assertion without a message");
        }
        self.check.static_assert(condition, message);
        self.semicolon("a static assertion").map(|()| true)
    }

    /// declaration: specifiers (declarator (`=` initializer)?), separated by commas, `;`
    ///
    /// What must happen at run time goes into `statements`.
    pub(super) fn declaration(&mut self, statements: &mut Vec<Stmt>) -> Parsed<()> {
        let mark = self.check.sizes_mark();
        let mut specifiers = self.specifiers()?;
        if self.eat(TokenKind::Semicolon) {
            if specifiers.attributes.has(&Attribute::Fallthrough) {
                statements.push(Stmt::Fallthrough);
            }
            let kind = self.check.types.kind(specifiers.ty);
            if specifiers.has_type && !matches!(kind, TypeKind::Record(_) | TypeKind::Enum(_) | TypeKind::Error) {
                self.check.warn(warning::EMPTY_DECLARATION, specifiers.span, "this declares nothing");
            }
            return Ok(());
        }
        let mut is_first = true;
        loop {
            let mut declarator = self.declarator(Naming::Required)?;
            if is_first && self.at_function_body(&mut declarator) {
                return self.function_definition(&specifiers, declarator);
            }
            if self.eat_keyword(Keyword::Asm) {
                let name = self.parenthesized(Self::string_text)?;
                declarator.attributes.push(Attribute::AssemblerName(name), self.previous());
                self.attributes(&mut declarator.attributes)?;
            }
            statements.extend(self.check.take_sizes(mark).into_iter().map(Stmt::Expression));
            self.define(&mut specifiers, &declarator, statements)?;
            is_first = false;
            if !self.eat(TokenKind::Comma) {
                return self.semicolon("a declaration");
            }
        }
    }

    /// Declares one name, and reads its initialiser.
    fn define(
        &mut self,
        specifiers: &mut Specifiers,
        declarator: &Declarator,
        statements: &mut Vec<Stmt>,
    ) -> Parsed<()> {
        let has_initializer = self.eat(TokenKind::Equal);
        let mut inferred = None;
        if specifiers.is_inferred {
            if !has_initializer || !declarator.derivations.is_empty() {
                return self.stop(declarator.span, "an inferred type needs a plain name and an initializer");
            }
            let value = self.assignment()?;
            inferred = Some(self.check.infer(specifiers, value));
        }
        let Some(id) = self.check.declare(specifiers, declarator, has_initializer) else {
            return if has_initializer {
                self.stop(declarator.span, "a typedef cannot have an initializer")
            } else {
                Ok(())
            };
        };
        let initializer = match inferred {
            Some(value) => self.check.initialize_with(id, self.check.objects[id].ty, value),
            None if has_initializer => self.initializer(id)?,
            None => None,
        };
        self.check.finish_local(id, initializer, statements);
        Ok(())
    }

    /// Whether a body, or the declarations of old-style parameters, follows a function's declarator.
    fn at_function_body(&self, declarator: &mut Declarator) -> bool {
        declarator.parameters().is_some_and(|list| {
            self.at(TokenKind::LeftBrace)
                || (!list.prototyped && !list.objects.is_empty() && self.begins_declaration(self.token))
        })
    }

    /// function-definition: specifiers declarator declaration* block
    fn function_definition(&mut self, specifiers: &Specifiers, mut declarator: Declarator) -> Parsed<()> {
        if !self.check.scopes.is_file_scope() {
            let message = "nested functions are not supported; is a '}' missing before this definition?";
            return self.stop(declarator.span, message);
        }
        if let Some(list) = declarator.parameters().filter(|_| !self.at(TokenKind::LeftBrace)) {
            let mark = self.check.sizes_mark();
            self.check.scopes.reopen(&list.scope);
            let result = self.old_parameters();
            (list.scope, list.sizes) = (self.check.scopes.close(), self.check.take_sizes(mark));
            result?;
        }
        let (Some(id), Some(list)) = (self.check.declare(specifiers, &declarator, true), declarator.parameters())
        else {
            return self.stop(specifiers.span, "a typedef cannot have a body");
        };
        let mut statements = self.check.begin_function(id, std::mem::take(list));
        let result = self.block_items(&mut statements, false);
        self.check.finish_function(statements, self.previous());
        result
    }

    fn old_parameters(&mut self) -> Parsed<()> {
        while self.begins_declaration(self.token) {
            let specifiers = self.specifiers()?;
            while !self.at(TokenKind::Semicolon) {
                let declarator = self.declarator(Naming::Required)?;
                self.check.declare_old_parameter(&specifiers, &declarator);
                if !self.eat(TokenKind::Comma) {
                    break;
                }
            }
            self.semicolon("a declaration")?;
        }
        if self.at(TokenKind::LeftBrace) { Ok(()) } else { self.expected("a function body") }
    }
}
