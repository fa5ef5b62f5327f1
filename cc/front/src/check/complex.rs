//! Complex arithmetic, written out as arithmetic on the two parts.
//!
//! A real operand gets no imaginary part, so that signed zeros and infinities come out as Annex G asks.

use zsim_diag::Span;
use zsim_ir::Op;
use zsim_preprocess::TokenKind::{self, BangEqual, EqualEqual, Minus, Plus, Slash, Star};

use super::Checker;
use super::node::Lets;
use crate::tree::{ExprId, ExprKind, Intrinsic};
use crate::types::{Ty, TypeKind};

impl Checker<'_> {
    pub(super) fn complex(&mut self, real: ExprId, imaginary: ExprId) -> ExprId {
        let ty = self.types.intern(TypeKind::Complex(self.ty(real)));
        self.derived(ExprKind::Parts([real, imaginary].into()), ty, real)
    }

    /// `__real__` and `__imag__`. The result is an lvalue if the operand is.
    pub fn part(&mut self, operand: ExprId, imaginary: bool, span: Span) -> ExprId {
        let ty = self.ty(operand);
        let Some(part) = self.types.complex_part(ty) else {
            if !self.types.is_real(ty) && !self.types.is_error(ty) {
                return self.fail(span, format!("{} has no real or imaginary part", self.quote(ty)));
            }
            let zero = self.number(ty.unqualified(), 0);
            return if imaginary { self.after(operand, zero) } else { operand };
        };
        if let ExprKind::Parts(parts) = self.kind(operand)
            && !self.exprs[operand].has_effects
        {
            return parts[usize::from(imaginary)];
        }
        let offset = u32::from(imaginary) * self.types.bytes(part);
        self.select_member(operand, part, offset, None, span)
    }

    /// Both parts of a number as values of type `part`, each evaluated once.
    fn split(&mut self, lets: &mut Lets, value: ExprId, part: Ty) -> (ExprId, Option<ExprId>) {
        let is_complex = self.types.complex_part(self.ty(value)).is_some();
        let whole = self.share(lets, value);
        let mut take = |imaginary| {
            let piece = self.part(whole, imaginary, self.span(value));
            let converted = self.convert(piece, part);
            self.share(lets, converted)
        };
        (take(false), is_complex.then(|| take(true)))
    }

    fn or_zero(&mut self, part: Option<ExprId>, ty: Ty) -> ExprId {
        part.unwrap_or_else(|| self.number(ty, 0))
    }

    pub(super) fn convert_complex(&mut self, value: ExprId, to: Ty) -> ExprId {
        let Some(part) = self.types.complex_part(to) else {
            let real = self.part(value, false, self.span(value));
            return self.convert(real, to);
        };
        let mut lets = Lets::default();
        let (real, imaginary) = self.split(&mut lets, value, part);
        let imaginary = self.or_zero(imaginary, part);
        let result = self.derived(ExprKind::Parts([real, imaginary].into()), to, value);
        self.bind(lets, result)
    }

    pub(super) fn complex_truth(&mut self, value: ExprId) -> ExprId {
        let zero = self.number(Ty::INT, 0);
        self.complex_operation(BangEqual, value, zero).unwrap_or(zero)
    }

    /// The negation of a complex number or, without `real_too`, its conjugate.
    pub(super) fn negate_complex(&mut self, value: ExprId, real_too: bool) -> ExprId {
        let part = self.types.complex_part(self.ty(value)).unwrap_or(Ty::ERROR);
        let mut lets = Lets::default();
        let (real, imaginary) = self.split(&mut lets, value, part);
        let real = if real_too { self.negate(real) } else { real };
        let imaginary = self.or_zero(imaginary, part);
        let imaginary = self.negate(imaginary);
        let result = self.complex(real, imaginary);
        self.bind(lets, result)
    }

    fn on_parts(&mut self, operator: TokenKind, left: ExprId, right: ExprId) -> Option<ExprId> {
        let op = self.primitive(operator, self.ty(left))?;
        Some(self.combine(op, left, right))
    }

    /// `a * b ± c * d`
    fn products(&mut self, [a, b]: [ExprId; 2], operator: TokenKind, [c, d]: [ExprId; 2]) -> Option<ExprId> {
        let (first, second) = (self.on_parts(Star, a, b)?, self.on_parts(Star, c, d)?);
        self.on_parts(operator, first, second)
    }

    pub(super) fn complex_operation(&mut self, operator: TokenKind, left: ExprId, right: ExprId) -> Option<ExprId> {
        let common = self.common_type(left, right);
        let part = self.types.complex_part(common)?;
        let mut lets = Lets::default();
        let ((a, b), (c, d)) = (self.split(&mut lets, left, part), self.split(&mut lets, right, part));
        let result = match (operator, b, d) {
            (EqualEqual | BangEqual, ..) => {
                let (b, d) = (self.or_zero(b, part), self.or_zero(d, part));
                let (real, imaginary) = (self.on_parts(operator, a, c)?, self.on_parts(operator, b, d)?);
                self.logical(operator == EqualEqual, real, imaginary)
            }
            (Star, Some(b), Some(d)) => self.multiply(&mut lets, [a, b, c, d])?,
            (Slash, _, Some(d)) => {
                let b = self.or_zero(b, part);
                self.divide([a, b, c, d])?
            }
            _ => {
                let imaginary = match (operator, b, d) {
                    (Plus | Minus, Some(b), Some(d)) => self.on_parts(operator, b, d)?,
                    (Plus | Minus, Some(only), None) | (Plus, None, Some(only)) => only,
                    (Minus, None, Some(d)) => self.negate(d),
                    (Star | Slash, Some(b), None) => self.on_parts(operator, b, c)?,
                    (Star, None, Some(d)) => self.on_parts(Star, a, d)?,
                    _ => return None,
                };
                let real = self.on_parts(operator, a, c)?;
                self.complex(real, imaginary)
            }
        };
        Some(self.bind(lets, result))
    }

    fn call_support(&mut self, stem: &str, parts: [ExprId; 4]) -> Option<ExprId> {
        let part = self.ty(parts[0]);
        let mode = if self.types.bits(part) == 32 { "sc" } else { "dc" };
        let call = self.call_library(&format!("__{stem}{mode}3"), &parts, self.span(parts[0]))?;
        let ty = self.types.intern(TypeKind::Complex(part));
        Some(self.retype(call, ty))
    }

    /// Whether a part is an integer, or a constant other than NaN, so that the library could do no better.
    fn is_settled(&mut self, part: ExprId) -> bool {
        let is_number = self.types.is_float(self.ty(part)).then(|| self.combine(Op::FEq, part, part));
        is_number.is_none_or(|truth| self.folded(truth) == Some(1))
    }

    fn multiply(&mut self, lets: &mut Lets, parts @ [a, b, c, d]: [ExprId; 4]) -> Option<ExprId> {
        let (real, imaginary) = (self.products([a, c], Minus, [b, d])?, self.products([a, d], Plus, [b, c])?);
        if self.is_settled(real) || self.in_static_initializer {
            return Some(self.complex(real, imaginary));
        }
        // Only a product that comes out as NaN can have lost an infinity.
        let (real, imaginary) = (self.share(lets, real), self.share(lets, imaginary));
        let (is_number, quick) = (self.combine(Op::FEq, real, real), self.complex(real, imaginary));
        let careful = self.call_support("mul", parts)?;
        let likely = self.intrinsic(Intrinsic::Expect(true), &[is_number], Ty::BOOL, self.span(a));
        Some(self.choose(likely, quick, careful))
    }

    fn divide(&mut self, parts @ [a, b, c, d]: [ExprId; 4]) -> Option<ExprId> {
        let (mut u, mut v) = (c, d);
        if self.types.is_float(self.ty(a)) {
            let Some([x, y]) =
                self.folded(c).zip(self.folded(d)).filter(|_| self.in_static_initializer).map(<[u128; 2]>::from)
            else {
                return self.call_support("div", parts);
            };
            // Dividing by the larger part first keeps the squares from overflowing.
            let magnitude = zsim_isa::mask(self.types.bits(self.ty(c)) - 1);
            let larger = if x & magnitude >= y & magnitude { c } else { d };
            (u, v) = (self.on_parts(Slash, c, larger)?, self.on_parts(Slash, d, larger)?);
        }
        let norm = self.products([c, u], Plus, [d, v])?;
        let (real, imaginary) = (self.products([a, u], Plus, [b, v])?, self.products([b, u], Minus, [a, v])?);
        let (real, imaginary) = (self.on_parts(Slash, real, norm)?, self.on_parts(Slash, imaginary, norm)?);
        Some(self.complex(real, imaginary))
    }
}
