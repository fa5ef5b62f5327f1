//! The intrinsics that compute: each becomes a few operations.

use zsim_ir::{Op, Type, Value};
use zsim_isa::mask;

use crate::arithmetic::binary_op;
use crate::function::{Lowering, Operand, Parts};
use crate::intrinsic_library::is_library_intrinsic;
use crate::reader::Result;
use crate::types::Ty;

/// How the lanes of one intrinsic are computed.
type Recipe<'a, 't> = Box<dyn Fn(&mut Lowering<'a, 't>, &[Value], Type) -> Value>;

fn order(name: &str) -> Option<Op> {
    Some(match name {
        "smin" => Op::SLt,
        "smax" => Op::SGt,
        "umin" => Op::ULt,
        "umax" => Op::UGt,
        _ => return None,
    })
}

impl<'a, 't> Lowering<'a, 't> {
    pub fn math_intrinsic(&mut self, name: &str, result: Ty, operands: &[&Operand]) -> Result<Operand> {
        let refusal = self.reader.unsupported(self.opcode, format!("the intrinsic '{}'", self.opcode.name()));
        let Some(first) = operands.first() else { return Err(refusal) };
        let Some((lane, _)) = self.reader.types.lanes(first.ty).filter(|(lane, _)| !lane.is_pointer()) else {
            return Err(refusal);
        };
        let alike = operands.iter().take_while(|operand| operand.ty == first.ty).count();
        if let Some(reduction) = name.strip_prefix("vector.reduce.") {
            return self.reduce(reduction, operands).ok_or(refusal);
        } else if let Some(operation) = name.strip_suffix(".with.overflow").filter(|_| lane.is_int() && alike == 2) {
            return self.with_overflow(operation, operands).transpose().ok_or(refusal)?;
        } else if lane.is_float() && is_library_intrinsic(name) {
            return self.math_call(name, result, operands);
        } else if let ("frexp", [operand]) = (name, operands) {
            return self.split_float(operand, result);
        }
        let class_mask = operands.get(1).and_then(|mask| self.build.function.as_constant(*mask.parts.first()?));
        let (count, recipe) =
            if lane.is_int() { integer_recipe(name) } else { float_recipe(name, class_mask) }.ok_or(refusal)?;
        if alike < count {
            return Err(self.reader.error(self.opcode, format!("this intrinsic takes {count} operands of one type")));
        }
        if matches!(name, "scmp" | "ucmp" | "is.fpclass" | "fptosi.sat" | "fptoui.sat") {
            self.lanes_of(result, Type::is_int, "an integer result")?;
        } else {
            self.check_type(self.opcode, result, first.ty)?;
        }
        self.lanewise(result, &operands[..count], recipe)
    }

    /// `left` if it is before `right` in this order.
    pub fn extreme(&mut self, order: Op, left: Value, right: Value) -> Value {
        let is_left = self.build.binary(order, left, right);
        self.build.select(is_left, left, right)
    }

    fn reduce(&mut self, name: &str, operands: &[&Operand]) -> Option<Operand> {
        let lanes: Parts = operands.iter().flat_map(|operand| self.scatter(operand)).collect();
        let op = order(name).or(binary_op(name)).or(Op::named(name).filter(|op| matches!(op, Op::FMin | Op::FMax)))?;
        let combine = |left, right| {
            if op.is_compare() { self.extreme(op, left, right) } else { self.build.binary(op, left, right) }
        };
        let value = lanes.into_iter().reduce(combine)?;
        Some(self.single(value))
    }

    /// The wrapped result of `sadd`, `umul` and the like, and whether it overflowed.
    fn checked(&mut self, operation: &str, left: Value, right: Value) -> Option<(Value, Value)> {
        let op = binary_op(operation.get(1..)?).filter(|op| matches!(op, Op::Add | Op::Sub | Op::Mul))?;
        let (result, bits) = (self.build.binary(op, left, right), self.build.function.ty(left).lane_bits());
        let overflowed = match (operation.starts_with('s'), op) {
            (false, Op::Add) => self.build.binary(Op::ULt, result, left),
            (false, Op::Sub) => self.build.binary(Op::ULt, left, right),
            (false, _) => {
                let high = self.build.binary(Op::UMulHigh, left, right);
                self.build.with_constant(Op::Ne, high, 0)
            }
            (true, Op::Mul) => {
                let (high, sign) =
                    (self.build.binary(Op::SMulHigh, left, right), self.build.shifted(Op::AShr, result, bits - 1));
                self.build.binary(Op::Ne, high, sign)
            }
            // The result moves down from `left` exactly when a negative is added or a positive taken away.
            (true, _) => {
                let moved_down = self.build.binary(Op::SLt, result, left);
                let should_move_down =
                    self.build.with_constant(if op == Op::Add { Op::SLt } else { Op::SGt }, right, 0);
                self.build.binary(Op::Xor, moved_down, should_move_down)
            }
        };
        Some((result, overflowed))
    }

    fn with_overflow(&mut self, operation: &str, operands: &[&Operand]) -> Result<Option<Operand>> {
        let (left, right) = (self.scalar(operands[0], Type::is_int, "a scalar")?, operands[1].parts[0]);
        let truth = self.reader.types.scalar(Type::BOOL);
        let ty = self.reader.types.pair(operands[0].ty, truth);
        Ok(self
            .checked(operation, left, right)
            .map(|(result, overflowed)| Operand { ty, parts: Parts::from_slice(&[result, overflowed]) }))
    }

    fn saturating(&mut self, operation: &str, left: Value, right: Value, ty: Type) -> Value {
        let (result, overflowed) =
            self.checked(operation, left, right).expect("the recipes name only sums and differences");
        let limit = if operation.starts_with('s') {
            // An overflowed result has the wrong sign.
            let sign = self.build.shifted(Op::AShr, result, ty.lane_bits() - 1);
            self.build.with_constant(Op::Xor, sign, 1 << (ty.lane_bits() - 1))
        } else {
            self.build.int(ty, if operation == "uadd" { -1 } else { 0 })
        };
        self.build.select(overflowed, limit, result)
    }

    /// `fshl` and `fshr`.
    fn funnel(&mut self, is_left: bool, [high, low, count]: [Value; 3], ty: Type) -> Value {
        let bits = ty.lane_bits();
        if let Some(count) = self.build.function.as_constant(count).map(|count| (count % u128::from(bits)) as u32) {
            let up = if is_left { count } else { bits - count };
            return match count {
                0 => [low, high][usize::from(is_left)],
                _ if high == low => self.build.with_constant(Op::Rotl, high, up.into()),
                _ => {
                    let (high, low) =
                        (self.build.shifted(Op::Shl, high, up), self.build.shifted(Op::LShr, low, bits - up));
                    self.build.binary(Op::Or, high, low)
                }
            };
        } else if high == low && bits.is_power_of_two() {
            let count = if is_left { count } else { self.build.unary(Op::Neg, count) };
            return self.build.binary(Op::Rotl, high, count);
        }
        let count = if bits.is_power_of_two() {
            self.build.with_constant(Op::And, count, i128::from(bits) - 1)
        } else {
            self.build.with_constant(Op::URem, count, bits.into())
        };
        // The other half moves in two steps, so that no count is the whole width.
        let last = self.build.int(ty, i128::from(bits) - 1);
        let rest = self.build.binary(Op::Sub, last, count);
        let ((near, toward), (far, away)) =
            if is_left { ((high, Op::Shl), (low, Op::LShr)) } else { ((low, Op::LShr), (high, Op::Shl)) };
        let (near, far) = (self.build.binary(toward, near, count), self.build.shifted(away, far, 1));
        let far = self.build.binary(away, far, rest);
        self.build.binary(Op::Or, near, far)
    }

    fn reverse_bits(&mut self, value: Value, ty: Type) -> Value {
        let bits = ty.lane_bits().next_power_of_two().max(8);
        let mut value = self.build.resize(value, Type::int(bits).with_lanes(ty.lanes), false);
        value = if bits > 8 { self.build.unary(Op::Bswap, value) } else { value };
        for step in [4, 2, 1] {
            let pattern = (u128::MAX / ((1 << step) + 1)) as i128;
            let (down, up) =
                (self.build.shifted(Op::LShr, value, step), self.build.with_constant(Op::And, value, pattern));
            let (down, up) = (self.build.with_constant(Op::And, down, pattern), self.build.shifted(Op::Shl, up, step));
            value = self.build.binary(Op::Or, down, up);
        }
        let value = self.build.shifted(Op::LShr, value, bits - ty.lane_bits());
        self.build.resize(value, ty, false)
    }

    fn float_bits(&mut self, value: Value) -> Value {
        let ty = self.build.function.ty(value);
        self.build.bitcast(value, Type::int(ty.lane_bits()).with_lanes(ty.lanes))
    }

    fn copy_sign(&mut self, magnitude: Value, sign: Value, ty: Type) -> Value {
        let (magnitude, sign, low) =
            (self.float_bits(magnitude), self.float_bits(sign), mask(ty.lane_bits() - 1) as i128);
        let (magnitude, sign) =
            (self.build.with_constant(Op::And, magnitude, low), self.build.with_constant(Op::And, sign, !low));
        let bits = self.build.binary(Op::Or, magnitude, sign);
        self.build.bitcast(bits, ty)
    }

    /// `is.fpclass`. Each class of floats is a range of bit patterns, and NaNs have one range for each sign.
    fn is_in_classes(&mut self, value: Value, classes: u128, ty: Type) -> Value {
        let width = self.build.function.ty(value).lane_bits();
        let sign = 1_i128 << (width - 1);
        let least_normal = 1_i128 << if width == 32 { 23 } else { 52 };
        let infinity = sign - least_normal;
        let least_quiet = infinity + least_normal / 2;
        // The magnitudes of each class, with its bit in `classes` for positive and for negative values.
        let ranges = [
            (0..1, 6, 5),
            (1..least_normal, 7, 4),
            (least_normal..infinity, 8, 3),
            (infinity..infinity + 1, 9, 2),
            (infinity + 1..least_quiet, 0, 0),
            (least_quiet..sign, 1, 1),
        ];

        let (bits, mut found) = (self.float_bits(value), self.build.int(ty, 0));
        for (magnitudes, positive_bit, negative_bit) in ranges {
            for (sign_bits, class_bit) in [(0, positive_bit), (sign, negative_bit)] {
                if classes >> class_bit & 1 == 1 {
                    let offset = self.build.with_constant(Op::Sub, bits, sign_bits + magnitudes.start);
                    let is_inside = self.build.with_constant(Op::ULt, offset, magnitudes.end - magnitudes.start);
                    found = self.build.binary(Op::Or, found, is_inside);
                }
            }
        }
        found
    }
}

fn operation<'a, 't>(op: Op) -> (usize, Recipe<'a, 't>) {
    (op.arity(), Box::new(move |this, values, ty| this.build.op(op, ty, values)))
}

/// How many operands count, and what to do with them.
fn integer_recipe<'a, 't>(name: &str) -> Option<(usize, Recipe<'a, 't>)> {
    let (is_left, is_signed, stem) = (name == "fshl", name.starts_with('s'), name.replace(".sat", ""));
    Some(match name {
        _ if let Some(order) = order(name) => {
            (2, Box::new(move |this, values, _| this.extreme(order, values[0], values[1])))
        }
        "ctlz" => operation(Op::Clz),
        "cttz" => operation(Op::Ctz),
        "ctpop" => operation(Op::Popcount),
        "bswap" => operation(Op::Bswap),
        "bitreverse" => (1, Box::new(|this, values, ty| this.reverse_bits(values[0], ty))),
        "fshl" | "fshr" => {
            (3, Box::new(move |this, values, ty| this.funnel(is_left, [values[0], values[1], values[2]], ty)))
        }
        "sadd.sat" | "ssub.sat" | "uadd.sat" | "usub.sat" => {
            (2, Box::new(move |this, values, ty| this.saturating(&stem, values[0], values[1], ty)))
        }
        "abs" => (
            1,
            Box::new(|this, values, _| {
                let (is_negative, negated) =
                    (this.build.with_constant(Op::SLt, values[0], 0), this.build.unary(Op::Neg, values[0]));
                this.build.select(is_negative, negated, values[0])
            }),
        ),
        "scmp" | "ucmp" => (
            2,
            Box::new(move |this, values, ty| {
                let [above, below] = if is_signed { [Op::SGt, Op::SLt] } else { [Op::UGt, Op::ULt] }.map(|op| {
                    let holds = this.build.binary(op, values[0], values[1]);
                    this.build.resize(holds, ty, false)
                });
                this.build.binary(Op::Sub, above, below)
            }),
        ),
        _ => return None,
    })
}

fn float_recipe<'a, 't>(name: &str, classes: Option<u128>) -> Option<(usize, Recipe<'a, 't>)> {
    let extreme = if name.starts_with("min") { Op::FMin } else { Op::FMax };
    Some(match name {
        "fabs" => operation(Op::FAbs),
        "sqrt" => operation(Op::FSqrt),
        "minnum" | "maxnum" => operation(extreme),
        "fptosi.sat" => operation(Op::FToS),
        "fptoui.sat" => operation(Op::FToU),
        "canonicalize" => (1, Box::new(|this, values, _| this.build.binary(Op::FMin, values[0], values[0]))),
        "copysign" => (2, Box::new(|this, values, ty| this.copy_sign(values[0], values[1], ty))),
        "is.fpclass" if let Some(classes) = classes => {
            (1, Box::new(move |this, values, ty| this.is_in_classes(values[0], classes, ty)))
        }
        "fmuladd" => (
            3,
            Box::new(|this, values, _| {
                let product = this.build.binary(Op::FMul, values[0], values[1]);
                this.build.binary(Op::FAdd, product, values[2])
            }),
        ),
        // These give NaN if either operand is one.
        "minimum" | "maximum" => (
            2,
            Box::new(move |this, values, _| {
                let result = this.build.binary(extreme, values[0], values[1]);
                values.iter().fold(result, |result, &value| {
                    let is_nan = this.build.binary(Op::FNe, value, value);
                    this.build.select(is_nan, value, result)
                })
            }),
        ),
        _ => return None,
    })
}
