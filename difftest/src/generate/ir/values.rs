//! Makes operations that are defined for all operands.

use zsim_ir::{Op, Scalar, Type, Value};
use zsim_isa::Shape;

use super::Generator;

impl Generator<'_, '_> {
    pub fn constant(&mut self, ty: Type) -> Value {
        let bits = match ty.lane {
            Scalar::Ptr(_) => return self.pointer(),
            Scalar::Int(bits) => self.dice().integer(bits.into()),
            _ if self.dice().percent(8) => {
                let special = self.dice().pick(&[f64::INFINITY, f64::NEG_INFINITY, f64::NAN]);
                if ty.lane == Scalar::F32 { (special as f32).to_bits().into() } else { special.to_bits().into() }
            }
            Scalar::F32 => (self.dice().float() as f32).to_bits().into(),
            Scalar::F64 => self.dice().float().to_bits().into(),
        };
        self.build.function.constant(ty, bits)
    }

    /// A value that the compiler cannot know, most often a recent one.
    pub fn value(&mut self, ty: Type) -> Value {
        let candidates: Vec<Value> = self.pool.iter().copied().filter(|&it| self.build.function.ty(it) == ty).collect();
        let recent = if self.dice().percent(50) { candidates.len().saturating_sub(2) } else { 0 };
        let value = match self.dice().pick_any(&candidates[recent..]) {
            Some(&value) if candidates.len() > 2 || self.dice().percent(50) => value,
            _ => {
                let value = self.fresh(ty);
                self.pool.push(value);
                value
            }
        };
        self.used.push(value);
        value
    }

    fn fresh(&mut self, ty: Type) -> Value {
        match ty.lane {
            Scalar::Ptr(_) => self.pointer(),
            Scalar::Int(1) => self.comparison(self.build.model.word().with_lanes(ty.lanes)),
            _ => self.load(ty),
        }
    }

    pub fn operand(&mut self, ty: Type) -> Value {
        if self.dice().percent(30) { self.constant(ty) } else { self.value(ty) }
    }

    fn any_op(&mut self, shape: Shape) -> Op {
        self.dice()
            .pick_any(Op::ALL.iter().copied().filter(|op| op.shape() == shape))
            .expect("each shape has operations")
    }

    fn comparison(&mut self, ty: Type) -> Value {
        let op = self.any_op(if ty.lane_type().is_float() { Shape::FloatCompare } else { Shape::IntCompare });
        let (left, right) = (self.value(ty), self.operand(ty));
        self.build.binary(op, left, right)
    }

    /// Makes the second operand of a shift or a division safe.
    pub fn guarded(&mut self, op: Op, operand: Value) -> Value {
        let ty = self.build.function.ty(operand);
        let (guard, bits) = match op {
            Op::Shl | Op::LShr | Op::AShr | Op::Rotl if ty.lane_bits().is_power_of_two() => {
                (Op::And, ty.lane_bits() - 1)
            }
            Op::Shl | Op::LShr | Op::AShr | Op::Rotl => (Op::URem, ty.lane_bits()),
            _ if op.divides() => (Op::Or, 1),
            _ => return operand,
        };
        match self.build.function.as_constant(operand) {
            Some(constant) if op.divides() => self.build.function.constant(ty, constant.max(1)),
            Some(constant) => self.build.function.constant(ty, constant % u128::from(ty.lane_bits())),
            None => {
                let bits = self.build.int(ty, bits.into());
                self.build.binary(guard, operand, bits)
            }
        }
    }

    fn conversion(&mut self, to: Type) -> Value {
        let from = match self.any_type() {
            from if from.is_pointer() => self.build.model.word(),
            from => from,
        };
        let (signed, from) =
            (self.dice().percent(50), if from.lanes == to.lanes { from } else { from.with_lanes(to.lanes) });
        let same_size = Type::int(to.lane_bits()).with_lanes(to.lanes);
        let (op, from) = match (from.lane_type().is_float(), to.lane_type().is_float()) {
            (_, true) if self.dice().percent(20) => (Op::Bitcast, same_size),
            (true, false) if from.lane_bits() == to.lane_bits() && self.dice().percent(30) => (Op::Bitcast, from),
            (true, true) if from == to => (Op::Bitcast, same_size),
            (true, true) => (Op::FConvert, from),
            (true, false) => (if signed { Op::FToS } else { Op::FToU }, from),
            (false, true) => (if signed { Op::SToF } else { Op::UToF }, from),
            (false, false) => {
                let value = self.value(from);
                return self.build.resize(value, to, signed);
            }
        };
        let value = self.value(from);
        self.build.op(op, to, &[value])
    }

    fn lane_number(&mut self, vector: Type) -> Value {
        let (word, lane) = (self.build.model.word(), self.dice().between(0..=u32::from(vector.lanes) - 1));
        if self.dice().percent(85) { self.build.int(word, lane.into()) } else { self.value(word) }
    }

    fn lane_operation(&mut self, ty: Type) -> Value {
        let lane = self.value(ty.lane_type());
        if self.dice().percent(25) {
            return self.build.op(Op::Splat, ty, &[lane]);
        }
        let (vector, number) = (self.value(ty), self.lane_number(ty));
        match self.dice().percent(50) {
            true => self.build.op(Op::Insert, ty, &[vector, lane, number]),
            false => self.build.op(Op::Extract, ty.lane_type(), &[vector, number]),
        }
    }

    /// Adds every comparison of two values that are often equal or nearly so, which is where mistakes show.
    pub fn sweep(&mut self, ty: Type) {
        let shape = if ty.is_float() { Shape::FloatCompare } else { Shape::IntCompare };
        let left = self.value(ty);
        let right = if self.dice().percent(30) { self.operand(ty) } else { self.near(left) };
        for &op in Op::ALL.iter().filter(|op| op.shape() == shape) {
            self.pool.push(self.build.binary(op, left, right));
        }
    }

    /// A value with at most one bit changed, though the compiler cannot know whether it is.
    fn near(&mut self, value: Value) -> Value {
        let ty = self.build.function.ty(value);
        let (integer, bit) = (Type::int(ty.lane_bits()), self.dice().between(0..=ty.lane_bits() - 1));
        let (noise, mask) = (self.value(integer), self.build.function.constant(integer, 1 << bit));
        let flip = self.build.binary(Op::And, noise, mask);
        let bits = if ty == integer { value } else { self.build.op(Op::Bitcast, integer, &[value]) };
        let bits = self.build.binary(Op::Xor, bits, flip);
        if ty == integer { bits } else { self.build.op(Op::Bitcast, ty, &[bits]) }
    }

    /// Adds an operation on this type to the pool.
    pub fn operation(&mut self, ty: Type) {
        let is_float = ty.lane_type().is_float();
        let result = match self.dice().between(0..=15) {
            0 | 1 => {
                let lanes = if self.dice().percent(50) { ty.lanes } else { 1 };
                let (condition, then, otherwise) =
                    (self.value(Type::BOOL.with_lanes(lanes)), self.operand(ty), self.operand(ty));
                self.build.select(condition, then, otherwise)
            }
            _ if ty.is_pointer() => self.pointer(),
            2 | 3 => self.comparison(ty),
            4..=6 => self.conversion(ty),
            7 | 8 if ty.is_vector() => self.lane_operation(ty),
            7 if !is_float && self.dice().percent(40) => {
                let (op, args) =
                    (self.any_op(Shape::Carry), [self.value(ty), self.operand(ty), self.operand(Type::BOOL)]);
                self.build.op(op, Type::BOOL, &args)
            }
            9 => {
                let (op, operand) =
                    (self.any_op(if is_float { Shape::FloatUnary } else { Shape::IntUnary }), self.value(ty));
                self.build
                    .unary(if op == Op::Bswap && !ty.lane_bits().is_multiple_of(16) { Op::Not } else { op }, operand)
            }
            choice => {
                let op = match choice {
                    _ if is_float => self.any_op(Shape::FloatBinary),
                    _ if ty == Type::BOOL && self.dice().percent(95) => self.dice().pick(&[Op::And, Op::Or, Op::Xor]),
                    10..=12 => self.any_op(Shape::IntBinary),
                    _ => self.dice().pick(&[
                        Op::Add,
                        Op::Add,
                        Op::Sub,
                        Op::Xor,
                        Op::And,
                        Op::Or,
                        Op::Shl,
                        Op::LShr,
                        Op::Mul,
                    ]),
                };
                let (left, right) = (self.value(ty), self.operand(ty));
                let (left, right) = if self.dice().percent(10) { (right, left) } else { (left, right) };
                let right = self.guarded(op, right);
                self.build.binary(op, left, right)
            }
        };
        self.pool.push(result);
    }
}
