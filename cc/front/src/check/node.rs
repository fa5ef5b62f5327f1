//! Builds expression nodes from operands that are already checked, and folds those that are constant.
//!
//! Folding happens here, from the leaves up, so an arithmetic constant expression is always a single node.
//! A node takes the span of its first operand until `spanning` gives it another.

use smallvec::SmallVec;
use zsim_diag::Span;
use zsim_ir::{Bits, Op, Wrap};
use zsim_isa::{eval, mask};

use super::Checker;
use crate::tree::{Expr, ExprId, ExprKind, Intrinsic, ObjectId, Written};
use crate::types::Ty;
use crate::{limits, warning};

/// Values that an expression evaluates once, in this order, and uses as often as it likes.
#[derive(Default)]
pub struct Lets(SmallVec<[ExprId; 4]>);

impl Checker<'_> {
    pub(super) fn add(&mut self, kind: ExprKind, ty: Ty, span: Span) -> ExprId {
        let mut has_effects = match kind {
            ExprKind::Assign { .. } | ExprKind::Update { .. } | ExprKind::Call(..) | ExprKind::Statements(_) => true,
            ExprKind::Intrinsic(intrinsic, _) => {
                !matches!(intrinsic, Intrinsic::Expect(_) | Intrinsic::IsConstant | Intrinsic::Reinterpret)
            }
            ExprKind::Load(place) => self.types.holds_volatile(self.ty(place)),
            _ => false,
        };
        let mut depth = if matches!(kind, ExprKind::Statements(_)) { self.tallest + 1 } else { 0 };
        let chained = kind.chained(|left| self.kind(left));
        kind.for_each_operand(|id| {
            has_effects |= self.exprs[id].has_effects;
            depth = depth.max(self.exprs[id].depth + u16::from(chained != Some(id)));
        });
        if depth > limits::EXPRESSION_DEPTH {
            let limit = limits::EXPRESSION_DEPTH;
            return self.fail(span, format!("expression nesting is deeper than the limit of {limit} operations"));
        }
        self.tallest = self.tallest.max(depth);
        let is_lvalue = match kind {
            ExprKind::Object(_) | ExprKind::Deref(_) | ExprKind::CompoundLiteral(..) => true,
            ExprKind::Member { base, .. } | ExprKind::Lane(base, _) => self.exprs[base].is_lvalue,
            _ => false,
        };
        self.exprs.push(Expr {
            kind,
            ty,
            span,
            depth,
            has_effects,
            is_lvalue,
            is_parenthesized: false,
            written: Written::Otherwise,
        })
    }

    /// A node with the span of `like`.
    pub(super) fn derived(&mut self, kind: ExprKind, ty: Ty, like: ExprId) -> ExprId {
        self.add(kind, ty, self.span(like))
    }

    pub fn spanning(&mut self, expr: ExprId, span: Span) -> ExprId {
        self.exprs[expr].span = span;
        expr
    }

    pub(super) fn written_as(&mut self, expr: ExprId, written: Written) -> ExprId {
        self.exprs[expr].written = written;
        expr
    }

    pub fn parenthesized(&mut self, expr: ExprId) -> ExprId {
        self.exprs[expr].is_parenthesized = true;
        expr
    }

    /// `bits` is cut to the type's width.
    pub fn constant(&mut self, ty: Ty, bits: u128, span: Span) -> ExprId {
        self.add(ExprKind::Constant(Bits::new(bits & mask(self.types.bits(ty)))), ty, span)
    }

    /// A small number of any real or pointer type.
    pub(super) fn number(&mut self, ty: Ty, value: i128) -> ExprId {
        if self.types.is_float(ty) {
            self.float(ty, value as f64)
        } else {
            self.constant(ty, value as u128, Span::NONE)
        }
    }

    pub(super) fn float(&mut self, ty: Ty, value: f64) -> ExprId {
        let bits = if self.types.bits(ty) == 32 { (value as f32).to_bits().into() } else { value.to_bits() };
        self.constant(ty, bits.into(), Span::NONE)
    }

    pub(super) fn folded(&self, expr: ExprId) -> Option<u128> {
        match *self.kind(expr) {
            ExprKind::Constant(bits) => Some(bits.get()),
            _ => None,
        }
    }

    /// The value of a folded integer.
    pub fn folded_integer(&self, expr: ExprId) -> Option<i128> {
        let bits = self.folded(expr)?;
        Some(self.types.integer(self.ty(expr))?.value(bits))
    }

    pub(super) fn object(&mut self, id: ObjectId, span: Span) -> ExprId {
        self.add(ExprKind::Object(id), self.objects[id].ty, span)
    }

    pub(super) fn retype(&mut self, expr: ExprId, ty: Ty) -> ExprId {
        match self.folded(expr) {
            Some(bits) if !self.types.is_void(ty) => self.constant(ty, bits, self.span(expr)),
            _ => self.derived(ExprKind::Retype(expr), ty, expr),
        }
    }

    /// An operation on scalar constants. `None` for vectors and for a division by zero.
    pub(super) fn evaluate_op(&self, op: Op, ty: Ty, from: Ty, [a, b]: [u128; 2]) -> Option<u128> {
        let [result, operand] = [ty, from].map(|ty| self.types.model.erase_pointers(self.types.value_type(ty)));
        let is_scalar = |ty| self.types.as_vector(ty).is_none() && !self.types.value_type(ty).is_void();
        (is_scalar(ty) && is_scalar(from)).then(|| eval::scalar(op, result, operand, [a, b, 0]))?
    }

    pub(super) fn apply(&mut self, op: Op, operand: ExprId, ty: Ty) -> ExprId {
        self.apply_with(op, operand, ty, Wrap::Wraps)
    }

    pub(super) fn apply_with(&mut self, op: Op, operand: ExprId, ty: Ty, wrap: Wrap) -> ExprId {
        match self.folded(operand).and_then(|bits| self.evaluate_op(op, ty, self.ty(operand), [bits, 0])) {
            Some(bits) => self.constant(ty, bits, self.span(operand)),
            None => self.derived(ExprKind::Unary(op, operand, wrap), ty, operand),
        }
    }

    /// Arithmetic that wraps, or a comparison of scalars, on operands of one type.
    pub(super) fn combine(&mut self, op: Op, left: ExprId, right: ExprId) -> ExprId {
        self.combine_with(op, left, right, Wrap::Wraps)
    }

    pub(super) fn combine_number(&mut self, op: Op, left: ExprId, right: i128) -> ExprId {
        let right = self.number(self.ty(left), right);
        self.combine(op, left, right)
    }

    pub(super) fn combine_with(&mut self, op: Op, left: ExprId, right: ExprId, wrap: Wrap) -> ExprId {
        let ty = if op.is_compare() { Ty::BOOL } else { self.ty(left) };
        let operands = self.folded(left).zip(self.folded(right));
        let Some(bits) = operands.and_then(|(a, b)| self.evaluate_op(op, ty, self.ty(left), [a, b])) else {
            return self.derived(ExprKind::Binary(op, left, right, wrap), ty, left);
        };
        let result = self.constant(ty, bits, self.span(left));
        if wrap == Wrap::NoSignedWrap {
            self.report_overflow(op, [left, right, result]);
        }
        result
    }

    fn report_overflow(&mut self, op: Op, values: [ExprId; 3]) {
        let [Some(a), Some(b), Some(result)] = values.map(|value| self.folded_integer(value)) else { return };
        let exact = match op {
            Op::Add => a.checked_add(b),
            Op::Sub => a.checked_sub(b),
            Op::Mul => a.checked_mul(b),
            Op::SDiv => a.checked_div(b),
            _ => return,
        };
        if exact != Some(result) {
            let message =
                format!("overflow in expression; result is {result} with type {}", self.quote_type_of(values[0]));
            self.warn_evaluated(warning::OVERFLOW, self.span(values[0]).to(self.span(values[1])), message);
        }
    }

    /// What overflow means for arithmetic in this type.
    pub(super) fn overflow_of(&self, ty: Ty) -> Wrap {
        if self.types.is_signed(ty) && !self.wrapping { Wrap::NoSignedWrap } else { Wrap::Wraps }
    }

    pub(super) fn not(&mut self, truth: ExprId) -> ExprId {
        match *self.kind(truth) {
            ExprKind::Unary(Op::Not, inner, _) => inner,
            ExprKind::Binary(op, left, right, _) if let Some(opposite) = op.inverted() => {
                self.combine(opposite, left, right)
            }
            _ => self.apply(Op::Not, truth, Ty::BOOL),
        }
    }

    /// `&&` or `||` of truth values.
    pub(super) fn logical(&mut self, is_and: bool, left: ExprId, right: ExprId) -> ExprId {
        let is_neutral = |bits| (bits != 0) == is_and;
        match (self.folded(left), self.folded(right)) {
            (Some(bits), _) => [left, right][usize::from(is_neutral(bits))],
            (_, Some(bits)) if is_neutral(bits) => left,
            (_, Some(_)) if !self.exprs[left].has_effects => right,
            _ => self.derived(ExprKind::Logical { is_and, left, right }, Ty::BOOL, left),
        }
    }

    /// `?:` on a truth value and two values of one type.
    pub(super) fn choose(&mut self, truth: ExprId, then: ExprId, otherwise: ExprId) -> ExprId {
        match self.folded(truth) {
            Some(0) => otherwise,
            Some(_) => then,
            None => self.derived(ExprKind::Conditional(truth, then, otherwise), self.ty(then), truth),
        }
    }

    /// `value`, after whatever effects `first` has.
    pub(super) fn after(&mut self, first: ExprId, value: ExprId) -> ExprId {
        if self.exprs[first].has_effects {
            self.derived(ExprKind::Comma(first, value), self.ty(value), value)
        } else {
            value
        }
    }

    /// A stand-in for `value` that can be used many times inside `self.bind(lets, ...)`.
    pub(super) fn share(&mut self, lets: &mut Lets, value: ExprId) -> ExprId {
        let is_constant = match self.kind(value) {
            ExprKind::Parts(parts) => parts.iter().all(|&part| self.folded(part).is_some()),
            kind => matches!(kind, ExprKind::Constant(_) | ExprKind::Shared(_)),
        };
        if is_constant {
            return value;
        }
        lets.0.push(value);
        self.derived(ExprKind::Shared(value), self.ty(value), value)
    }

    pub(super) fn bind(&mut self, lets: Lets, body: ExprId) -> ExprId {
        lets.0.iter().rfold(body, |body, &value| self.derived(ExprKind::Let(value, body), self.ty(body), body))
    }

    pub(super) fn intrinsic(&mut self, intrinsic: Intrinsic, operands: &[ExprId], ty: Ty, span: Span) -> ExprId {
        self.add(ExprKind::Intrinsic(intrinsic, operands.into()), ty, span)
    }

    /// An expression of type `void` that does nothing.
    pub(super) fn nothing(&mut self) -> ExprId {
        let zero = self.number(Ty::INT, 0);
        self.retype(zero, Ty::VOID)
    }
}
