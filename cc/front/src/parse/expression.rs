//! Operators, from the comma down to the postfix ones.

use smallvec::SmallVec;
use zsim_diag::Span;
use zsim_preprocess::TokenKind::{self, *};

use super::{Parsed, Parser};
use crate::keyword::Keyword;
use crate::tree::ExprId;
use crate::types::Ty;

/// Higher binds tighter. 0 is not a binary operator.
fn precedence(kind: TokenKind) -> u8 {
    match kind {
        PipePipe => 1,
        AmpAmp => 2,
        Pipe => 3,
        Caret => 4,
        Amp => 5,
        EqualEqual | BangEqual => 6,
        Less | Greater | LessEqual | GreaterEqual => 7,
        ShiftLeft | ShiftRight => 8,
        Plus | Minus => 9,
        Star | Slash | Percent => 10,
        _ => 0,
    }
}

/// The operator inside a compound assignment.
fn assigned_operator(kind: TokenKind) -> Option<TokenKind> {
    Some(match kind {
        PlusEqual => Plus,
        MinusEqual => Minus,
        StarEqual => Star,
        SlashEqual => Slash,
        PercentEqual => Percent,
        AmpEqual => Amp,
        PipeEqual => Pipe,
        CaretEqual => Caret,
        ShiftLeftEqual => ShiftLeft,
        ShiftRightEqual => ShiftRight,
        _ => return None,
    })
}

impl Parser<'_> {
    /// expression: assignment (`,` assignment)*
    pub(super) fn expression(&mut self) -> Parsed<ExprId> {
        let mut left = self.assignment()?;
        while self.eat(Comma) {
            let right = self.assignment()?;
            left = self.check.comma(left, right);
        }
        Ok(left)
    }

    /// assignment: conditional (assignment-operator assignment)?
    pub(super) fn assignment(&mut self) -> Parsed<ExprId> {
        let target = self.conditional()?;
        let operator = assigned_operator(self.token.kind);
        if operator.is_none() && !self.at(Equal) {
            return Ok(target);
        }
        let at = self.advance().span;
        let value = self.nested(Self::assignment)?;
        Ok(match operator {
            Some(operator) => self.check.compound_assign(operator, target, value, at),
            None => self.check.assign(target, value, at),
        })
    }

    /// conditional: (binary `?` expression? `:`)* binary
    pub(super) fn conditional(&mut self) -> Parsed<ExprId> {
        let mut last = self.binary(1)?;
        if !self.at(Question) {
            return Ok(last);
        }
        let (mut arms, mut is_decided) = (Vec::new(), false);
        while self.at(Question) {
            let (at, known) = (self.advance().span, self.check.folded_integer(last));
            let then = match self.at(Colon) {
                true => None,
                false => Some(self.unevaluated(is_decided || known == Some(0), |this| this.nested(Self::expression))?),
            };
            self.close(Colon, at)?;
            arms.push((last, then, at));
            is_decided |= known.is_some_and(|value| value != 0);
            last = self.unevaluated(is_decided, |this| this.binary(1))?;
        }
        Ok(arms
            .into_iter()
            .rfold(last, |otherwise, (condition, then, at)| self.check.conditional(condition, then, otherwise, at)))
    }

    /// The binary operators of at least this precedence.
    fn binary(&mut self, least: u8) -> Parsed<ExprId> {
        let mut left = self.cast()?;
        while precedence(self.token.kind) >= least {
            let operator = self.advance();
            let is_skipped = matches!(operator.kind, AmpAmp | PipePipe)
                && self.check.folded_integer(left).is_some_and(|value| (value == 0) == (operator.kind == AmpAmp));
            let right = self.unevaluated(is_skipped, |this| this.binary(precedence(operator.kind) + 1))?;
            left = self.check.binary(operator.kind, left, right, operator.span);
        }
        Ok(left)
    }

    fn at_parenthesized_type(&self) -> bool {
        self.at(LeftParen)
            && (self.begins_type_name(self.peek(1)) || self.keyword_of(self.peek(1)) == Some(Keyword::Static))
    }

    /// `(` type-name `)`, or the whole of a postfix expression that starts with a compound literal.
    fn type_or_literal(&mut self) -> Parsed<Result<Ty, ExprId>> {
        let (start, mark) = (self.token.span, self.check.sizes_mark());
        let (is_static, ty) =
            self.parenthesized(|this| Ok((this.eat_keyword(Keyword::Static), this.nested(Self::type_name)?)))?;
        if !self.at(LeftBrace) && !is_static {
            return Ok(Ok(ty));
        }
        self.check.requires(crate::Standard::C99, start, "a compound literal");
        let (sizes, id) = (self.check.take_sizes(mark), self.check.begin_compound_literal(ty, is_static, start));
        let initializer = self.nested(|this| this.initializer(id))?;
        let literal = self.check.finish_compound_literal(id, initializer, sizes, start.to(self.previous()));
        self.postfix(literal).map(Err)
    }

    /// cast: `(` type-name `)` cast | unary
    fn cast(&mut self) -> Parsed<ExprId> {
        if !self.at_parenthesized_type() {
            return self.unary();
        }
        let (start, mark) = (self.token.span, self.check.sizes_mark());
        let ty = match self.type_or_literal()? {
            Ok(ty) => ty,
            Err(literal) => return Ok(literal),
        };
        let operand = self.nested(Self::cast)?;
        let value = self.check.cast(ty, operand, start.to(self.previous()));
        Ok(self.check.after_sizes(mark, value))
    }

    /// unary: unary-operator cast | `&&` identifier | `sizeof` operand | primary postfix*
    fn unary(&mut self) -> Parsed<ExprId> {
        let (kind, at) = (self.token.kind, self.token.span);
        match (kind, self.keyword()) {
            (Plus | Minus | Tilde | Bang | Star | Amp | PlusPlus | MinusMinus, _) => {
                self.advance();
                let operand = self.nested(Self::cast)?;
                Ok(match kind {
                    Star => self.check.dereference(operand, at),
                    Amp => self.check.address_of(operand, at),
                    PlusPlus => self.check.increment(Plus, operand, false, at),
                    MinusMinus => self.check.increment(Minus, operand, false, at),
                    _ => self.check.unary(kind, operand, at),
                })
            }
            (AmpAmp, _) => {
                self.advance();
                let (name, span) = self.name()?;
                Ok(self.check.label_address(name, at.to(span)))
            }
            (_, Some(Keyword::Extension)) => self.extended(|this| this.nested(Self::cast)),
            (_, Some(keyword @ (Keyword::Real | Keyword::Imag))) => {
                self.advance();
                let operand = self.nested(Self::cast)?;
                Ok(self.check.part(operand, keyword == Keyword::Imag, at.to(self.previous())))
            }
            (_, Some(keyword @ (Keyword::Sizeof | Keyword::Alignof))) => self.measure(keyword == Keyword::Sizeof),
            _ => {
                let primary = self.primary()?;
                self.postfix(primary)
            }
        }
    }

    /// (`sizeof` | `_Alignof`) (`(` type-name `)` | unary)
    fn measure(&mut self, is_size: bool) -> Parsed<ExprId> {
        self.report_keyword(if is_size { Keyword::Sizeof } else { Keyword::Alignof }, self.token);
        let (start, mark) = (self.advance().span, self.check.sizes_mark());
        let operand = self.unevaluated(true, |this| {
            this.nested(
                |this| if this.at_parenthesized_type() { this.type_or_literal() } else { this.unary().map(Err) },
            )
        })?;
        let span = start.to(self.previous());
        let value = match (operand, is_size) {
            (Ok(ty), true) => self.check.size_of_type(ty, span),
            (Ok(ty), false) => self.check.align_of_type(ty, span),
            (Err(expr), true) => self.check.size_of(expr, span),
            (Err(expr), false) => self.check.align_of(expr, span),
        };
        if self.check.folded_integer(value).is_some() {
            self.check.take_sizes(mark);
        }
        Ok(self.check.after_sizes(mark, value))
    }

    /// postfix: `[` expression `]` | `(` arguments `)` | `.` identifier | `->` identifier | `++` | `--`
    pub(super) fn postfix(&mut self, mut operand: ExprId) -> Parsed<ExprId> {
        loop {
            let (kind, at) = (self.token.kind, self.token.span);
            operand = match kind {
                LeftBracket => {
                    self.advance();
                    let index = self.nested(Self::expression)?;
                    let span = self.check.span(operand).to(self.close(RightBracket, at)?);
                    self.check.subscript(operand, index, span)
                }
                LeftParen => {
                    let (arguments, end) = self.arguments()?;
                    self.check.call(operand, &arguments, self.check.span(operand).to(end))
                }
                Dot | Arrow => {
                    self.advance();
                    let (name, span) = self.name()?;
                    self.check.member(operand, name, kind == Arrow, span)
                }
                PlusPlus | MinusMinus => {
                    self.advance();
                    self.check.increment(if kind == PlusPlus { Plus } else { Minus }, operand, true, at)
                }
                _ => return Ok(operand),
            };
        }
    }

    /// `(` (assignment (`,` assignment)*)? `)`, and the place of the `)`.
    pub(super) fn arguments(&mut self) -> Parsed<(SmallVec<[ExprId; 8]>, Span)> {
        let mut arguments = SmallVec::new();
        self.parenthesized(|this| {
            while !this.at(RightParen) && arguments.is_empty() || this.eat(Comma) {
                arguments.push(this.nested(Self::assignment)?);
            }
            Ok(())
        })?;
        Ok((arguments, self.previous()))
    }
}
