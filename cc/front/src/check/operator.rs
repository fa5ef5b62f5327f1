//! The unary and binary operators on numbers (C17 6.5.3 to 6.5.14).

use zsim_diag::Span;
use zsim_ir::{Op, Wrap};
use zsim_preprocess::TokenKind;

use super::Checker;
use crate::tree::{ExprId, ExprKind, Written};
use crate::types::Ty;
use crate::warning;

pub(super) fn is_shift(operator: TokenKind) -> bool {
    matches!(operator, TokenKind::ShiftLeft | TokenKind::ShiftRight)
}

impl Checker<'_> {
    /// The operation that an operator stands for on a real or pointer type, if it applies.
    pub(super) fn primitive(&self, operator: TokenKind, ty: Ty) -> Option<Op> {
        let (unsigned, signed, float) = match operator {
            TokenKind::Plus => (Op::Add, Op::Add, Some(Op::FAdd)),
            TokenKind::Minus => (Op::Sub, Op::Sub, Some(Op::FSub)),
            TokenKind::Star => (Op::Mul, Op::Mul, Some(Op::FMul)),
            TokenKind::Slash => (Op::UDiv, Op::SDiv, Some(Op::FDiv)),
            TokenKind::Percent => (Op::URem, Op::SRem, None),
            TokenKind::Amp => (Op::And, Op::And, None),
            TokenKind::Pipe => (Op::Or, Op::Or, None),
            TokenKind::Caret => (Op::Xor, Op::Xor, None),
            TokenKind::ShiftLeft => (Op::Shl, Op::Shl, None),
            TokenKind::ShiftRight => (Op::LShr, Op::AShr, None),
            TokenKind::EqualEqual => (Op::Eq, Op::Eq, Some(Op::FEq)),
            TokenKind::BangEqual => (Op::Ne, Op::Ne, Some(Op::FNe)),
            TokenKind::Less => (Op::ULt, Op::SLt, Some(Op::FLt)),
            TokenKind::LessEqual => (Op::ULe, Op::SLe, Some(Op::FLe)),
            TokenKind::Greater => (Op::UGt, Op::SGt, Some(Op::FGt)),
            TokenKind::GreaterEqual => (Op::UGe, Op::SGe, Some(Op::FGe)),
            _ => return None,
        };
        if self.types.is_float(ty) { float } else { Some(if self.types.is_signed(ty) { signed } else { unsigned }) }
    }

    /// Any binary operator but the assignments and the comma. `at` is the operator's place.
    pub fn binary(&mut self, operator: TokenKind, left: ExprId, right: ExprId, at: Span) -> ExprId {
        let span = self.span(left).to(self.span(right));
        self.report_binary(operator, left, right, at);
        let result = if matches!(operator, TokenKind::AmpAmp | TokenKind::PipePipe) {
            let (left, right) = (self.condition(left), self.condition(right));
            self.failed(&[left, right]).unwrap_or_else(|| {
                let truth = self.logical(operator == TokenKind::AmpAmp, left, right);
                self.convert(truth, Ty::INT)
            })
        } else {
            let (left, right) = (self.rvalue(left), self.rvalue(right));
            self.operate(operator, left, right, at)
        };
        self.written_as(result, Written::Binary(operator));
        self.spanning(result, span)
    }

    /// As `binary`, on values.
    pub(super) fn operate(&mut self, operator: TokenKind, left: ExprId, right: ExprId, at: Span) -> ExprId {
        let (a, b) = (self.ty(left), self.ty(right));
        let result = if self.types.is_real(a) && self.types.is_real(b) {
            self.real_operation(operator, left, right, at)
        } else if let Some(failed) = self.failed(&[left, right]) {
            return failed;
        } else if self.types.is_pointer(a) || self.types.is_pointer(b) {
            self.pointer_operation(operator, left, right, at)
        } else if self.types.is_arithmetic(a) && self.types.is_arithmetic(b) {
            self.complex_operation(operator, left, right)
        } else {
            self.vector_operation(operator, left, right)
        };
        match result {
            Some(truth) if self.ty(truth) == Ty::BOOL => self.convert(truth, Ty::INT),
            Some(value) => value,
            None => {
                let (a, b) = (self.quote(a), self.quote(b));
                self.fail(at, format!("invalid operands to binary '{}' ({a} and {b})", operator.text()))
            }
        }
    }

    fn real_operation(&mut self, operator: TokenKind, left: ExprId, right: ExprId, at: Span) -> Option<ExprId> {
        let ty = if is_shift(operator) { self.promoted_type(left) } else { self.common_type(left, right) };
        let op = self.primitive(operator, ty)?;
        if is_shift(operator) {
            self.types.integer(self.ty(right))?;
            self.report_shift(operator, ty, left, right, at);
        } else if op.divides() && self.folded(right) == Some(0) {
            self.warn_evaluated(warning::DIVISION_BY_ZERO, at, "division by zero");
        } else if op.is_compare() {
            self.report_comparison(operator, ty, [left, right], at);
        } else {
            self.report_operand_conversion(left, ty, at);
            self.report_operand_conversion(right, ty, at);
        }
        let (left, right) = (self.convert(left, ty), self.convert(right, ty));
        let wrap = if matches!(op, Op::Add | Op::Sub | Op::Mul | Op::SDiv | Op::SRem) {
            self.overflow_of(ty)
        } else {
            Wrap::Wraps
        };
        Some(self.combine_with(op, left, right, wrap))
    }

    /// `+`, `-`, `~` or `!`.
    pub fn unary(&mut self, operator: TokenKind, operand: ExprId, at: Span) -> ExprId {
        let span = at.to(self.span(operand));
        let value = if operator == TokenKind::Bang { self.condition(operand) } else { self.rvalue(operand) };
        if self.failed(&[value]).is_some() {
            return value;
        }
        if operator == TokenKind::Tilde {
            self.report_bool_operation("~", value, at);
        }
        let Some(result) = self.unary_operation(operator, value) else {
            return self
                .fail(at, format!("invalid operand to unary '{}' ({})", operator.text(), self.quote_type_of(value)));
        };
        self.written_as(result, Written::Unary(operator));
        self.spanning(result, span)
    }

    fn unary_operation(&mut self, operator: TokenKind, value: ExprId) -> Option<ExprId> {
        if operator == TokenKind::Bang {
            let opposite = self.not(value);
            return Some(self.convert(opposite, Ty::INT));
        }
        let value = self.promote(value);
        let ty = self.ty(value);
        let lane = self.types.as_vector(ty).map_or(ty, |(lane, _)| lane);
        match operator {
            _ if !self.types.is_arithmetic(lane) => None,
            TokenKind::Plus => Some(self.retype(value, ty)),
            _ if !self.types.is_real(lane) => Some(self.negate_complex(value, operator == TokenKind::Minus)),
            TokenKind::Minus => Some(self.negate(value)),
            _ => self.types.is_integer(lane).then(|| self.apply(Op::Not, value, ty)),
        }
    }

    /// Negates a real number or a vector.
    pub(super) fn negate(&mut self, value: ExprId) -> ExprId {
        let ty = self.ty(value);
        let op = if self.types.value_type(ty).lane_type().is_float() { Op::FNeg } else { Op::Neg };
        self.apply_with(op, value, ty, self.overflow_of(ty))
    }

    pub fn comma(&mut self, left: ExprId, right: ExprId) -> ExprId {
        let span = self.span(left).to(self.span(right));
        let (left, right) = (self.rvalue(left), self.rvalue(right));
        self.add(ExprKind::Comma(left, right), self.ty(right), span)
    }
}
