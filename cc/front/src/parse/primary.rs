//! Primary expressions, and the builtins whose arguments include types.

use zsim_diag::Span;
use zsim_preprocess::TokenKind;

use super::{Parsed, Parser};
use crate::check::Space;
use crate::keyword::Keyword;
use crate::tree::ExprId;
use crate::types::Ty;

impl Parser<'_> {
    /// primary: identifier | constant | string+ | `(` expression `)` | `(` block `)` | keyword-form
    pub(super) fn primary(&mut self) -> Parsed<ExprId> {
        let token = self.token;
        let keyword = self.keyword();
        if let Some(keyword) = keyword {
            self.report_keyword(keyword, token);
        }
        match (token.kind, keyword) {
            (TokenKind::Identifier, None) => self.identifier(),
            (TokenKind::Number, _) => {
                self.advance();
                Ok(self.check.number_literal(token.name, token.span))
            }
            (TokenKind::Character, _) => {
                self.advance();
                Ok(self.check.character_literal(token))
            }
            (TokenKind::String, _) => self.string(),
            (TokenKind::LeftParen, _) => {
                let inner = self.parenthesized(|this| {
                    this.nested(|this| {
                        if this.at(TokenKind::LeftBrace) { this.statement_expression() } else { this.expression() }
                    })
                })?;
                Ok(self.check.parenthesized(inner))
            }
            (_, Some(keyword @ (Keyword::True | Keyword::False | Keyword::Nullptr))) => {
                self.advance();
                let ty = if keyword == Keyword::Nullptr { Ty::NULLPTR } else { Ty::BOOL };
                Ok(self.check.constant(ty, (keyword == Keyword::True).into(), token.span))
            }
            (_, Some(Keyword::FunctionName)) => {
                self.advance();
                Ok(self.check.function_name(token.span))
            }
            (_, Some(Keyword::Generic)) => self.keyword_form(Self::generic_selection),
            (_, Some(Keyword::VaArg)) => self.keyword_form(Self::next_argument),
            (_, Some(Keyword::Offsetof)) => self.keyword_form(Self::offset_of),
            (_, Some(Keyword::TypesCompatible)) => self.keyword_form(Self::types_compatible),
            (_, Some(Keyword::ChooseExpr)) => self.keyword_form(Self::choose_expression),
            (_, Some(Keyword::ConvertVector)) => self.keyword_form(Self::convert_vector),
            _ => self.expected("an expression"),
        }
    }

    fn identifier(&mut self) -> Parsed<ExprId> {
        let (name, span) = self.name()?;
        if self.at(TokenKind::LeftParen) {
            if self.check.wants(crate::warning::ALLOCA)
                && matches!(&*self.check.text(name), "alloca" | "__builtin_alloca")
            {
                self.check.warn(crate::warning::ALLOCA, span, "use of 'alloca'");
            }
            let is_declared = self.check.scopes.find(Space::Ordinary, name).is_some();
            if self.check.names_builtin(name, is_declared) {
                let (arguments, end) = self.arguments()?;
                return Ok(self.check.builtin_call(name, &arguments, span.to(end)));
            }
            if !is_declared {
                self.check.declare_implicitly(name, span);
            }
        }
        Ok(self.check.identifier(name, span))
    }

    pub(super) fn string(&mut self) -> Parsed<ExprId> {
        let start = self.position;
        while self.eat(TokenKind::String) {}
        if self.position == start {
            return self.expected("a string literal");
        }
        Ok(self.check.string_literal(&self.tokens[start..self.position]))
    }

    pub(super) fn string_text(&mut self) -> Parsed<String> {
        let literal = self.string()?;
        match self.check.string_text(literal) {
            Some(text) => Ok(text),
            None => self.stop(self.check.span(literal), "expected a string literal without a prefix"),
        }
    }

    /// keyword `(` inner `)`
    fn keyword_form(&mut self, inner: fn(&mut Self, Span) -> Parsed<ExprId>) -> Parsed<ExprId> {
        let (span, mark) = (self.advance().span, self.check.sizes_mark());
        let value = self.parenthesized(|this| this.nested(|this| inner(this, span)))?;
        Ok(self.check.after_sizes(mark, value))
    }

    /// `,` type-name
    fn type_argument(&mut self) -> Parsed<Ty> {
        self.expect(TokenKind::Comma)?;
        self.type_name()
    }

    /// assignment (`,` (type-name | `default`) `:` assignment)+
    fn generic_selection(&mut self, span: Span) -> Parsed<ExprId> {
        let control = self.unevaluated(true, Self::assignment)?;
        let control = self.check.rvalue(control);
        let ty = self.check.ty(control);
        let (mut chosen, mut default) = (None, None);
        while self.eat(TokenKind::Comma) {
            let at = self.token.span;
            let association = if self.eat_keyword(Keyword::Default) { None } else { Some(self.type_name()?) };
            let matches = association.is_some_and(|association| self.check.types.compatible(association, ty));
            self.expect(TokenKind::Colon)?;
            let value = self.unevaluated(!matches, Self::assignment)?;
            let slot = if association.is_none() { &mut default } else { &mut chosen };
            if (matches || association.is_none()) && slot.replace(value).is_some() && !self.check.types.is_error(ty) {
                self.check.error(at, "this association of '_Generic' repeats an earlier one");
            }
        }
        let message = || format!("no association of '_Generic' is compatible with {}", self.check.quote(ty));
        Ok(chosen.or(default).ok_or_else(message).unwrap_or_else(|message| self.check.fail(span, message)))
    }

    /// assignment `,` type-name
    fn next_argument(&mut self, span: Span) -> Parsed<ExprId> {
        let (list, ty) = (self.assignment()?, self.type_argument()?);
        Ok(self.check.next_argument(list, ty, span))
    }

    /// assignment `,` type-name
    fn convert_vector(&mut self, span: Span) -> Parsed<ExprId> {
        let (vector, ty) = (self.assignment()?, self.type_argument()?);
        Ok(self.check.convert_vector(vector, ty, span))
    }

    /// type-name `,` identifier (`.` identifier | `[` expression `]`)*
    fn offset_of(&mut self, span: Span) -> Parsed<ExprId> {
        let ty = self.type_name()?;
        self.expect(TokenKind::Comma)?;
        let (origin, (name, at)) = (self.check.origin(ty, span), self.name()?);
        let first = self.check.member(origin, name, false, at);
        let member = self.postfix(first)?;
        Ok(self.check.offset_of(member, span))
    }

    /// type-name `,` type-name
    fn types_compatible(&mut self, span: Span) -> Parsed<ExprId> {
        let mark = self.check.sizes_mark();
        let (left, right) = (self.type_name()?, self.type_argument()?);
        self.check.take_sizes(mark);
        Ok(self.check.constant(Ty::INT, self.check.types.compatible_unqualified(left, right).into(), span))
    }

    /// assignment `,` assignment `,` assignment
    fn choose_expression(&mut self, _: Span) -> Parsed<ExprId> {
        let condition = self.assignment()?;
        let takes_first = self.check.integer_constant(condition, "the condition of '__builtin_choose_expr'") != Some(0);
        self.expect(TokenKind::Comma)?;
        let first = self.unevaluated(!takes_first, Self::assignment)?;
        self.expect(TokenKind::Comma)?;
        let second = self.unevaluated(takes_first, Self::assignment)?;
        Ok(if takes_first { first } else { second })
    }
}
