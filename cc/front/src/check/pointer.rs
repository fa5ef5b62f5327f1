//! Arithmetic on pointers, and their comparison.

use zsim_diag::Span;
use zsim_ir::Op;
use zsim_preprocess::TokenKind;

use super::Checker;
use crate::tree::{ExprId, ExprKind};
use crate::types::{Ty, TypeKind};
use crate::warning;

impl Checker<'_> {
    pub(super) fn pointer_operation(
        &mut self,
        operator: TokenKind,
        left: ExprId,
        right: ExprId,
        at: Span,
    ) -> Option<ExprId> {
        let [a, b] = [left, right].map(|operand| self.types.is_integer(self.ty(operand)));
        match operator {
            TokenKind::Plus if a => self.advance(right, left, false, at),
            TokenKind::Plus | TokenKind::Minus if b => self.advance(left, right, operator == TokenKind::Minus, at),
            TokenKind::Minus => self.distance(left, right, at),
            _ => {
                let op = self.primitive(operator, Ty::VOID_POINTER).filter(|op| op.is_compare())?;
                self.compare_pointers(op, left, right, at)
            }
        }
    }

    /// The size of what a pointer points to, as a `ptrdiff_t`. GNU C gives `void` and functions a size of 1.
    fn stride(&mut self, target: Ty, at: Span) -> ExprId {
        if !self.has_size(target) {
            return self.fail(at, format!("arithmetic on a pointer to incomplete type {}", self.quote(target)));
        }
        self.report_sizeless(target, at);
        let size = self.size_value(target);
        self.convert(size, self.types.ptrdiff_type())
    }

    pub(super) fn advance(&mut self, pointer: ExprId, count: ExprId, backwards: bool, at: Span) -> Option<ExprId> {
        let stride = self.stride(self.types.pointee(self.ty(pointer))?, at);
        if self.failed(&[stride]).is_some() {
            return Some(stride);
        }
        let mut bytes = self.convert(count, self.ty(stride));
        if self.folded(stride) != Some(1) {
            bytes = self.combine(Op::Mul, bytes, stride);
        }
        if backwards {
            bytes = self.apply(Op::Neg, bytes, self.ty(bytes));
        }
        Some(self.derived(ExprKind::PointerAdd(pointer, bytes), self.ty(pointer), pointer))
    }

    fn distance(&mut self, left: ExprId, right: ExprId, at: Span) -> Option<ExprId> {
        let (a, b) = (self.types.pointee(self.ty(left))?, self.types.pointee(self.ty(right))?);
        if !self.types.compatible_unqualified(a, b) || a.qualifiers.space != b.qualifiers.space {
            return None;
        }
        let stride = self.stride(a, at);
        if self.failed(&[stride]).is_some() {
            return Some(stride);
        }
        let [left, right] = [left, right].map(|pointer| self.convert(pointer, self.ty(stride)));
        let mut bytes = self.combine(Op::Sub, left, right);
        if let Some(bits) = self.distance_within_object(bytes, left, right) {
            bytes = self.constant(self.ty(bytes), bits, at);
        }
        Some(match self.folded(stride) {
            Some(0 | 1) => bytes,
            // The division is exact, so a shift will do.
            Some(size) if size.is_power_of_two() => self.combine_number(Op::AShr, bytes, size.ilog2().into()),
            _ => self.combine(Op::SDiv, bytes, stride),
        })
    }

    fn distance_within_object(&self, bytes: ExprId, left: ExprId, right: ExprId) -> Option<u128> {
        let is_address = |expr| self.evaluate(expr).is_some_and(|value| value.plus.is_some());
        (is_address(left) && is_address(right)).then(|| self.evaluate(bytes)?.as_number())?
    }

    fn compare_pointers(&mut self, op: Op, left: ExprId, right: ExprId, at: Span) -> Option<ExprId> {
        let (a, b) = (self.ty(left), self.ty(right));
        let mut ty = if self.types.is_pointer(a) { a } else { b };
        match (self.types.kind(a), self.types.kind(b)) {
            _ if self.is_null_pointer(right) && self.types.is_pointer(a) => {}
            _ if self.is_null_pointer(left) && self.types.is_pointer(b) => ty = b,
            (TypeKind::Pointer(x), TypeKind::Pointer(y)) => {
                if x.qualifiers.space != y.qualifiers.space {
                    return None;
                }
                if !self.types.is_void(x) && !self.types.is_void(y) && !self.types.compatible_unqualified(x, y) {
                    let message =
                        format!("comparison of distinct pointer types ({} and {})", self.quote(a), self.quote(b));
                    self.warn(warning::DISTINCT_POINTERS, at, message);
                }
                self.report_function_as_object(x, y, at);
                self.report_string_comparison([left, right], at);
            }
            _ if self.types.is_integer(a) || self.types.is_integer(b) => {
                let message =
                    format!("comparison between pointer and integer ({} and {})", self.quote(a), self.quote(b));
                self.warn(warning::INT_CONVERSION, at, message);
            }
            _ => return None,
        }
        let [left, right] = [left, right].map(|operand| self.convert(operand, ty));
        Some(self.combine(op, left, right))
    }
}
