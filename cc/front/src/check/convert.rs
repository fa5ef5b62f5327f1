//! Conversions (C17 6.3) and casts.

use std::cmp::Ordering;

use zsim_diag::Span;
use zsim_ir::Op;

use super::Checker;
use crate::tree::{ExprId, ExprKind, Intrinsic};
use crate::types::{Precision, Qualifiers, Ty, TypeKind};

impl Checker<'_> {
    /// Reads an lvalue, and turns an array or function into a pointer.
    pub fn rvalue(&mut self, expr: ExprId) -> ExprId {
        let ty = self.ty(expr);
        match self.types.kind(ty) {
            TypeKind::Array(element, _) => self.address(expr, element.with(ty.qualifiers)),
            TypeKind::Function(_) => self.address(expr, ty),
            TypeKind::Error => expr,
            _ if !self.exprs[expr].is_lvalue => expr,
            TypeKind::Void => self.derived(ExprKind::Retype(expr), Ty::VOID, expr),
            TypeKind::Record(_) | TypeKind::Enum(_) if !self.types.is_complete(ty) => {
                self.fail(self.span(expr), format!("cannot use a value of incomplete type {}", self.quote(ty)))
            }
            _ => self.load(expr),
        }
    }

    pub(super) fn load(&mut self, place: ExprId) -> ExprId {
        let ty = self.ty(place);
        let load = self.derived(ExprKind::Load(place), ty.unqualified(), place);
        let is_constexpr = ty.is(Qualifiers::CONST) && self.root(place).is_some_and(|id| self.objects[id].is_constexpr);
        match is_constexpr.then(|| self.evaluate(load)?.as_number()).flatten() {
            Some(bits) => self.constant(ty.unqualified(), bits, self.span(place)),
            None => load,
        }
    }

    pub(super) fn address(&mut self, place: ExprId, target: Ty) -> ExprId {
        let pointer = self.types.pointer(target);
        self.derived(ExprKind::AddressOf(place), pointer, place)
    }

    /// The width of the bit-field whose value this is.
    pub(super) fn bit_width(&self, mut expr: ExprId) -> Option<u32> {
        loop {
            expr = match *self.kind(expr) {
                ExprKind::Member { bits, .. } => return bits.map(|field| field.width.into()),
                ExprKind::Load(inner)
                | ExprKind::Shared(inner)
                | ExprKind::Comma(_, inner)
                | ExprKind::Let(_, inner) => inner,
                ExprKind::Assign { target, .. } | ExprKind::Update { target, .. } => target,
                _ => return None,
            };
        }
    }

    pub(super) fn promoted_type(&mut self, expr: ExprId) -> Ty {
        self.types.promoted(self.ty(expr), self.bit_width(expr))
    }

    pub(super) fn promote(&mut self, expr: ExprId) -> ExprId {
        let ty = self.promoted_type(expr);
        self.convert(expr, ty)
    }

    /// The type of an argument that has no parameter.
    pub(super) fn argument_type(&mut self, ty: Ty, width: Option<u32>) -> Ty {
        match self.types.kind(ty) {
            TypeKind::Float(Precision::Float) => Ty::DOUBLE,
            _ => self.types.promoted(ty.unqualified(), width),
        }
    }

    pub(super) fn common_type(&mut self, left: ExprId, right: ExprId) -> Ty {
        let (left, right) = (self.promoted_type(left), self.promoted_type(right));
        match [left, right].map(|ty| self.types.complex_part(ty)) {
            [None, None] => self.types.common_real(left, right),
            [a, b] => {
                let part = self.types.common_real(a.unwrap_or(left), b.unwrap_or(right));
                self.types.intern(TypeKind::Complex(part))
            }
        }
    }

    /// Whether a scalar value is not zero, as a `_Bool`.
    pub(super) fn truth(&mut self, expr: ExprId) -> ExprId {
        let ty = self.ty(expr);
        match *self.kind(expr) {
            _ if self.types.is_bool(ty) => expr,
            ExprKind::Unary(Op::ZExt, inner, _) | ExprKind::Retype(inner) if self.types.is_integer(self.ty(inner)) => {
                self.truth(inner)
            }
            ExprKind::Unary(Op::SExt, inner, _) => self.truth(inner),
            ExprKind::Intrinsic(Intrinsic::Expect(likely), ref operands) => {
                let inner = self.truth(operands[0]);
                self.intrinsic(Intrinsic::Expect(likely), &[inner], Ty::BOOL, self.span(expr))
            }
            _ if self.types.complex_part(ty).is_some() => self.complex_truth(expr),
            _ => self.combine_number(if self.types.is_float(ty) { Op::FNe } else { Op::Ne }, expr, 0),
        }
    }

    /// Checks an operand that is compared with zero, and gives its truth.
    pub fn condition(&mut self, expr: ExprId) -> ExprId {
        self.report_constant_address(expr);
        self.report_arithmetic_condition(expr);
        let value = self.rvalue(expr);
        if self.failed(&[value]).is_some() {
            return value;
        }
        if !self.types.is_scalar(self.ty(value)) {
            let message = format!("a condition must be a number or a pointer, not {}", self.quote_type_of(value));
            return self.fail(self.span(value), message);
        }
        self.truth(value)
    }

    /// Converts a value to a type that it is known to be convertible to.
    pub(super) fn convert(&mut self, expr: ExprId, to: Ty) -> ExprId {
        let (from, to) = (self.ty(expr), to.unqualified());
        if from == to || self.types.is_error(from) {
            return expr;
        }
        let (source, target) = (self.types.value_type(from), self.types.value_type(to));
        let op = match (self.types.kind(from), self.types.kind(to)) {
            (_, TypeKind::Error) => return self.invalid(self.span(expr)),
            (_, TypeKind::Void) => return self.retype(expr, to),
            (a, b) if a == b => return self.retype(expr, to),
            _ if self.types.is_bool(to) => {
                let truth = self.truth(expr);
                return self.retype(truth, to);
            }
            (TypeKind::Complex(_), _) | (_, TypeKind::Complex(_)) => return self.convert_complex(expr, to),
            _ if source == target => return self.retype(expr, to),
            (TypeKind::Vector(..), _) | (_, TypeKind::Vector(..)) => return self.reinterpret(expr, to),
            _ if source.is_pointer() || target.is_pointer() => return self.convert_address(expr, to),
            _ if source.is_float() && target.is_float() => Op::FConvert,
            // The interpreter checks the range of the narrow type itself.
            _ if source.is_float() && self.options.marks && self.folded(expr).is_none() => {
                [Op::FToU, Op::FToS][usize::from(self.types.is_signed(to))]
            }
            _ if source.is_float() && target.lane_bits() < self.types.model.word_bits => {
                let word = self.convert(expr, Ty::INT);
                return self.convert(word, to);
            }
            _ if source.is_float() => [Op::FToU, Op::FToS][usize::from(self.types.is_signed(to))],
            _ if target.is_float() => [Op::UToF, Op::SToF][usize::from(self.types.is_signed(from))],
            _ => match source.lane_bits().cmp(&target.lane_bits()) {
                Ordering::Less => [Op::ZExt, Op::SExt][usize::from(self.types.is_signed(from))],
                _ => Op::Trunc,
            },
        };
        self.apply(op, expr, to)
    }

    /// To or from a pointer, by way of the unsigned integer of its width.
    fn convert_address(&mut self, expr: ExprId, to: Ty) -> ExprId {
        let address = self.types.size_type();
        if self.types.is_pointer(to) {
            let bits = if self.types.is_pointer(self.ty(expr)) { expr } else { self.convert(expr, address) };
            return self.apply(Op::Bitcast, bits, to);
        }
        let bits = match self.absolute_address(expr) {
            Some(bits) => self.constant(address, bits, self.span(expr)),
            None => self.apply(Op::Bitcast, expr, address),
        };
        self.convert(bits, to)
    }

    pub fn cast(&mut self, to: Ty, operand: ExprId, span: Span) -> ExprId {
        let (value, to) = (self.rvalue(operand), to.unqualified());
        let from = self.ty(value);
        if self.types.is_error(from) || self.types.is_error(to) {
            return self.invalid(span);
        }
        if let Some(union) = self.cast_to_union(to, value) {
            self.extension(span, "a cast to a union");
            return self.spanning(union, span);
        }
        if !self.can_cast(from, to) {
            return self.fail(span, format!("cannot cast {} to {}", self.quote(from), self.quote(to)));
        }
        self.report_cast(value, to, span);
        if self.types.record(to).is_some() {
            self.extension(span, "a cast to a structure or union");
        }
        let mut result = self.convert(value, to);
        if result == value {
            // The result is no longer a bit-field or an assignment.
            result = self.retype(value, to);
        }
        self.spanning(result, span)
    }

    fn can_cast(&self, from: Ty, to: Ty) -> bool {
        let types = &self.types;
        let is_bits = |ty| types.as_vector(ty).is_some() || types.is_integer(ty);
        match (types.kind(from), types.kind(to)) {
            (_, TypeKind::Void) => true,
            (TypeKind::Record(a), TypeKind::Record(b)) => a == b,
            (TypeKind::Vector(..), _) | (_, TypeKind::Vector(..)) => {
                is_bits(from) && is_bits(to) && types.size(from) == types.size(to) && !types.is_bool(to)
            }
            (_, TypeKind::Nullptr) => types.kind(from) == TypeKind::Nullptr,
            _ if types.is_pointer(from) => types.is_pointer(to) || types.is_integer(to),
            _ if types.is_pointer(to) => types.is_integer(from),
            _ => types.is_arithmetic(from) && types.is_arithmetic(to),
        }
    }

    /// GNU C's cast of a member's type to its union.
    fn cast_to_union(&mut self, union: Ty, value: ExprId) -> Option<ExprId> {
        let fields = &self.types.layout(union).filter(|_| self.types.is_union(union))?.fields;
        let member = fields.iter().find(|field| self.types.compatible_unqualified(field.ty, self.ty(value)))?.ty;
        Some(self.union_holding(union, member, value))
    }

    pub fn is_null_pointer(&self, expr: ExprId) -> bool {
        let ty = self.ty(expr);
        match self.types.kind(ty) {
            TypeKind::Nullptr => true,
            TypeKind::Pointer(target) => {
                self.types.is_void(target) && target.qualifiers == Qualifiers::NONE && self.folded(expr) == Some(0)
            }
            _ => self.types.is_integer(ty) && self.folded(expr) == Some(0),
        }
    }
}
