//! Casts that lose bits, qualifiers or alignment.

use zsim_diag::Span;

use crate::check::Checker;
use crate::tree::{ExprId, ExprKind};
use crate::types::{Qualifiers, Signature, Ty, TypeKind};
use crate::warning;

impl Checker<'_> {
    pub fn report_cast(&mut self, value: ExprId, to: Ty, span: Span) {
        let from = self.ty(value);
        let is_other_width = |ty| matches!(self.types.kind(ty), TypeKind::Int(integer) if integer.bits != 1 && integer.bits != self.types.model.pointer_bits);
        let is_constant = self.folded(value).is_some();
        let finding = match (self.types.pointee(from), self.types.pointee(to)) {
            (Some(source), Some(target)) => return self.report_pointer_cast(value, source, target, span),
            (Some(_), None) if is_other_width(to) && !is_constant => {
                match self.types.bits(to) < self.types.model.pointer_bits {
                    true => (warning::POINTER_TO_INT, "cast to smaller integer type"),
                    false => (warning::POINTER_TO_INT, "cast to larger integer type"),
                }
            }
            (None, Some(_)) if is_other_width(from) && !is_constant => {
                (warning::INT_TO_POINTER, "cast from an integer of another size to")
            }
            _ if self.is_call_of_other_kind(value, to) => {
                (warning::BAD_FUNCTION_CAST, "cast of a function's result to")
            }
            _ => return,
        };
        let (kind, what) = finding;
        self.warn_user(kind, span, format!("{what} {} from {}", self.quote(to), self.quote(from)));
    }

    fn is_call_of_other_kind(&self, value: ExprId, to: Ty) -> bool {
        let kind = |ty| std::mem::discriminant(&self.types.kind(ty));
        matches!(self.kind(value), ExprKind::Call(..)) && !self.types.is_void(to) && kind(self.ty(value)) != kind(to)
    }

    fn report_pointer_cast(&mut self, value: ExprId, source: Ty, target: Ty, span: Span) {
        for (qualifier, name) in [(Qualifiers::CONST, "const"), (Qualifiers::VOLATILE, "volatile")] {
            if source.is(qualifier) && !target.is(qualifier) {
                self.warn_user(
                    warning::CAST_QUALIFIERS,
                    span,
                    format!("cast discards '{name}' from what is pointed to"),
                );
            }
        }
        let are_objects = [source, target].into_iter().all(|ty| self.types.is_complete(ty));
        if are_objects && self.wants(warning::CAST_ALIGN) && self.types.align(target) > self.types.align(source) {
            let message = format!(
                "cast raises the alignment that is needed from {} to {}",
                self.types.align(source),
                self.types.align(target)
            );
            self.warn_user(warning::CAST_ALIGN, span, message);
        }
        if let (Some(a), Some(b)) = (self.types.signature(source), self.types.signature(target))
            && !self.are_called_alike(a, b)
        {
            let message =
                format!("cast between incompatible function types {} and {}", self.quote(source), self.quote(target));
            self.warn_user(warning::CAST_FUNCTION_TYPE, span, message);
        }
        if self.types.is_function(source) != self.types.is_function(target) && !self.is_null_pointer(value) {
            self.extension(span, "a cast between pointers to a function and to an object");
        }
    }

    /// As in gcc, `void (*)(void)` matches everything, and any two pointers match.
    fn are_called_alike(&self, a: &Signature, b: &Signature) -> bool {
        let types = &self.types;
        let is_generic = |function: &Signature| types.is_void(function.result) && function.params.is_empty();
        let matches = |x: Ty, y: Ty| {
            (types.is_pointer(x) && types.is_pointer(y))
                || (types.is_integer(x) && types.is_integer(y) && types.bits(x) == types.bits(y))
                || types.compatible_unqualified(x, y)
        };
        let is_open = |function: &Signature| !function.prototyped || function.variadic;
        let counts_match = a.params.len() == b.params.len() || is_open(a) || is_open(b);
        let params_match = counts_match && a.params.iter().zip(&b.params).all(|(&x, &y)| matches(x, y));
        is_generic(a) || is_generic(b) || (matches(a.result, b.result) && params_match)
    }

    /// `*(int *)&some_float`
    pub fn report_type_punning(&mut self, pointer: ExprId, target: Ty, span: Span) {
        if let ExprKind::Retype(address) = *self.kind(pointer)
            && let ExprKind::AddressOf(place) = *self.kind(address)
            && matches!(self.kind(place), ExprKind::Object(_))
            && self.strict_aliasing
            && self.options.optimize
            && !self.types.may_alias(target)
        {
            let source = self.types.innermost(self.ty(place));
            let class = |ty| {
                let is_checked = self.types.is_real(ty) || self.types.is_pointer(ty);
                let size = self.types.size(ty).filter(|&size| is_checked && size > 1)?;
                Some((size, self.types.is_float(ty), self.types.is_pointer(ty)))
            };
            if class(source).zip(class(target)).is_some_and(|(a, b)| a != b) && !self.types.may_alias(source) {
                let message =
                    format!("reading {} as {} breaks the aliasing rules", self.quote(source), self.quote(target));
                self.warn_user_evaluated(warning::STRICT_ALIASING, span, message);
            }
        }
    }
}
