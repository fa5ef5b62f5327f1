//! Assignment, and conversion as if by assignment (C17 6.5.16).

use zsim_diag::{Diagnostic, Span, Warning};
use zsim_preprocess::TokenKind;

use super::Checker;
use super::node::Lets;
use crate::tree::{ExprId, ExprKind};
use crate::types::{Qualifiers, Ty, TypeKind};
use crate::warning;

/// Why a value is converted, for the wording of messages.
#[derive(Clone, Copy, Debug)]
pub enum Purpose {
    Assignment,
    Initialization,
    Argument(usize),
    Return,
}

impl Checker<'_> {
    /// Whether an expression can be assigned to. If not, says why.
    pub(super) fn is_modifiable(&mut self, target: ExprId, at: Span) -> bool {
        let ty = self.ty(target);
        let message = if self.types.is_error(ty) {
            return false;
        } else if !self.exprs[target].is_lvalue {
            "expression is not assignable".to_owned()
        } else if self.types.is_array(ty) || !self.types.is_complete(ty) {
            format!("a value of type {} is not assignable", self.quote(ty))
        } else if ty.is(Qualifiers::CONST) {
            if let ExprKind::Object(id) = *self.kind(target) {
                let object = &self.objects[id];
                let message =
                    format!("cannot assign to variable '{}' with const-qualified type {}", object.name, self.quote(ty));
                self.emit(Diagnostic::error(at, message).note(object.span, "declared here"));
                return false;
            }
            format!("cannot assign to a read-only location of type {}", self.quote(ty))
        } else if self.types.layout(ty).is_some_and(|layout| layout.has_const_member) {
            format!("cannot assign to {}, which has a const-qualified member", self.quote(ty))
        } else {
            return true;
        };
        self.error(at, message);
        false
    }

    pub fn assign(&mut self, target: ExprId, value: ExprId, at: Span) -> ExprId {
        let (span, ty) = (self.span(target).to(self.span(value)), self.ty(target).unqualified());
        if !self.is_modifiable(target, at) {
            return self.invalid(span);
        }

        self.report_unsequenced(&[target, value], at);
        let value = self.coerce_into(value, ty, self.bit_width(target), Purpose::Assignment);
        self.add(ExprKind::Assign { target, value }, ty, span)
    }

    /// `target OP= operand`. As in gcc, the operand's effects come before the target is read.
    pub fn compound_assign(&mut self, operator: TokenKind, target: ExprId, operand: ExprId, at: Span) -> ExprId {
        let (span, mut lets) = (self.span(target).to(self.span(operand)), Lets::default());
        let mut operand = self.rvalue(operand);
        if self.exprs[operand].has_effects {
            operand = self.share(&mut lets, operand);
        }
        let update = self.update(target, false, at, |this, old| this.operate(operator, old, operand, at));
        let result = self.bind(lets, update);
        self.spanning(result, span)
    }

    /// `++` or `--`, where `operator` is `+` or `-`.
    pub fn increment(&mut self, operator: TokenKind, target: ExprId, is_postfix: bool, at: Span) -> ExprId {
        let span = if is_postfix { self.span(target).to(at) } else { at.to(self.span(target)) };
        let one = self.number(Ty::INT, 1);
        self.report_bool_operation(if operator == TokenKind::Plus { "++" } else { "--" }, target, at);
        let update = self.update(target, is_postfix, at, |this, old| this.operate(operator, old, one, at));
        self.spanning(update, span)
    }

    /// Replaces what `target` holds with a function of it, and evaluates `target` only once.
    pub(super) fn update(
        &mut self,
        target: ExprId,
        yields_old: bool,
        at: Span,
        new_value: impl FnOnce(&mut Self, ExprId) -> ExprId,
    ) -> ExprId {
        if !self.is_modifiable(target, at) {
            return self.invalid(at);
        }
        let ty = self.ty(target).unqualified();
        let old = self.derived(ExprKind::Shared(target), ty, target);
        let value = new_value(self, old);
        let value = self.spanning(value, at);
        let value = self.coerce_into(value, ty, self.bit_width(target), Purpose::Assignment);
        self.derived(ExprKind::Update { target, value, yields_old }, ty, target)
    }

    /// Converts as if by assignment.
    pub(super) fn coerce(&mut self, expr: ExprId, to: Ty, purpose: Purpose) -> ExprId {
        self.coerce_into(expr, to, None, purpose)
    }

    /// The same, for a value that is to be stored in a bit-field, if there is a `width`.
    pub(super) fn coerce_into(&mut self, expr: ExprId, to: Ty, width: Option<u32>, purpose: Purpose) -> ExprId {
        let value = self.rvalue(expr);
        let (from, to) = (self.ty(value), to.unqualified());
        if from == to && width.is_none() {
            return value;
        }
        self.report_loose_assignment(value, to);
        let problem = match (self.types.kind(from), self.types.kind(to)) {
            (TypeKind::Error, _) | (_, TypeKind::Error) => None,
            _ if self.types.is_arithmetic(from) && self.types.is_arithmetic(to) => {
                self.report_conversion(value, to, width);
                return self.convert(value, to);
            }
            (_, TypeKind::Pointer(_) | TypeKind::Nullptr) if self.is_null_pointer(value) => None,
            (TypeKind::Pointer(source), TypeKind::Pointer(target)) => {
                self.report_function_as_object(source, target, self.span(value));
                self.pointer_problem(source, target)
            }
            _ if self.types.is_pointer(from) && self.types.is_bool(to) => None,
            (TypeKind::Pointer(_), _) if self.types.is_integer(to) => {
                Some((Some(warning::INT_CONVERSION), "makes an integer from a pointer without a cast"))
            }
            (_, TypeKind::Pointer(_)) if self.types.is_integer(from) => {
                Some((Some(warning::INT_CONVERSION), "makes a pointer from an integer without a cast"))
            }
            (TypeKind::Record(a), TypeKind::Record(b)) if a == b => None,
            _ if self.are_like_vectors(from, to) => None,
            _ => Some((None, "mixes incompatible types")),
        };
        if let Some((kind, what)) = problem {
            let (from, to) = (self.quote(from), self.quote(to));
            let message = match purpose {
                Purpose::Assignment => format!("assigning to {to} from {from} {what}"),
                Purpose::Initialization => format!("initializing {to} with {from} {what}"),
                Purpose::Argument(index) => format!("passing {from} as argument {} of type {to} {what}", index + 1),
                Purpose::Return => format!("returning {from} from a function with result type {to} {what}"),
            };
            match kind {
                Some(kind) => self.warn(kind, self.span(value), message),
                None => return self.fail(self.span(value), message),
            }
        }
        self.convert(value, to)
    }

    /// What is wrong with a pointer to `source` becoming one to `target`. Without a warning, it is an error.
    pub(super) fn pointer_problem(&self, source: Ty, target: Ty) -> Option<(Option<Warning>, &'static str)> {
        let types = &self.types;
        if source.qualifiers.space != target.qualifiers.space {
            return Some((None, "changes the address space"));
        }
        if !types.is_void(source) && !types.is_void(target) && !types.compatible_unqualified(source, target) {
            let rank = |ty| types.integer(ty).map(|integer| integer.rank.max(crate::types::Rank::Char));
            let differ_in_sign =
                rank(source).is_some() && rank(source) == rank(target) && types.bits(source) == types.bits(target);
            return Some(match differ_in_sign {
                true => (Some(warning::POINTER_SIGN), "mixes pointers to integers of different sign"),
                false => (Some(warning::INCOMPATIBLE_POINTERS), "mixes incompatible pointer types"),
            });
        }
        let loses = |qualifier| source.is(qualifier) && !target.is(qualifier);
        (loses(Qualifiers::CONST) || loses(Qualifiers::VOLATILE))
            .then_some((Some(warning::DISCARDED_QUALIFIERS), "discards qualifiers"))
    }
}
