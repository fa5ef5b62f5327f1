//! Comparisons that cannot come out both ways, or that compare what they should not.

use zsim_diag::Span;
use zsim_ir::Op;
use zsim_preprocess::TokenKind;

use super::range::{Interval, keeps_every_value};
use crate::check::Checker;
use crate::tree::{ExprId, ExprKind};
use crate::types::{Integer, Ty, TypeKind};
use crate::warning;

/// The result of comparing any value in `a` with any in `b`, if it is always the same.
fn fixed_result(operator: TokenKind, a: Interval, b: Interval) -> Option<bool> {
    let is_less = |a: Interval, b: Interval| match () {
        _ if a.high < b.low => Some(true),
        _ if a.low >= b.high => Some(false),
        _ => None,
    };
    match operator {
        TokenKind::Less => is_less(a, b),
        TokenKind::Greater => is_less(b, a),
        TokenKind::GreaterEqual => is_less(a, b).map(|result| !result),
        TokenKind::LessEqual => is_less(b, a).map(|result| !result),
        _ => (a.high < b.low || b.high < a.low).then_some(operator == TokenKind::BangEqual),
    }
}

impl Checker<'_> {
    /// Checks a comparison of real numbers, before they are converted to their `common` type.
    pub fn report_comparison(&mut self, operator: TokenKind, common: Ty, operands: [ExprId; 2], at: Span) {
        let is_equality = matches!(operator, TokenKind::EqualEqual | TokenKind::BangEqual);
        if self.types.is_float(common) {
            if is_equality {
                self.warn_user_evaluated(warning::FLOAT_EQUAL, at, "floating-point values are compared for equality");
            }
            for operand in operands {
                self.report_double_promotion(operand, common);
            }
            return;
        }
        self.report_mixed_signs("comparison of", is_equality, common, operands, at);
        self.report_limited_range(operator, common, operands, at);
        self.report_tautology(is_equality, operands, at);
        if let [Some(a), Some(b)] = operands.map(|operand| self.enumeration_of(operand))
            && a != b
        {
            self.warn_user(warning::ENUM_COMPARE, at, "comparison between two different enumerations");
        }
    }

    /// A value that may be negative, and is converted to an unsigned type to match the other.
    pub fn report_mixed_signs(&mut self, what: &str, is_equality: bool, common: Ty, operands: [ExprId; 2], at: Span) {
        let Some(integer) = self.types.integer(common).filter(|integer| !integer.signed) else { return };
        if !self.wants(warning::SIGN_COMPARE) || operands.iter().all(|&operand| self.folded(operand).is_some()) {
            return;
        }
        let [Some(a), Some(b)] = operands.map(|operand| self.interval(operand)) else { return };
        let as_signed = Interval::of(Integer { signed: true, ..integer });
        let is_harmless = is_equality && a.is_within(as_signed) && b.is_within(as_signed);
        if (a.low < 0 || b.low < 0) && !is_harmless {
            let [a, b] = operands.map(|operand| self.quote_type_of(operand));
            self.warn_user_evaluated(
                warning::SIGN_COMPARE,
                at,
                format!("{what} integers of different signs: {a} and {b}"),
            );
        }
    }

    /// A comparison with a constant that the other operand's type decides.
    fn report_limited_range(&mut self, operator: TokenKind, common: Ty, [left, right]: [ExprId; 2], at: Span) {
        let (constant, other) = match (self.folded_integer(left), self.folded_integer(right)) {
            (Some(constant), None) => (constant, self.unwidened(right)),
            (None, Some(constant)) => (constant, self.unwidened(left)),
            _ => return,
        };
        let kind = if self.types.is_bool(self.ty(other)) { warning::BOOL_COMPARE } else { warning::TYPE_LIMITS };
        let (TypeKind::Int(own), Some(common)) = (self.types.kind(self.ty(other)), self.types.integer(common)) else {
            return;
        };
        // gcc lets a type's own limits by, since portable code tests them, but for an unsigned one's 0.
        let is_checked = own.bits < common.bits || (!own.signed && constant == 0);
        let keeps_values = common.holds(constant) && keeps_every_value(own, common);
        if !self.wants(kind) || !is_checked || !keeps_values || !self.is_written(at) {
            return;
        }
        let (values, constant) = (Interval::of(own), Interval::point(constant));
        let (a, b) = if self.folded(left).is_some() { (constant, values) } else { (values, constant) };
        if let Some(result) = fixed_result(operator, a, b) {
            let message = format!("comparison is always {result}, given the range of {}", self.quote_type_of(other));
            self.warn_evaluated(kind, at, message);
        }
    }

    /// `x == x`, and `(x & 4) == 3`.
    fn report_tautology(&mut self, is_equality: bool, [left, right]: [ExprId; 2], at: Span) {
        let is_written = [at, self.span(left), self.span(right)].into_iter().all(|span| self.is_written(span));
        if !self.wants(warning::TAUTOLOGICAL_COMPARE) || !is_written || self.folded(left).is_some() {
            return;
        }
        let are_spelt_alike = || self.sources.spelling(self.span(left)) == self.sources.spelling(self.span(right));
        if self.are_alike(left, right) && are_spelt_alike() {
            self.warn_evaluated(warning::TAUTOLOGICAL_COMPARE, at, "a value is compared with itself");
        } else if let ExprKind::Binary(op @ (Op::And | Op::Or), _, mask, _) = *self.kind(left)
            && let (Some(mask), Some(wanted)) = (self.folded_integer(mask), self.folded_integer(right))
            && is_equality
            && mask >= 0
            && wanted >= 0
            && wanted != if op == Op::And { wanted & mask } else { wanted | mask }
        {
            self.warn_evaluated(warning::TAUTOLOGICAL_COMPARE, at, "these bits can never equal the constant");
        }
    }
}
