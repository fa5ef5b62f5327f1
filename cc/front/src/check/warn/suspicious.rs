//! Warnings about expressions that are valid but probably not what was meant.

use zsim_diag::{Diagnostic, Span};

use crate::check::Checker;
use crate::tree::{ExprId, ExprKind};
use crate::warning;

impl Checker<'_> {
    /// Checks the condition of a statement, and gives its truth.
    pub fn statement_condition(&mut self, expr: ExprId) -> ExprId {
        if matches!(self.kind(expr), ExprKind::Assign { .. }) && !self.exprs[expr].is_parenthesized {
            let diagnostic =
                Diagnostic::warning(warning::PARENTHESES, self.span(expr), "assignment used as a condition");
            self.emit(diagnostic.help("use '==' to compare, or put parentheses round the assignment"));
        }
        self.condition(expr)
    }

    pub fn report_constant_address(&mut self, condition: ExprId) {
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

    pub fn report_string_comparison(&mut self, operands: [ExprId; 2], at: Span) {
        if operands.iter().any(|&operand| self.as_string(operand).is_some()) && self.is_written(at) {
            self.warn(warning::ADDRESS, at, "comparison with a string literal compares addresses; use strcmp");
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

    pub fn report_escaping_address(&mut self, value: ExprId) {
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
