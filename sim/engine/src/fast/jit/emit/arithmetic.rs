//! The primitive operations on scalars, at any width. Each must match the evaluator bit for bit.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{InstBuilder, Value, types};
use zsim_isa::eval::{self, CANONICAL_NAN_F32, CANONICAL_NAN_F64};
use zsim_isa::{Op, Scalar, Shape, Type, mask, signed};

use super::Emitter;
use super::path::Derived;
use super::value::{MAX_OFFSET, Val, container};

impl Emitter<'_> {
    pub(super) fn binary(&mut self, op: Op, ty: Type, a: Val, b: Val) -> Val {
        self.apply(op, ty, [ty; 3], [a, b, b])
    }

    pub(super) fn compare(&mut self, op: Op, ty: Type, a: Val, b: Val) -> Val {
        self.apply(op, Type::BOOL, [ty; 3], [a, b, b])
    }

    pub(super) fn convert(&mut self, op: Op, to: Type, from: Type, value: Val) -> Val {
        if to == from && op != Op::FConvert { value } else { self.apply(op, to, [from; 3], [value; 3]) }
    }

    pub(super) fn select(&mut self, ty: Type, condition: Val, if_true: Val, if_false: Val) -> Val {
        self.apply(Op::Select, ty, [Type::BOOL, ty, ty], [condition, if_true, if_false])
    }

    /// Any operation. Only the first `op.arity()` types and arguments count.
    pub(super) fn apply(&mut self, op: Op, ty: Type, types: [Type; 3], arguments: [Val; 3]) -> Val {
        let ([from, ..], [a, b, c]) = (types, arguments);
        if let Some(folded) = fold(op, ty, from, arguments) {
            return folded;
        }
        match op.shape() {
            _ if op == Op::Bitcast => self.recast(a, from, ty),
            Shape::Select if !from.is_vector() => {
                let (condition, if_true, if_false) = (self.value(a, from), self.value(b, ty), self.value(c, ty));
                Val::of(self.cursor.ins().select(condition, if_true, if_false))
            }
            _ if ty.is_vector() || from.is_vector() => self.lanes(op, ty, types, arguments),
            Shape::Splat | Shape::Extract => a,
            Shape::Insert => b,
            Shape::Carry => self.carry(op, from, arguments),
            Shape::Convert => self.conversion(op, ty, from, a),
            Shape::IntCompare => self.integer_comparison(op, from, a, b),
            Shape::IntUnary => self.integer_unary(op, ty, a),
            _ if op.divides() => self.division(op, ty, a, b),
            _ if matches!(op, Op::Shl | Op::LShr | Op::AShr | Op::Rotl) => self.shift(op, ty, a, b),
            Shape::IntBinary => self.integer_binary(op, ty, a, b),
            _ => self.float(op, from, a, b),
        }
    }

    /// The host's own operation, on scalars or on vectors.
    pub(super) fn combine(&mut self, op: Op, x: Value, y: Value) -> Value {
        let builder = self.cursor.ins();
        match op {
            Op::Add => builder.iadd(x, y),
            Op::Sub => builder.isub(x, y),
            Op::Mul => builder.imul(x, y),
            Op::And => builder.band(x, y),
            Op::Or => builder.bor(x, y),
            Op::Xor => builder.bxor(x, y),
            Op::Shl => builder.ishl(x, y),
            Op::LShr => builder.ushr(x, y),
            Op::AShr => builder.sshr(x, y),
            _ => unreachable!("{op:?} takes more than one host operation"),
        }
    }

    fn integer_binary(&mut self, op: Op, ty: Type, a: Val, b: Val) -> Val {
        let [x, y] = [a, b].map(|value| match op {
            Op::Add | Op::Sub | Op::Mul => self.low_bits(value, ty),
            _ => self.value(value, ty),
        });
        let wide = if ty.bits() > 32 { types::I128 } else { types::I64 };
        let result = match op {
            Op::And | Op::Or | Op::Xor => return Val::of(self.combine(op, x, y)),
            Op::Add => {
                // A meaning with a carry names its sum twice.
                return Val::of(self.derived(Derived::Add(x, y, ty), |this| {
                    let sum = this.cursor.ins().iadd(x, y);
                    this.wrap(sum, ty)
                }));
            }
            Op::Sub | Op::Mul => self.combine(op, x, y),
            _ => {
                let [x, y] = [x, y].map(|value| match op {
                    Op::SMulHigh => self.sign_extend(value, ty, wide),
                    _ => self.resize(value, wide),
                });
                let (product, count) = (self.cursor.ins().imul(x, y), self.constant(ty.bits().into()));
                let high = self.cursor.ins().ushr(product, count);
                self.resize(high, container(ty))
            }
        };
        Val::of(self.wrap(result, ty))
    }

    fn integer_unary(&mut self, op: Op, ty: Type, a: Val) -> Val {
        let spare = u64::from(container(ty).bits() - ty.bits());
        match op {
            Op::Neg => return self.binary(Op::Sub, ty, Val::Constant(0), a),
            Op::Not => return self.binary(Op::Xor, ty, a, Val::Constant(mask(ty.bits()))),
            _ => {}
        }
        let x = self.value(a, ty);
        let result = match op {
            Op::Clz => {
                let (zeros, spare) = (self.cursor.ins().clz(x), self.literal(container(ty), spare.into()));
                self.cursor.ins().isub(zeros, spare)
            }
            Op::Ctz => {
                let beyond = self.literal(container(ty), !mask(ty.bits()));
                let bounded = self.cursor.ins().bor(x, beyond);
                self.cursor.ins().ctz(bounded)
            }
            Op::Popcount => self.cursor.ins().popcnt(x),
            _ => {
                let swapped = if container(ty) == types::I8 { x } else { self.cursor.ins().bswap(x) };
                let spare = self.constant(spare);
                self.cursor.ins().ushr(swapped, spare)
            }
        };
        Val::of(self.wrap(result, ty))
    }

    fn integer_comparison(&mut self, op: Op, ty: Type, a: Val, b: Val) -> Val {
        let condition = integer_condition(op);
        let is_signed = condition.unsigned() != condition;
        let [x, y] = [a, b]
            .map(|value| if is_signed { self.signed_value(value, ty, container(ty)) } else { self.value(value, ty) });
        Val::of(self.cursor.ins().icmp(condition, x, y))
    }

    fn signed_value(&mut self, value: Val, ty: Type, to: types::Type) -> Value {
        if let Val::Constant(bits) = value {
            return self.literal(to, signed(bits, ty.bits()) as u128);
        }
        let value = self.low_bits(value, ty);
        self.sign_extend(value, ty, to)
    }

    /// The carry out of a sum or the borrow out of a difference: one of its two steps wraps round.
    fn carry(&mut self, op: Op, ty: Type, [a, b, c]: [Val; 3]) -> Val {
        let carry_in = self.convert(Op::ZExt, ty, Type::BOOL, c);
        let [first, second] = match op {
            Op::AddCarry => {
                let partial = self.binary(Op::Add, ty, a, b);
                let sum = self.binary(Op::Add, ty, partial, carry_in);
                [(partial, a), (sum, partial)]
            }
            _ => [(a, b), (self.binary(Op::Sub, ty, a, b), carry_in)],
        }
        .map(|(low, high)| self.compare(Op::ULt, ty, low, high));
        self.binary(Op::Or, Type::BOOL, first, second)
    }

    fn shift(&mut self, op: Op, ty: Type, a: Val, b: Val) -> Val {
        // A host shift of at least 32 bits cuts its count just as the guest's does.
        let (bits, is_short) =
            (ty.bits(), op != Op::Rotl && matches!(b, Val::Constant(count) if count < ty.bits().into()));
        let host = container(if is_short { ty } else { Type::int(bits.max(32)) });
        let x = match op {
            Op::AShr => self.signed_value(a, ty, host),
            Op::Shl => self.low_bits(a, ty),
            _ => self.value(a, ty),
        };
        let (x, count) = (self.resize(x, host), self.value(b, ty));
        let result = match op {
            Op::Shl | Op::LShr | Op::AShr => self.combine(op, x, count),
            _ if bits == container(ty).bits() => {
                let narrow = self.resize(x, container(ty));
                self.cursor.ins().rotl(narrow, count)
            }
            _ => {
                let count = self.recast(b, ty, Type::I32);
                let count = self.binary(Op::And, Type::I32, count, Val::Constant((host.bits() - 1).into()));
                let left = self.binary(Op::URem, Type::I32, count, Val::Constant(bits.into()));
                let right = self.binary(Op::Sub, Type::I32, Val::Constant(bits.into()), left);
                let [left, right] = [left, right].map(|count| self.value(count, Type::I32));
                let (high, low) = (self.cursor.ins().ishl(x, left), self.cursor.ins().ushr(x, right));
                self.cursor.ins().bor(high, low)
            }
        };
        let result = self.resize(result, container(ty));
        Val::of(if op == Op::LShr { result } else { self.wrap(result, ty) })
    }

    /// Divides, and faults on a zero divisor unless the guard is false.
    fn division(&mut self, op: Op, ty: Type, a: Val, mut b: Val) -> Val {
        let (one, host) = (Val::Constant(1), container(Type::int(ty.bits().max(32))));
        if !matches!(b, Val::Constant(1..)) {
            if let Some(guard) = self.guard {
                let [divisor, one] = [b, one].map(|value| self.value(value, ty));
                b = Val::of(self.choose(guard, divisor, one));
            }
            let is_zero = self.compare(Op::Eq, ty, b, Val::Constant(0));
            self.fault_if(is_zero);
        }
        // The host would trap on the one quotient that overflows.
        let mut negate = Val::Constant(0);
        if op == Op::SDiv && ty.bits() == host.bits() {
            negate = self.compare(Op::Eq, ty, b, Val::Constant(mask(ty.bits())));
            b = self.select(ty, negate, one, b);
        }
        let [x, y] = [a, b].map(|value| match op {
            Op::SDiv | Op::SRem => self.signed_value(value, ty, host),
            _ => {
                let value = self.value(value, ty);
                self.resize(value, host)
            }
        });
        let result = match op {
            Op::SDiv => self.cursor.ins().sdiv(x, y),
            Op::SRem => self.cursor.ins().srem(x, y),
            Op::UDiv => self.cursor.ins().udiv(x, y),
            _ => self.cursor.ins().urem(x, y),
        };
        let result = self.resize(result, container(ty));
        let result = Val::of(self.wrap(result, ty));
        let negated = self.binary(Op::Sub, ty, Val::Constant(0), result);
        self.select(ty, negate, negated, result)
    }

    fn conversion(&mut self, op: Op, ty: Type, from: Type, a: Val) -> Val {
        let (host, most) = (container(ty), mask(ty.bits()));
        let result = match op {
            Op::Trunc | Op::ZExt => return self.recast(a, from, ty),
            Op::SExt => self.signed_value(a, from, host),
            Op::SToF => {
                let x = self.signed_value(a, from, container(Type::int(from.bits().max(32))));
                self.cursor.ins().fcvt_from_sint(host, x)
            }
            Op::UToF => {
                let x = self.value(a, from);
                let x = self.resize(x, types::I64);
                if from.bits() < 64 {
                    self.cursor.ins().fcvt_from_sint(host, x)
                } else {
                    self.cursor.ins().fcvt_from_uint(host, x)
                }
            }
            Op::FConvert => {
                let x = self.value(a, from);
                let converted = match (from.lane, ty.lane) {
                    (Scalar::F32, Scalar::F64) => self.cursor.ins().fpromote(host, x),
                    (Scalar::F64, Scalar::F32) => self.cursor.ins().fdemote(host, x),
                    _ => x,
                };
                self.canonical(converted, &[x])
            }
            _ => {
                let x = self.value(a, from);
                let (least, most) = if op == Op::FToS { (!(most >> 1), most >> 1) } else { (0, most) };
                let wide = match (op, ty.bits()) {
                    (Op::FToS, 32 | 64) => self.cursor.ins().fcvt_to_sint_sat(host, x),
                    (_, 64) => self.cursor.ins().fcvt_to_uint_sat(host, x),
                    _ => {
                        let wide = self.cursor.ins().fcvt_to_sint_sat(types::I64, x);
                        let [least, most] = [least, most].map(|bound| self.constant(bound as u64));
                        let raised = self.cursor.ins().smax(wide, least);
                        self.cursor.ins().smin(raised, most)
                    }
                };
                self.resize(wide, host)
            }
        };
        Val::of(self.wrap(result, ty))
    }

    /// Float arithmetic on scalars and host vectors, and comparison of scalars.
    pub(super) fn float(&mut self, op: Op, ty: Type, a: Val, b: Val) -> Val {
        let x = self.value(a, ty);
        let y = if op.arity() == 2 { self.value(b, ty) } else { x };
        let result = match op {
            Op::FNeg => return Val::of(self.cursor.ins().fneg(x)),
            Op::FAbs => return Val::of(self.cursor.ins().fabs(x)),
            Op::FAdd => self.cursor.ins().fadd(x, y),
            Op::FSub => self.cursor.ins().fsub(x, y),
            Op::FMul => self.cursor.ins().fmul(x, y),
            Op::FDiv => self.cursor.ins().fdiv(x, y),
            Op::FSqrt => self.cursor.ins().sqrt(x),
            Op::FMin | Op::FMax => {
                let [x, y] = [(x, y), (y, x)].map(|(own, other)| self.unless_nan(own, other));
                let result = if op == Op::FMin { self.cursor.ins().fmin(x, y) } else { self.cursor.ins().fmax(x, y) };
                return Val::of(self.canonical(result, &[]));
            }
            _ => return Val::of(self.cursor.ins().fcmp(float_condition(op), x, y)),
        };
        Val::of(self.canonical(result, &[x, y]))
    }

    /// `value`, with `instead` in each lane where it is a NaN.
    fn unless_nan(&mut self, value: Value, instead: Value) -> Value {
        let (is_nan, ty) = (self.cursor.ins().fcmp(FloatCC::Unordered, value, value), self.type_of(value));
        if !ty.is_vector() {
            return self.cursor.ins().select(is_nan, instead, value);
        }
        let is_nan = self.resize(is_nan, ty);
        self.cursor.ins().bitselect(is_nan, instead, value)
    }

    /// Sees to it that a NaN result has the guest's bits. It is a NaN if any of `sources` is, so one later check
    /// does for them all.
    fn canonical(&mut self, result: Value, sources: &[Value]) -> Value {
        if self.guard.is_none() && !self.plan.careful {
            self.path.unchecked.retain(|value| !sources.contains(value));
            self.path.unchecked.push(result);
            return result;
        }
        let ty = self.type_of(result);
        let lane = if ty.lane_type() == types::F32 { CANONICAL_NAN_F32.into() } else { u128::from(CANONICAL_NAN_F64) };
        let nan = self.literal(ty, (0..ty.lane_count()).fold(0, |all, index| all | lane << (index * ty.lane_bits())));
        self.unless_nan(result, nan)
    }
}

pub(super) fn integer_condition(op: Op) -> IntCC {
    match op {
        Op::Eq => IntCC::Equal,
        Op::Ne => IntCC::NotEqual,
        Op::SLt => IntCC::SignedLessThan,
        Op::SLe => IntCC::SignedLessThanOrEqual,
        Op::SGt => IntCC::SignedGreaterThan,
        Op::SGe => IntCC::SignedGreaterThanOrEqual,
        Op::ULt => IntCC::UnsignedLessThan,
        Op::ULe => IntCC::UnsignedLessThanOrEqual,
        Op::UGt => IntCC::UnsignedGreaterThan,
        _ => IntCC::UnsignedGreaterThanOrEqual,
    }
}

pub(super) fn float_condition(op: Op) -> FloatCC {
    match op {
        Op::FEq => FloatCC::Equal,
        Op::FNe => FloatCC::NotEqual,
        Op::FLt => FloatCC::LessThan,
        Op::FLe => FloatCC::LessThanOrEqual,
        Op::FGt => FloatCC::GreaterThan,
        _ => FloatCC::GreaterThanOrEqual,
    }
}

/// The result of an operation that needs no code.
fn fold(op: Op, ty: Type, from: Type, arguments: [Val; 3]) -> Option<Val> {
    let constants = arguments.map(|value| if let Val::Constant(bits) = value { Some(bits) } else { None });
    if constants[..op.arity()].iter().all(Option::is_some) {
        return eval::apply(op, ty, from, constants.map(Option::unwrap_or_default)).map(Val::Constant);
    }
    let offset = |value: Value, offset: i32, more: u128| {
        let sum = i128::from(offset).checked_add(signed(more & mask(ty.bits()), ty.bits()))?;
        (ty.is_int() && ty != Type::BOOL && (-i128::from(MAX_OFFSET)..=MAX_OFFSET.into()).contains(&sum))
            .then_some(Val::Sum(value, sum as i32))
    };
    match (op, arguments) {
        (Op::Add, [Val::Sum(value, old), Val::Constant(more), _] | [Val::Constant(more), Val::Sum(value, old), _]) => {
            offset(value, old, more)
        }
        (Op::Sub, [Val::Sum(value, old), Val::Constant(less), _]) => offset(value, old, less.wrapping_neg()),
        (Op::Or | Op::Xor, [value, Val::Constant(0), _] | [Val::Constant(0), value, _]) => Some(value),
        (Op::And, [value, Val::Constant(1), _] | [Val::Constant(1), value, _]) if ty == Type::BOOL => Some(value),
        (_, [a, b, _]) if op.shape() == Shape::IntCompare && a == b => {
            eval::apply(op, ty, from, [0; 3]).map(Val::Constant)
        }
        (Op::ULt, [_, Val::Constant(0), _]) if !from.is_vector() => Some(Val::Constant(0)),
        (Op::Select, [Val::Constant(condition), if_true, if_false]) if !from.is_vector() => {
            Some(if condition != 0 { if_true } else { if_false })
        }
        _ => None,
    }
}
