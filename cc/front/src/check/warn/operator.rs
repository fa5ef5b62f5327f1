//! Operators that bind, shift or decide otherwise than they seem to.

use zsim_diag::Span;
use zsim_preprocess::TokenKind::{self, *};

use crate::check::Checker;
use crate::tree::{ExprId, Written};
use crate::types::{Integer, Ty};
use crate::{Standard, warning};

fn is_comparison(operator: TokenKind) -> bool {
    matches!(operator, EqualEqual | BangEqual | Less | Greater | LessEqual | GreaterEqual)
}

/// Whether readers are apt to mistake how `inner` groups as an operand of `outer`.
fn needs_parentheses(outer: TokenKind, inner: TokenKind) -> bool {
    let is_sum = matches!(inner, Plus | Minus);
    match outer {
        PipePipe => inner == AmpAmp,
        ShiftLeft | ShiftRight => is_sum,
        Pipe => is_sum || matches!(inner, Amp | Caret) || is_comparison(inner),
        Caret => is_sum || inner == Amp || is_comparison(inner),
        Amp => is_sum || is_comparison(inner),
        _ => is_comparison(outer) && is_comparison(inner),
    }
}

impl Checker<'_> {
    /// Checks any binary operator, with its operands as they are written.
    pub fn report_binary(&mut self, operator: TokenKind, left: ExprId, right: ExprId, at: Span) {
        for operand in [left, right] {
            if let Written::Binary(inner) = self.bare(operand)
                && needs_parentheses(operator, inner)
            {
                let message = format!(
                    "'{}' has lower precedence than {}",
                    operator.text(),
                    match is_comparison(inner) {
                        true => "a comparison".to_owned(),
                        false => format!("'{}'", inner.text()),
                    }
                );
                self.warn_user(warning::PARENTHESES, at, message + "; add parentheses");
                break;
            }
        }
        if self.bare(left) == Written::Unary(Bang) {
            self.report_negated_operand(operator, left, right, at);
        }
        match operator {
            AmpAmp | PipePipe => self.report_logical_operands(operator, left, right, at),
            Slash => self.report_divided_size(left, right, at),
            _ => {}
        }
        if !matches!(operator, AmpAmp | PipePipe) {
            self.report_unsequenced(&[left, right], at);
        }
    }

    /// `!a == b` and `!a & b`
    fn report_negated_operand(&mut self, operator: TokenKind, left: ExprId, right: ExprId, at: Span) {
        let is_right_truth = self.is_truth(right)
            || self.exprs[right].written == Written::Unary(Bang)
            || self.folded_integer(right).is_some_and(|value| value == 0 || value == 1);
        // `!!a` is meant to be a truth value.
        let is_double = self.sources.spelling(self.span(left)).starts_with(b"!!") || !self.is_written(at);
        if is_right_truth || is_double {
            return;
        }
        let kind = match operator {
            Amp | Pipe => warning::PARENTHESES,
            _ if is_comparison(operator) => warning::LOGICAL_NOT,
            _ => return,
        };
        self.warn(kind, at, format!("'!' applies only to the left operand of '{}'", operator.text()));
    }

    fn report_logical_operands(&mut self, operator: TokenKind, left: ExprId, right: ExprId, at: Span) {
        let is_written = [at, self.span(left), self.span(right)].into_iter().all(|span| self.is_written(span));
        if !self.wants(warning::LOGICAL_OPERATOR) || !is_written || self.folded(left).is_some() {
            return;
        }
        if self.folded_integer(right).is_some_and(|value| value != 0 && value != 1) && !self.is_truth(left) {
            let message = format!("'{}' is applied to a constant that is not a truth value", operator.text());
            self.warn(warning::LOGICAL_OPERATOR, at, message);
        } else if self.are_alike(left, right) {
            self.warn(warning::LOGICAL_OPERATOR, at, format!("the operands of '{}' are the same", operator.text()));
        }
    }

    /// `sizeof p / sizeof *p`, where `p` is no array.
    fn report_divided_size(&mut self, left: ExprId, right: ExprId, at: Span) {
        if let (Written::SizeOf(whole), Written::SizeOf(part)) = (self.exprs[left].written, self.exprs[right].written)
            && let Some(target) = self.types.pointee(self.ty(whole))
            && self.types.compatible_unqualified(target, self.ty(part))
        {
            let message = "this divides the size of a pointer, and does not give the length of an array";
            self.warn_user_evaluated(warning::SIZEOF_POINTER_DIVISION, at, message);
        }
    }

    /// Checks a shift of `value`, which is promoted to `ty`.
    pub fn report_shift(&mut self, operator: TokenKind, ty: Ty, value: ExprId, count: ExprId, at: Span) {
        let Some(integer) = self.types.integer(ty) else { return };
        let (value, count, width) = (self.folded_integer(value), self.folded_integer(count), integer.bits);
        if let Some(count) = count.filter(|count| !(0..width.into()).contains(count)) {
            let kind = if count < 0 { warning::SHIFT_COUNT_NEGATIVE } else { warning::SHIFT_COUNT };
            let message = format!("shift count {count} is out of range for the {width} bits of {}", self.quote(ty));
            return self.warn_evaluated(kind, at, message);
        }
        let Some(value) = value.filter(|_| operator == ShiftLeft && integer.signed && !self.wrapping) else { return };
        if value < 0 && self.options.standard >= Standard::C99 {
            self.warn_user_evaluated(warning::SHIFT_NEGATIVE_VALUE, at, "left shift of a negative value");
        }
        let Some(count) = count.filter(|_| width <= 64) else { return };
        let exact = value << count;
        if !integer.holds(exact) {
            let reaches_only_sign = Integer { signed: false, ..integer }.holds(exact);
            let kind = if reaches_only_sign { warning::SHIFT_INTO_SIGN } else { warning::SHIFT_OVERFLOW };
            let message = format!("{value} << {count} does not fit the {width} bits of {}", self.quote(ty));
            if self.options.standard >= Standard::C99 {
                self.warn_evaluated(kind, at, message);
            }
        }
    }

    /// `~`, `++` or `--` of a truth value.
    pub fn report_bool_operation(&mut self, operator: &str, operand: ExprId, at: Span) {
        let is_truth =
            matches!(self.exprs[operand].written, Written::Unary(Bang) | Written::Binary(_)) && self.is_truth(operand);
        if is_truth || self.types.is_bool(self.ty(operand)) {
            self.warn_user(warning::BOOL_OPERATION, at, format!("'{operator}' is applied to a truth value"));
        }
    }

    /// A product or a signed shift that is used as a condition.
    pub fn report_arithmetic_condition(&mut self, condition: ExprId) {
        let Written::Binary(operator @ (Star | ShiftLeft)) = self.exprs[condition].written else { return };
        let (span, ty) = (self.span(condition), self.ty(condition));
        let is_written = self.is_written(span) && self.is_written(span.after());
        if is_written && self.folded(condition).is_none() && (operator == Star || self.types.is_signed(ty)) {
            self.warn(
                warning::INT_IN_BOOL_CONTEXT,
                span,
                format!("the result of '{}' is used as a condition", operator.text()),
            );
        }
    }

    pub fn report_subscript(&mut self, index: ExprId) {
        if self.types.kind(self.ty(index)) == self.types.kind(Ty::CHAR) && self.folded(index).is_none() {
            self.warn_user(warning::CHAR_SUBSCRIPTS, self.span(index), "a subscript of type 'char' may be negative");
        }
    }
}
