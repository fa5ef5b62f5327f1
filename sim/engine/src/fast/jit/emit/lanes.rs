//! The primitive operations on vectors: lane by lane, where the host cannot do them at once.

use cranelift_codegen::ir::InstBuilder;
use zsim_isa::eval;
use zsim_isa::{Op, Shape, Type};

use super::Emitter;
use super::value::{Val, is_host_vector};

impl Emitter<'_> {
    pub(super) fn lanes(&mut self, op: Op, ty: Type, types: [Type; 3], arguments: [Val; 3]) -> Val {
        let ([from, ..], [a, b, c]) = (types, arguments);
        if let Some(result) = self.simd(op, ty, from, arguments) {
            return result;
        }
        match op.shape() {
            Shape::Splat => self.assemble(ty, |_, _| a),
            Shape::Extract => match self.lane_number(b, types[1], from) {
                Val::Constant(index) => self.lane(a, from, index as u32),
                index => (0..u32::from(from.lanes)).fold(Val::Constant(0), |others, lane| {
                    let value = self.lane(a, from, lane);
                    self.if_lane(index, lane, ty, value, others)
                }),
            },
            Shape::Insert => match self.lane_number(c, types[2], from) {
                Val::Constant(index) if is_host_vector(ty) => self.with_lane(a, ty, b, index as u32),
                index => self.assemble(ty, |this, lane| {
                    let old = this.lane(a, ty, lane);
                    this.if_lane(index, lane, ty.lane_type(), b, old)
                }),
            },
            _ => self.assemble(ty, |this, lane| {
                let mut values = [Val::Constant(0); 3];
                for index in 0..op.arity() {
                    values[index] = this.lane(arguments[index], types[index], lane);
                }
                this.apply(op, ty.lane_type(), types.map(Type::lane_type), values)
            }),
        }
    }

    /// A number of type `ty`, reduced modulo the lanes of `vector`, in 32 bits.
    fn lane_number(&mut self, number: Val, ty: Type, vector: Type) -> Val {
        let wide = Type::int(ty.bits().max(32));
        let number = self.recast(number, ty, wide);
        let reduced = if vector.lanes.is_power_of_two() {
            self.binary(Op::And, wide, number, Val::Constant(u128::from(vector.lanes) - 1))
        } else {
            self.binary(Op::URem, wide, number, Val::Constant(vector.lanes.into()))
        };
        self.recast(reduced, wide, Type::I32)
    }

    fn if_lane(&mut self, index: Val, lane: u32, ty: Type, if_so: Val, otherwise: Val) -> Val {
        let is_lane = self.compare(Op::Eq, Type::I32, index, Val::Constant(lane.into()));
        self.select(ty, is_lane, if_so, otherwise)
    }

    fn lane(&mut self, vector: Val, ty: Type, index: u32) -> Val {
        if let Val::Constant(bits) = vector {
            return Val::Constant(eval::lane(bits, ty, index));
        }
        if is_host_vector(ty) {
            let vector = self.value(vector, ty);
            return Val::of(self.cursor.ins().extractlane(vector, index as u8));
        }
        let packed = Type::int(ty.bits());
        let lowered = self.binary(Op::LShr, packed, vector, Val::Constant((index * ty.lane_bits()).into()));
        self.recast(lowered, packed, ty.lane_type())
    }

    /// Sets a lane of a host vector, or one that is still zero in a packed vector.
    fn with_lane(&mut self, vector: Val, ty: Type, value: Val, index: u32) -> Val {
        if is_host_vector(ty) {
            let (vector, value) = (self.value(vector, ty), self.value(value, ty.lane_type()));
            return Val::of(self.cursor.ins().insertlane(vector, value, index as u8));
        }
        let packed = Type::int(ty.bits());
        let wide = self.recast(value, ty.lane_type(), packed);
        let raised = self.binary(Op::Shl, packed, wide, Val::Constant((index * ty.lane_bits()).into()));
        self.binary(Op::Or, packed, vector, raised)
    }

    /// Makes a vector from the value of each lane.
    fn assemble(&mut self, ty: Type, mut lane: impl FnMut(&mut Self, u32) -> Val) -> Val {
        let mut vector = Val::Constant(0);
        for index in 0..u32::from(ty.lanes) {
            let value = lane(self, index);
            vector = self.with_lane(vector, ty, value, index);
        }
        vector
    }
}
