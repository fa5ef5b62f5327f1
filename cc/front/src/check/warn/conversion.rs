//! Implicit conversions that may change a value: what goes wrong first when `int` has only 16 bits.

use zsim_diag::{Span, Warning};
use zsim_ir::Op;

use super::LOOK_DEPTH;
use super::range::Interval;
use crate::check::Checker;
use crate::tree::{ExprId, ExprKind};
use crate::types::{Integer, Ty, TypeKind};
use crate::warning;

/// The bits of a floating type's significand.
fn precision(float_bits: u32) -> u32 {
    if float_bits == 32 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS }
}

impl Checker<'_> {
    /// Checks a conversion between arithmetic types that the program did not ask for. `width` is that of a bit-field.
    pub fn report_conversion(&mut self, value: ExprId, to: Ty, width: Option<u32>) {
        if self.unevaluated > 0 || self.types.is_bool(to) {
            return;
        }
        let target = self.types.integer(to).map(|integer| Integer { bits: width.unwrap_or(integer.bits), ..integer });
        if let (Some(constant), Some(target)) = (self.folded_integer(value), target)
            && ![true, false].into_iter().any(|signed| Integer { signed, ..target }.holds(constant))
        {
            let after = target.value(constant as u128 & zsim_isa::mask(target.bits));
            let (from, to) = (self.quote_type_of(value), self.quote_target(to, width));
            let message = format!("conversion from {from} to {to} changes the value from {constant} to {after}");
            return self.warn(warning::OVERFLOW, self.span(value), message);
        }
        if let (Some(constant), Some(target)) = (self.folded_float(value), target)
            && !(Interval::of(target).low as f64..=Interval::of(target).high as f64).contains(&constant.trunc())
        {
            let message = format!("{constant} is outside the range of {}", self.quote_target(to, width));
            return self.warn(warning::OVERFLOW, self.span(value), message);
        }

        let kinds = [warning::CONVERSION, warning::SIGN_CONVERSION, warning::FLOAT_CONVERSION];
        if !kinds.into_iter().any(|kind| self.wants(kind)) || matches!(self.types.kind(to), TypeKind::Enum(_)) {
            return;
        }
        let Some(kind) = self.loss(value, to, target, LOOK_DEPTH) else { return };
        let what = if kind == warning::SIGN_CONVERSION { "sign" } else { "value" };
        let change = if self.folded(value).is_some() { "changes" } else { "may change" };
        let (from, to) = (self.quote_type_of(value), self.quote_target(to, width));
        self.warn(kind, self.span(value), format!("conversion from {from} to {to} {change} the {what}"));
    }

    fn quote_target(&self, to: Ty, width: Option<u32>) -> String {
        width.map_or_else(|| self.quote(to), |width| format!("a bit-field of {width} bits"))
    }

    fn folded_float(&self, value: ExprId) -> Option<f64> {
        let bits = self.folded(value).filter(|_| self.types.is_float(self.ty(value)))?;
        let is_single = self.types.bits(self.ty(value)) == 32;
        Some(if is_single { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) })
    }

    /// The warning for converting `value` to `to`, which is `target` if it is an integer.
    fn loss(&self, value: ExprId, to: Ty, target: Option<Integer>, depth: u32) -> Option<Warning> {
        let kind = self.direct_loss(value, to, target).filter(|_| depth > 0)?;
        let is_lossy = |operand: ExprId| self.direct_loss(operand, to, target).is_some();
        // C computes in at least an `int`. As in gcc, that alone is no fault if every operand fits the target.
        let has_lossy_operand = match *self.kind(value) {
            ExprKind::Let(_, inner) | ExprKind::Comma(_, inner) => return self.loss(inner, to, target, depth - 1),
            ExprKind::Conditional(_, a, b) | ExprKind::Binary(Op::And | Op::Or | Op::Xor, a, b, _) => {
                return self.loss(a, to, target, depth - 1).or_else(|| self.loss(b, to, target, depth - 1));
            }
            ExprKind::Binary(Op::Add, a, b, _)
                if self.folded_integer(b).is_some_and(|step| (-128..0).contains(&step)) =>
            {
                is_lossy(a)
            }
            ExprKind::Binary(Op::Shl | Op::LShr | Op::AShr, a, ..) | ExprKind::Unary(Op::Neg | Op::Not, a, _) => {
                is_lossy(a)
            }
            ExprKind::Binary(_, a, b, _) if self.types.is_integer(self.ty(value)) => is_lossy(a) || is_lossy(b),
            _ => true,
        };
        (has_lossy_operand || self.wants(warning::ARITH_CONVERSION)).then_some(kind)
    }

    /// The same, for the value as a whole.
    fn direct_loss(&self, value: ExprId, to: Ty, target: Option<Integer>) -> Option<Warning> {
        if self.types.is_float(self.ty(value)) {
            let is_exact = match (self.folded_float(value), target) {
                (Some(constant), Some(_)) => constant.fract() == 0.0,
                (None, Some(_)) => false,
                _ if self.types.bits(to) >= self.types.bits(self.ty(value)) => true,
                (Some(constant), None) => constant.is_nan() || f64::from(constant as f32) == constant,
                (None, None) => matches!(self.kind(value), ExprKind::Unary(Op::FConvert, ..)),
            };
            return (!is_exact && self.types.is_real(to)).then_some(warning::FLOAT_CONVERSION);
        }
        let (values, source) = (self.interval(value)?, self.ty(self.unwidened(value)));
        if matches!(self.types.kind(source), TypeKind::Enum(_)) {
            return None;
        }
        let Some(target) = target else {
            let digits = precision(self.types.bits(Some(to).filter(|&to| self.types.is_float(to))?));
            if let Some(constant) = self.folded_integer(value).map(i128::unsigned_abs) {
                let used = (128 - constant.leading_zeros()).saturating_sub(constant.trailing_zeros());
                return (used > digits).then_some(warning::FLOAT_CONVERSION);
            }
            return (!values.is_within(Interval { low: -(1 << digits), high: 1 << digits }))
                .then_some(warning::CONVERSION);
        };
        if values.is_within(Interval::of(target)) {
            return None;
        }
        let is_about_sign = match self.folded_integer(value) {
            Some(constant) => {
                (constant < 0 && !target.signed) || (target.signed && !self.types.is_signed(self.ty(value)))
            }
            None => self.bit_width(self.unwidened(value)).unwrap_or(self.types.bits(source)) <= target.bits,
        };
        Some(if is_about_sign { warning::SIGN_CONVERSION } else { warning::CONVERSION })
    }

    /// Checks the conversion of an operand to the common type of an operation.
    pub fn report_operand_conversion(&mut self, operand: ExprId, common: Ty, at: Span) {
        if self.ty(operand) == common || self.sources.is_spelled_in_system_header(at) {
            return;
        }
        self.report_double_promotion(operand, common);
        if self.types.is_integer(self.ty(operand)) {
            self.report_conversion(operand, common, None);
        }
    }

    pub fn report_double_promotion(&mut self, value: ExprId, to: Ty) {
        let is_widened = |from: Ty| {
            self.types.is_float(from) && self.types.is_float(to) && self.types.bits(from) < self.types.bits(to)
        };
        if is_widened(self.ty(value)) && self.wants(warning::DOUBLE_PROMOTION) {
            let message = format!("{} is promoted to {}", self.quote_type_of(value), self.quote(to));
            self.warn_user_evaluated(warning::DOUBLE_PROMOTION, self.span(value), message);
        }
    }

    /// Checks what C allows as if by assignment, but is probably a mistake, or would be one in C++.
    pub fn report_loose_assignment(&mut self, value: ExprId, to: Ty) {
        let from = self.ty(value);
        let points_to_void = |ty| self.types.pointee(ty).map(|target| self.types.is_void(target));
        let kind = match (self.types.kind(to), self.enumeration_of(value)) {
            (TypeKind::Enum(target), Some(source)) if source != target => warning::ENUM_CONVERSION,
            (TypeKind::Enum(_), None)
                if self.folded(value).is_none()
                    && self.bit_width(value).is_none()
                    && matches!(self.kind(value), ExprKind::Load(_) | ExprKind::Call(..)) =>
            {
                warning::CPLUSPLUS
            }
            _ if points_to_void(from) == Some(true)
                && points_to_void(to) == Some(false)
                && !self.is_null_pointer(value) =>
            {
                warning::CPLUSPLUS
            }
            _ => return,
        };
        if self.wants(kind) {
            let from =
                if kind == warning::ENUM_CONVERSION { "another enumeration".to_owned() } else { self.quote(from) };
            self.warn_user(kind, self.span(value), format!("implicit conversion from {from} to {}", self.quote(to)));
        }
    }
}
