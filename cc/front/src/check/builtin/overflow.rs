//! `__builtin_add_overflow` and its kin: the exact result, cut to a type, and whether that changed it.

use zsim_ir::Op;

use super::{Checker, Request};
use crate::check::node::Lets;
use crate::tree::ExprId;
use crate::types::{Integer, Ty};

/// The operation, the operands' type if the name fixes it, and whether it only asks, as `_p` does.
fn split(name: &str) -> Option<(Op, Option<Ty>, bool)> {
    let (stem, tail) = name.split_once("_overflow")?;
    let (op, (sign, length)) = [(Op::Add, "add"), (Op::Sub, "sub"), (Op::Mul, "mul")]
        .into_iter()
        .find_map(|(op, word)| Some((op, stem.split_once(word)?)))?;
    let ty = match (sign, length, tail) {
        ("", "", "" | "_p") => return Some((op, None, tail == "_p")),
        ("s", "", "") => Ty::INT,
        ("s", "l", "") => Ty::LONG,
        ("s", "ll", "") => Ty::LONG_LONG,
        ("u", "", "") => Ty::UNSIGNED,
        ("u", "l", "") => Ty::UNSIGNED_LONG,
        ("u", "ll", "") => Ty::UNSIGNED_LONG_LONG,
        _ => return None,
    };
    Some((op, Some(ty), false))
}

pub fn has(name: &str) -> bool {
    split(name).is_some()
}

impl Checker<'_> {
    pub(super) fn overflow_builtin(&mut self, request: &Request) -> Option<ExprId> {
        let ((op, fixed, only_asks), &[mut left, mut right, third]) = (split(request.name)?, request.values) else {
            return None;
        };
        if let Some(ty) = fixed {
            (left, right) = (self.parameter(left, ty, 0)?, self.parameter(right, ty, 1)?);
        }
        let mut ty = if only_asks { self.ty(third) } else { self.types.pointee(self.ty(third))?.unqualified() };
        if let Some(width) = self.bit_width(third) {
            ty = self.types.precise(width, self.types.is_signed(ty));
        }
        let mut lets = Lets::default();
        let operands = [left, right].map(|operand| self.share(&mut lets, operand));
        let (result, overflows) = self.checked(&mut lets, op, operands, ty)?;
        let effect = if only_asks {
            third
        } else {
            let target = self.dereference(third, request.span);
            self.assign(target, result, request.span)
        };
        let overflows = self.after(effect, overflows);
        Some(self.bind(lets, overflows))
    }

    fn checked(&mut self, lets: &mut Lets, op: Op, operands: [ExprId; 2], ty: Ty) -> Option<(ExprId, ExprId)> {
        let target = self.types.integer(ty).filter(|integer| integer.bits <= 64)?;
        let [Some(a), Some(b)] =
            operands.map(|operand| self.types.integer(self.ty(operand)).filter(|integer| integer.bits <= 64))
        else {
            return None;
        };
        let fits = |operand: ExprId, own: Integer| match self.folded_integer(operand) {
            Some(value) => target.holds(value),
            None => own.max() <= target.max() && (target.signed || !own.signed),
        };
        if fits(operands[0], a) && fits(operands[1], b) && target.bits >= self.types.model.word_bits {
            let operands = operands.map(|operand| self.convert(operand, ty));
            return Some(self.checked_in_type(lets, op, operands, target.signed));
        }
        // Otherwise a type that holds every exact result.
        let is_signed = a.signed || b.signed || op == Op::Sub;
        let needed = if op == Op::Mul { a.bits + b.bits } else { a.bits.max(b.bits) + 2 };
        let wide = self.types.exact(needed.max(target.bits + 1).max(16).next_power_of_two(), is_signed);
        let [left, right] = operands.map(|operand| self.convert(operand, wide));
        let exact = self.combine(op, left, right);
        let exact = self.share(lets, exact);
        let mut overflows = self.combine_number(if is_signed { Op::SGt } else { Op::UGt }, exact, target.max() as i128);
        if is_signed {
            let below = self.combine_number(Op::SLt, exact, if target.signed { !(target.max() as i128) } else { 0 });
            overflows = self.logical(false, overflows, below);
        }
        Some((self.convert(exact, ty), overflows))
    }

    /// The same, for operands that already have the result's type.
    fn checked_in_type(
        &mut self,
        lets: &mut Lets,
        op: Op,
        [left, right]: [ExprId; 2],
        is_signed: bool,
    ) -> (ExprId, ExprId) {
        let result = self.combine(op, left, right);
        let result = self.share(lets, result);
        let overflows = match (op, is_signed) {
            (Op::Add, false) => self.combine(Op::ULt, result, left),
            (Op::Sub, false) => self.combine(Op::ULt, left, right),
            (Op::Mul, false) => {
                let high = self.combine(Op::UMulHigh, left, right);
                self.truth(high)
            }
            (Op::Mul, true) => {
                let sign = self.combine_number(Op::AShr, result, i128::from(self.types.bits(self.ty(result))) - 1);
                let high = self.combine(Op::SMulHigh, left, right);
                self.combine(Op::Ne, high, sign)
            }
            _ => {
                let first = self.combine(Op::Xor, left, result);
                let second = self.combine(Op::Xor, right, if op == Op::Add { result } else { left });
                let both = self.combine(Op::And, first, second);
                self.combine_number(Op::SLt, both, 0)
            }
        };
        (result, overflows)
    }
}
