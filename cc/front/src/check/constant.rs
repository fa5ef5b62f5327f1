//! Constants that folding alone does not find: addresses, and the contents of `const` objects.

use std::cell::Cell;

use zsim_ir::Op;
use zsim_isa::{mask, signed};

use super::Checker;
use crate::tree::{AddressTarget, Constant, ExprId, ExprKind, Image, Intrinsic, Storage};
use crate::types::{BitField, Qualifiers, Ty};
use crate::warning;

/// How many nodes one evaluation may visit. It also bounds the depth of the recursion.
const STEPS: u32 = 2000;

struct Evaluator<'c> {
    checker: &'c Checker<'c>,
    steps: Cell<u32>,
    reads_objects: bool,
}

impl Checker<'_> {
    fn evaluator(&self, reads_objects: bool) -> Evaluator<'_> {
        Evaluator { checker: self, steps: Cell::new(STEPS), reads_objects }
    }

    /// The value of a scalar, if it is known before the program runs.
    pub(super) fn evaluate(&self, expr: ExprId) -> Option<Constant> {
        self.evaluator(true).value(expr)
    }

    /// The value of a pointer that is computed from an integer, as in the old definition of `offsetof`.
    pub(super) fn absolute_address(&self, pointer: ExprId) -> Option<u128> {
        self.evaluator(false).value(pointer)?.as_number()
    }

    /// Checks an integer constant expression. `what` names its role.
    pub fn integer_constant(&mut self, expr: ExprId, what: &str) -> Option<i128> {
        let value = self.rvalue(expr);
        if let Some(number) = self.folded_integer(value) {
            return Some(number);
        }
        let (ty, span) = (self.ty(value), self.span(value));
        let number = self.types.integer(ty).and_then(|integer| Some(integer.value(self.evaluate(value)?.as_number()?)));
        if number.is_some() && self.evaluator(false).value(value).is_some() {
            return number;
        }
        if number.is_some() {
            self.warn(
                warning::FOLDING,
                span,
                format!("{what} is not an integer constant expression, though it can be folded"),
            );
        } else if self.types.is_integer(ty) {
            self.error(span, format!("{what} must be an integer constant expression"));
        } else if !self.types.is_error(ty) {
            self.error(span, format!("expected an integer, but this has type {}", self.quote(ty)));
        }
        number
    }

    /// Puts a value of any type into an image. `None` if it is not constant.
    pub(super) fn write_constant(
        &self,
        image: &mut Image,
        offset: u32,
        expr: ExprId,
        bits: Option<BitField>,
    ) -> Option<()> {
        let ty = self.ty(expr);
        let size = self.types.bytes(ty);
        if self.types.is_error(ty) {
            return Some(());
        }
        if self.types.is_real(ty) || self.types.is_pointer(ty) {
            let mut value = self.folded(expr).map(Constant::number).or_else(|| self.evaluate(expr))?;
            // A store fills the bytes above a signed value with its top bit.
            value.bits = match self.types.is_signed(ty) {
                true => signed(value.bits, self.types.bits(ty)) as u128,
                false => self.types.model.stored(self.types.memory_type(ty), value.bits),
            };
            match bits {
                Some(field) => image.write_bits(offset, field, value.as_number()?),
                None if value.plus.is_none() || value.minus.is_some() => image.write(offset, size, value),
                None => image.write(offset, self.types.model.pointer_bytes(), value),
            }
            return Some(());
        }
        match *self.kind(expr) {
            ExprKind::Retype(inner) | ExprKind::Unary(Op::Bitcast, inner, _) => {
                self.write_constant(image, offset, inner, None)
            }
            ExprKind::Constant(bits) => {
                image.write(offset, size, Constant::number(bits.get()));
                Some(())
            }
            ExprKind::Parts(ref parts) => (offset..)
                .step_by(size as usize / parts.len())
                .zip(parts)
                .try_for_each(|(offset, &part)| self.write_constant(image, offset, part, None)),
            ExprKind::Load(place) => {
                let (source, from) = self.evaluator(true).contents(place)?;
                image.copy(offset, source, from..from + size);
                Some(())
            }
            _ => None,
        }
    }
}

impl<'c> Evaluator<'c> {
    fn step(&self) -> Option<()> {
        self.steps.set(self.steps.get().checked_sub(1)?);
        Some(())
    }

    fn number(&self, expr: ExprId) -> Option<u128> {
        self.value(expr)?.as_number()
    }

    fn value(&self, expr: ExprId) -> Option<Constant> {
        self.step()?;
        let (checker, ty) = (self.checker, self.checker.ty(expr));
        if checker.types.value_type(ty).lanes != 1 {
            return None;
        }
        let value = match *checker.kind(expr) {
            ExprKind::Constant(bits) => Constant::number(bits.get()),
            ExprKind::AddressOf(place) => self.address(place)?,
            ExprKind::LabelAddress(function, label) => {
                Constant { plus: Some(AddressTarget::Label(function, label)), ..Constant::default() }
            }
            ExprKind::Retype(inner) => self.value(inner)?,
            ExprKind::Intrinsic(Intrinsic::IsConstant, _) => Constant::number(0),
            ExprKind::Shared(inner) if !checker.exprs[inner].is_lvalue => self.value(inner)?,
            ExprKind::Intrinsic(Intrinsic::Expect(_), ref operands) => self.value(operands[0])?,
            ExprKind::Let(first, body) | ExprKind::Comma(first, body) if !checker.exprs[first].has_effects => {
                self.value(body)?
            }
            ExprKind::Load(place) => self.load(place, ty)?,
            ExprKind::Unary(op, operand, _) => self.unary(op, operand, ty)?,
            ExprKind::Binary(op, left, right, _) => self.binary(op, left, right, ty)?,
            ExprKind::PointerAdd(pointer, bytes) => self.binary(Op::Add, pointer, bytes, ty)?,
            ExprKind::Conditional(truth, then, otherwise) => {
                self.value(if self.number(truth)? != 0 { then } else { otherwise })?
            }
            ExprKind::Logical { is_and, left, right } => {
                let first = self.number(left)?;
                if (first != 0) == is_and { self.value(right)? } else { Constant::number(first) }
            }
            _ => return None,
        };
        Some(Constant { bits: value.bits & mask(checker.types.bits(ty)), ..value })
    }

    fn unary(&self, op: Op, operand: ExprId, ty: Ty) -> Option<Constant> {
        let (value, from, types) = (self.value(operand)?, self.checker.ty(operand), &self.checker.types);
        if value.plus.is_none() {
            return self.checker.evaluate_op(op, ty, from, [value.bits, 0]).map(Constant::number);
        }
        let keeps_address = value.minus.is_some() || types.bits(ty) >= types.model.pointer_bits;
        let converts = matches!(op, Op::Bitcast | Op::ZExt | Op::SExt | Op::Trunc) && !types.is_float(ty);
        (converts && keeps_address).then_some(Constant { bits: signed(value.bits, types.bits(from)) as u128, ..value })
    }

    fn binary(&self, op: Op, left: ExprId, right: ExprId, ty: Ty) -> Option<Constant> {
        let (a, b) = (self.value(left)?, self.value(right)?);
        let bits = self.checker.evaluate_op(op, ty, self.checker.ty(left), [a.bits, b.bits])?;
        let same_base = (a.plus, a.minus) == (b.plus, b.minus);
        let is_present = |value: Constant| match value.plus {
            Some(AddressTarget::Object(id)) => !self.checker.objects[id].attributes.is_weak(),
            target => target.is_some() && value.minus.is_none(),
        };
        match op {
            _ if a.plus.is_none() && b.plus.is_none() => Some(Constant::number(bits)),
            Op::Add | Op::Sub if b.plus.is_none() => Some(Constant { bits, ..a }),
            Op::Add if a.plus.is_none() => Some(Constant { bits, ..b }),
            _ if same_base && (op == Op::Sub || op.is_compare()) => Some(Constant::number(bits)),
            Op::Sub
                if matches!(
                    (a.plus, a.minus, b.plus, b.minus),
                    (Some(AddressTarget::Label(..)), None, Some(AddressTarget::Label(..)), None)
                ) =>
            {
                Some(Constant { bits, plus: a.plus, minus: b.plus })
            }
            Op::Eq | Op::Ne if is_present(a) && b == Constant::number(0) => {
                Some(Constant::number((op == Op::Ne).into()))
            }
            _ => None,
        }
    }

    fn address(&self, place: ExprId) -> Option<Constant> {
        self.step()?;
        let checker = self.checker;
        let (base, offset) = match *checker.kind(place) {
            ExprKind::Object(id) if !checker.objects[id].is_automatic() => {
                return Some(Constant { plus: Some(AddressTarget::Object(id)), ..Constant::default() });
            }
            ExprKind::Deref(pointer) => return self.value(pointer),
            ExprKind::Member { base, offset, bits: None } => (base, offset),
            ExprKind::Lane(vector, lane) => (vector, u32::from(lane) * checker.types.bytes(checker.ty(place))),
            _ => return None,
        };
        let base = self.address(base)?;
        Some(Constant { bits: base.bits + u128::from(offset), ..base })
    }

    /// The image that holds what an lvalue will always hold, and the offset in it.
    fn contents(&self, place: ExprId) -> Option<(&'c Image, u32)> {
        let (checker, address) = (self.checker, self.address(place).filter(|_| self.reads_objects)?);
        let Some(AddressTarget::Object(id)) = address.plus else { return None };
        let object = &checker.objects[id];
        // A compound literal is read where it is written, before anything can change it.
        let is_fresh = object.name.is_empty() && matches!(checker.kind(place), ExprKind::Object(_));
        let is_fixed = is_fresh || object.storage == Storage::Literal || object.ty.is(Qualifiers::CONST);
        let end = address.bits + u128::from(checker.types.size(checker.ty(place))?);
        let is_inside = end <= checker.types.size(object.ty)?.into();
        (is_fixed && is_inside && !checker.ty(place).is_volatile() && !object.attributes.is_weak())
            .then_some((object.image()?, address.bits as u32))
    }

    fn load(&self, place: ExprId, ty: Ty) -> Option<Constant> {
        if let ExprKind::Member { base, offset, bits: Some(field) } = *self.checker.kind(place) {
            let ((image, start), shift, width) = (self.contents(base)?, u32::from(field.shift), u32::from(field.width));
            let bytes = Some((shift + width).div_ceil(8)).filter(|&bytes| bytes <= 16)?;
            let bits = image.read(start + offset, bytes)?.as_number()? >> shift & mask(width);
            return Some(Constant::number(if self.checker.types.is_signed(ty) {
                signed(bits, width) as u128
            } else {
                bits
            }));
        }
        let (image, offset) = self.contents(place)?;
        image.read(offset, self.checker.types.bytes(ty))
    }
}
