//! The builtins that make, classify and compare floating-point values.

use zsim_ir::Op;

use super::{Checker, Request};
use crate::check::node::Lets;
use crate::tree::ExprId;
use crate::types::Ty;

/// Those that also come with the suffixes `f` and `l`.
const SUFFIXED: &[&str] = &["finite", "huge_val", "inf", "isinf", "isnan", "nan", "nans", "signbit"];
#[rustfmt::skip]
const GENERIC: &[&str] = &[
    "fpclassify", "isfinite", "isgreater", "isgreaterequal", "isinf_sign", "isless", "islessequal", "islessgreater",
    "isnormal", "isunordered",
];

/// The name without its suffix, and the type that the suffix stands for.
fn split(name: &str) -> Option<(&str, Ty)> {
    let with = |suffix, ty| name.strip_suffix(suffix).filter(|stem| SUFFIXED.contains(stem)).map(|stem| (stem, ty));
    let generic = || GENERIC.contains(&name).then_some((name, Ty::DOUBLE));
    with("", Ty::DOUBLE).or_else(|| with("f", Ty::FLOAT)).or_else(|| with("l", Ty::LONG_DOUBLE)).or_else(generic)
}

pub fn has(name: &str) -> bool {
    split(name).is_some()
}

impl Checker<'_> {
    pub(super) fn floating_builtin(&mut self, request: &Request) -> Option<ExprId> {
        let ((stem, ty), mut lets) = (split(request.name)?, Lets::default());
        let result = match (stem, request.values) {
            ("inf" | "huge_val", []) => return Some(self.float(ty, f64::INFINITY)),
            ("nan" | "nans", &[payload]) => return self.not_a_number(ty, payload, stem == "nan"),
            ("fpclassify", &[nan, infinite, normal, subnormal, zero, value]) => {
                let value = self.float_operand(&mut lets, value, Ty::FLOAT)?;
                let tests = [("isnan", nan), ("isinf", infinite), ("isnormal", normal), ("nonzero", subnormal)];
                tests.into_iter().try_rfold(self.parameter(zero, Ty::INT, 4)?, |otherwise, (test, class)| {
                    let (holds, class) = (self.classify(test, value)?, self.parameter(class, Ty::INT, 0)?);
                    Some(self.choose(holds, class, otherwise))
                })?
            }
            ("isinf_sign", &[value]) => {
                let value = self.float_operand(&mut lets, value, Ty::FLOAT)?;
                let (is_infinite, is_negative) =
                    (self.classify("isinf", value)?, self.combine_number(Op::FLt, value, 0));
                let [below, zero, above] = [-1, 0, 1].map(|number| self.number(Ty::INT, number));
                let sign = self.choose(is_negative, below, above);
                self.choose(is_infinite, sign, zero)
            }
            (_, &[value]) => {
                let value = self.float_operand(&mut lets, value, Ty::FLOAT)?;
                self.classify(stem, value)?
            }
            (_, &[left, right]) if self.types.is_real(self.ty(left)) && self.types.is_real(self.ty(right)) => {
                let common = self.common_type(left, right);
                let (left, right) =
                    (self.float_operand(&mut lets, left, common)?, self.float_operand(&mut lets, right, common)?);
                self.compare_quietly(stem, left, right)?
            }
            _ => return None,
        };
        let result = self.convert(result, Ty::INT);
        Some(self.bind(lets, result))
    }

    /// A real operand as a float of at least the precision of `least`, evaluated once.
    fn float_operand(&mut self, lets: &mut Lets, value: ExprId, least: Ty) -> Option<ExprId> {
        let common = self.types.is_real(self.ty(value)).then(|| self.types.common_real(self.ty(value), least))?;
        let value = self.convert(value, if self.types.is_float(common) { common } else { Ty::DOUBLE });
        Some(self.share(lets, value))
    }

    fn not_a_number(&mut self, ty: Ty, payload: ExprId, is_quiet: bool) -> Option<ExprId> {
        let text = self.string_text(payload)?.to_lowercase();
        let payload = match text.strip_prefix("0x") {
            Some(digits) => u128::from_str_radix(digits, 16).ok()?,
            None if text.is_empty() => 0,
            None => u128::from_str_radix(&text, if text.starts_with('0') { 8 } else { 10 }).ok()?,
        };
        let quiet_bit = 1 << if self.types.bits(ty) == 32 { 22 } else { 51 };
        let fraction = match payload % quiet_bit {
            payload if is_quiet => quiet_bit | payload,
            0 => quiet_bit >> 1,
            payload => payload,
        };
        let infinity = self.float(ty, f64::INFINITY);
        Some(self.constant(ty, self.folded(infinity)? | fraction, self.span(infinity)))
    }

    /// A float's bits as a signed integer.
    pub(super) fn float_bits(&mut self, value: ExprId) -> ExprId {
        let integer = self.types.exact(self.types.bits(self.ty(value)), true);
        self.apply(Op::Bitcast, value, integer)
    }

    fn classify(&mut self, test: &str, value: ExprId) -> Option<ExprId> {
        let ty = self.ty(value);
        let (magnitude, infinity) = (self.apply(Op::FAbs, value, ty), self.float(ty, f64::INFINITY));
        Some(match test {
            "nonzero" => self.truth(value),
            "isnan" => self.combine(Op::FNe, value, value),
            "isinf" => self.combine(Op::FEq, magnitude, infinity),
            "isfinite" | "finite" => self.combine(Op::FLt, magnitude, infinity),
            "isnormal" => {
                let least = self
                    .float(ty, if self.types.bits(ty) == 32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE });
                let (above, below) =
                    (self.combine(Op::FGe, magnitude, least), self.combine(Op::FLt, magnitude, infinity));
                self.logical(true, above, below)
            }
            "signbit" => {
                let bits = self.float_bits(value);
                self.combine_number(Op::SLt, bits, 0)
            }
            _ => return None,
        })
    }

    fn compare_quietly(&mut self, test: &str, left: ExprId, right: ExprId) -> Option<ExprId> {
        let (first, second) = match test {
            "isgreater" => return Some(self.combine(Op::FGt, left, right)),
            "isgreaterequal" => return Some(self.combine(Op::FGe, left, right)),
            "isless" => return Some(self.combine(Op::FLt, left, right)),
            "islessequal" => return Some(self.combine(Op::FLe, left, right)),
            "islessgreater" => (self.combine(Op::FLt, left, right), self.combine(Op::FGt, left, right)),
            "isunordered" => (self.combine(Op::FNe, left, left), self.combine(Op::FNe, right, right)),
            _ => return None,
        };
        Some(self.logical(false, first, second))
    }
}
