//! Warnings about expressions that are valid but probably not what was meant.

use zsim_diag::{Diagnostic, Span};
use zsim_ir::Op;
use zsim_preprocess::TokenKind;

use super::Checker;
use crate::tree::{ExprId, ExprKind};
use crate::types::{Integer, Ty};
use crate::warning;

impl Checker<'_> {
    /// Whether the user wrote this where it stands, rather than a macro.
    fn is_written(&self, span: Span) -> bool {
        !self.sources.is_expanded(span)
    }

    /// Checks the condition of a statement, and gives its truth.
    pub fn statement_condition(&mut self, expr: ExprId) -> ExprId {
        if matches!(self.kind(expr), ExprKind::Assign { .. }) && !self.exprs[expr].is_parenthesized {
            let diagnostic =
                Diagnostic::warning(warning::PARENTHESES, self.span(expr), "assignment used as a condition");
            self.emit(diagnostic.help("use '==' to compare, or put parentheses round the assignment"));
        }
        self.condition(expr)
    }

    pub(super) fn report_constant_address(&mut self, condition: ExprId) {
        if let ExprKind::Object(id) = *self.kind(condition)
            && (self.types.is_function(self.ty(condition)) || self.types.is_array(self.ty(condition)))
            && !self.objects[id].name.is_empty()
            && !self.objects[id].attributes.is_weak()
            && self.is_written(self.span(condition))
        {
            let message = format!("the address of '{}' is always true", self.objects[id].name);
            self.warn(warning::ADDRESS, self.span(condition), message);
        }
    }

    pub(super) fn report_string_comparison(&mut self, operands: [ExprId; 2], at: Span) {
        if operands.iter().any(|&operand| self.as_string(operand).is_some()) && self.is_written(at) {
            self.warn(warning::ADDRESS, at, "comparison with a string literal compares addresses; use strcmp");
        }
    }

    /// `a & b == c`
    pub(super) fn report_precedence(&mut self, operator: TokenKind, left: ExprId, right: ExprId, at: Span) {
        let is_bare_comparison = |operand: ExprId| match *self.kind(operand) {
            ExprKind::Unary(Op::ZExt, truth, _) if !self.exprs[operand].is_parenthesized => {
                let starts_alike =
                    self.span(truth).start == self.span(operand).start && !self.exprs[truth].is_parenthesized;
                starts_alike && matches!(self.kind(truth), ExprKind::Binary(op, ..) if op.is_compare())
            }
            _ => false,
        };
        if matches!(operator, TokenKind::Amp | TokenKind::Pipe | TokenKind::Caret)
            && is_bare_comparison(left) != is_bare_comparison(right)
        {
            self.warn(
                warning::PARENTHESES,
                at,
                format!("'{}' has lower precedence than a comparison", operator.text()),
            );
        }
    }

    pub(super) fn report_sign_compare(&mut self, common: Ty, left: ExprId, right: ExprId, at: Span) {
        let may_be_negative = |operand: ExprId| {
            let is_plain = matches!(self.kind(operand), ExprKind::Load(_) | ExprKind::Call(..));
            self.types.is_signed(self.ty(operand)) && self.folded_integer(operand).map_or(is_plain, |value| value < 0)
        };
        if self.types.integer(common).is_some_and(|integer| !integer.signed)
            && ((may_be_negative(left) && self.folded(right).is_none())
                || (may_be_negative(right) && self.folded(left).is_none()))
        {
            let (a, b) = (self.quote_type_of(left), self.quote_type_of(right));
            self.warn_evaluated(
                warning::SIGN_COMPARE,
                at,
                format!("comparison of integers of different signs: {a} and {b}"),
            );
        }
    }

    /// A constant that fits neither the signed nor the unsigned type of the new width.
    pub(super) fn report_changed_constant(&mut self, value: ExprId, converted: ExprId) {
        let (Some(before), Some(after)) = (self.folded_integer(value), self.folded_integer(converted)) else { return };
        let Some(integer) = self.types.integer(self.ty(converted)).filter(|integer| integer.bits > 1) else { return };
        if ![true, false].into_iter().any(|signed| Integer { signed, ..integer }.holds(before)) {
            let (from, to) = (self.quote_type_of(value), self.quote_type_of(converted));
            let message = format!("conversion from {from} to {to} changes the value from {before} to {after}");
            self.warn_evaluated(warning::OVERFLOW, self.span(value), message);
        }
    }

    /// An expression that is evaluated only for its effects.
    pub fn discarded(&mut self, expr: ExprId) -> ExprId {
        let (value, span) = (self.rvalue(expr), self.span(expr));
        let ty = self.ty(value);
        if let ExprKind::Assign { target, .. } = *self.kind(value)
            && let ExprKind::Object(id) = *self.kind(target)
        {
            self.objects[id].assignments += 1;
        }
        if let ExprKind::Call(callee, _) = *self.kind(value)
            && let Some(name) = self.must_use(callee).filter(|_| !self.types.is_void(ty))
        {
            self.warn(warning::UNUSED_RESULT, span, format!("ignoring the result of '{name}', which must be used"));
        } else if !self.exprs[value].has_effects
            && !self.types.is_void(ty)
            && !self.types.is_error(ty)
            && self.is_written(span)
        {
            self.warn_evaluated(warning::UNUSED_VALUE, span, "expression result unused");
        }
        value
    }

    pub(super) fn report_escaping_address(&mut self, value: ExprId) {
        let object = self.addressed(value).and_then(|place| self.root(place)).map(|id| &self.objects[id]);
        if let Some(object) = object.filter(|object| object.is_automatic()) {
            let what = if object.name.is_empty() {
                "a compound literal".to_owned()
            } else {
                format!("local variable '{}'", object.name)
            };
            self.warn(warning::RETURN_LOCAL_ADDRESS, self.span(value), format!("returning the address of {what}"));
        }
    }
}
