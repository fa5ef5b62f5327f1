//! The conditional operator (C17 6.5.15).

use zsim_diag::Span;

use super::Checker;
use super::node::Lets;
use crate::tree::ExprId;
use crate::types::{Ty, TypeKind};
use crate::warning;

impl Checker<'_> {
    /// Without `then`, this is GNU C's `a ?: b`.
    pub fn conditional(&mut self, condition: ExprId, then: Option<ExprId>, otherwise: ExprId, at: Span) -> ExprId {
        let span = self.span(condition).to(self.span(otherwise));
        let mut lets = Lets::default();
        let (condition, then) = match then {
            Some(then) => (condition, self.rvalue(then)),
            None => {
                self.extension(at, "leaving out the middle operand of '?:'");
                let value = self.rvalue(condition);
                let shared = self.share(&mut lets, value);
                (shared, shared)
            }
        };
        let (truth, otherwise) = (self.condition(condition), self.rvalue(otherwise));
        if let Some(failed) = self.failed(&[truth, then, otherwise]) {
            return failed;
        }
        let Some(ty) = self.merged_type(then, otherwise, at) else {
            let (a, b) = (self.quote_type_of(then), self.quote_type_of(otherwise));
            return self.fail(at, format!("incompatible operand types ({a} and {b})"));
        };
        let [then, otherwise] = [then, otherwise].map(|arm| self.convert(arm, ty));
        let mut result = self.choose(truth, then, otherwise);
        if self.folded(truth).is_some() {
            result = self.retype(result, ty);
        }
        let result = self.bind(lets, result);
        self.spanning(result, span)
    }

    fn merged_type(&mut self, then: ExprId, otherwise: ExprId, at: Span) -> Option<Ty> {
        let (a, b) = (self.ty(then), self.ty(otherwise));
        if self.types.is_arithmetic(a) && self.types.is_arithmetic(b) {
            let common = self.common_type(then, otherwise);
            self.report_mixed_signs("'?:' chooses between", false, common, [then, otherwise], at);
            self.report_operand_conversion(then, common, at);
            self.report_operand_conversion(otherwise, common, at);
            return Some(common);
        }
        if self.types.is_void(a) != self.types.is_void(b) {
            self.extension(at, "'?:' with only one operand of type 'void'");
        }
        let mismatch = |this: &mut Self, kind, what: &str| {
            this.warn(kind, at, format!("{what} in conditional expression ({} and {})", this.quote(a), this.quote(b)));
        };
        Some(match (self.types.kind(a), self.types.kind(b)) {
            (TypeKind::Void, _) | (_, TypeKind::Void) => Ty::VOID,
            (TypeKind::Pointer(_), _) if self.is_null_pointer(otherwise) => a,
            (_, TypeKind::Pointer(_)) if self.is_null_pointer(then) => b,
            (TypeKind::Pointer(x), TypeKind::Pointer(y)) if x.qualifiers.space == y.qualifiers.space => {
                let target = if self.types.compatible_unqualified(x, y) {
                    self.types.composite(x, y)
                } else {
                    if !self.types.is_void(x) && !self.types.is_void(y) {
                        mismatch(self, warning::INCOMPATIBLE_POINTERS, "pointer type mismatch");
                    }
                    Ty::VOID
                };
                self.types.pointer(target.with(x.qualifiers).with(y.qualifiers))
            }
            (TypeKind::Pointer(_), _) | (_, TypeKind::Pointer(_))
                if self.types.is_integer(a) || self.types.is_integer(b) =>
            {
                mismatch(self, warning::INT_CONVERSION, "pointer and integer mismatch");
                if self.types.is_integer(a) { b } else { a }
            }
            _ if self.types.compatible_unqualified(a, b) || self.are_like_vectors(a, b) => a,
            _ => return None,
        })
    }
}
