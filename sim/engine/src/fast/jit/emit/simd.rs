//! The operations on vectors that the host's vector registers can do at once.
//!
//! A short vector is held packed in an integer, and a comparison's result as a bit for each lane. The host vector that
//! such a value came from is remembered, so that a chain of operations packs only its last result.

use cranelift_codegen::ir::{InstBuilder, Value, types};
use rustc_hash::FxHashMap;
use zsim_isa::{Op, Shape, Type, eval};

use super::Emitter;
use super::arithmetic::{float_condition, integer_condition};
use super::path::Derived;
use super::value::{Val, container, is_host_vector};

/// For a packed value and its type, a host vector whose low lanes are its lanes, or masks of its bits.
pub(super) type Unpacked = FxHashMap<(Value, Type), Value>;

/// The type of a host vector whose low lanes can hold a vector's.
fn register(ty: Type) -> Option<types::Type> {
    let fits = ty.is_vector() && ty.lanes.is_power_of_two() && matches!(ty.lane_bits(), 8 | 16 | 32 | 64);
    fits.then(|| container(ty.with_lanes((128 / ty.lane_bits()) as u16)))
}

impl Emitter<'_> {
    /// An operation on all lanes at once, if the host has that.
    pub(super) fn simd(&mut self, op: Op, ty: Type, from: Type, [a, b, c]: [Val; 3]) -> Option<Val> {
        let result = match op {
            Op::Neg if register(ty).is_some() => return Some(self.binary(Op::Sub, ty, Val::Constant(0), a)),
            Op::Not => return Some(self.binary(Op::Xor, ty, a, Val::Constant(zsim_isa::mask(ty.bits())))),
            Op::Mul if ty.lane_bits() == 8 => return None,
            Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor => {
                let (x, y) = match (self.mask(a, ty), self.mask(b, ty)) {
                    (Some(x), Some(y))
                        if matches!(op, Op::And | Op::Or | Op::Xor) && self.type_of(x) == self.type_of(y) =>
                    {
                        (x, y)
                    }
                    _ => (self.unpack(a, ty)?, self.unpack(b, ty)?),
                };
                self.combine(op, x, y)
            }
            Op::Shl | Op::LShr | Op::AShr => {
                let Val::Constant(counts) = b else { return None };
                // The host shifts all lanes by one count.
                let count = eval::lane(counts, ty, 0);
                if count >= ty.lane_bits().into() || ty.splat(count) != counts {
                    return None;
                }
                let (x, count) = (self.unpack(a, ty)?, self.constant(count as u64));
                self.combine(op, x, count)
            }
            Op::Select => {
                let mask = self.mask(a, from).filter(|&mask| self.type_of(mask).lane_bits() == ty.lane_bits())?;
                let (if_true, if_false) = (self.unpack(b, ty)?, self.unpack(c, ty)?);
                let mask = self.resize(mask, self.type_of(if_true));
                self.cursor.ins().bitselect(mask, if_true, if_false)
            }
            Op::SExt if from.lane_bits() == 1 => {
                self.mask(a, from).filter(|&mask| Some(self.type_of(mask)) == register(ty))?
            }
            Op::SExt | Op::ZExt => {
                let (wanted, mut x) = (register(ty)?, self.unpack(a, from)?);
                while self.type_of(x) != wanted {
                    x = if op == Op::SExt { self.cursor.ins().swiden_low(x) } else { self.cursor.ins().uwiden_low(x) };
                }
                x
            }
            Op::Trunc => {
                let (wanted, x) = (register(ty)?, self.unpack(a, from)?);
                let [kept, whole] = [ty, from].map(|ty| ty.lane_bits() as u8 / 8);
                let picks: Vec<u8> = (0..16).map(|byte| (byte / kept * whole + byte % kept) % 16).collect();
                let (bytes, picks) = (self.resize(x, types::I8X16), self.cursor.func.dfg.immediates.push(picks.into()));
                let picked = self.cursor.ins().shuffle(bytes, bytes, picks);
                self.resize(picked, wanted)
            }
            Op::SToF if register(from) == Some(types::I32X4) && register(ty) == Some(types::F32X4) => {
                let integers = self.unpack(a, from)?;
                self.cursor.ins().fcvt_from_sint(types::F32X4, integers)
            }
            Op::Splat => {
                let (wanted, lane) = (register(ty)?, self.value(a, from));
                self.cursor.ins().splat(wanted, lane)
            }
            _ => match op.shape() {
                Shape::FloatUnary | Shape::FloatBinary if is_host_vector(ty) => return Some(self.float(op, ty, a, b)),
                Shape::IntCompare => {
                    let (x, y) = (self.unpack(a, from)?, self.unpack(b, from)?);
                    self.cursor.ins().icmp(integer_condition(op), x, y)
                }
                Shape::FloatCompare => {
                    let (x, y) = (self.unpack(a, from)?, self.unpack(b, from)?);
                    self.cursor.ins().fcmp(float_condition(op), x, y)
                }
                _ => return None,
            },
        };
        Some(self.pack(result, ty))
    }

    fn unpack(&mut self, value: Val, ty: Type) -> Option<Value> {
        let register = register(ty)?;
        if let Val::Constant(bits) = value {
            return Some(self.literal(register, bits));
        }
        let packed = self.value(value, ty);
        let known = self.unpacked.get(&(packed, ty)).copied();
        Some(known.unwrap_or_else(|| self.derived(Derived::Unpacked(packed, ty), |this| this.resize(packed, register))))
    }

    /// The host's result for a comparison, with all ones in each lane where it holds.
    fn mask(&self, value: Val, ty: Type) -> Option<Value> {
        let (Val::Sum(bits, 0), 1) = (value, ty.lane_bits()) else { return None };
        self.unpacked.get(&(bits, ty)).copied()
    }

    fn pack(&mut self, vector: Value, ty: Type) -> Val {
        let packed = if ty.lane_bits() == 1 {
            let bits = self.cursor.ins().vhigh_bits(types::I32, vector);
            let bits = self.resize(bits, container(ty));
            self.wrap(bits, ty)
        } else {
            self.resize(vector, container(ty))
        };
        self.unpacked.insert((packed, ty), vector);
        Val::of(packed)
    }
}
