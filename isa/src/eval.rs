//! The one evaluator of the primitive operations.
//!
//! Values are raw bits, zero-extended: callers keep to that for arguments, and results do too. A vector is
//! packed with lane 0 in the low bits, so a vector of `i1` takes one bit a lane. A pointer is passed as the
//! integer of its width (see `DataModel::erase_pointers`). Everywhere, `ty` is the result's type, `from` is
//! the first argument's, and `None` means a division by zero.

use crate::{Meaning, NodeId, Op, Place, Scalar, Shape, Term, Type, mask};

/// The only NaNs that arithmetic and conversion give.
pub const CANONICAL_NAN_F32: u32 = 0x7fc0_0000;
pub const CANONICAL_NAN_F64: u64 = 0x7ff8_0000_0000_0000;

/// Float arithmetic and comparison at one precision.
macro_rules! float_evaluator {
    ($name:ident, $canonical:ident, $float:ty, $bits:ty, $nan:expr) => {
        #[inline(always)]
        fn $canonical(value: $float) -> u64 {
            if value.is_nan() { $nan as u64 } else { value.to_bits() as u64 }
        }

        #[inline(always)]
        fn $name(op: Op, first: u64, second: u64) -> u64 {
            const SIGN: u64 = 1 << (<$bits>::BITS - 1);
            let (a, b) = (<$float>::from_bits(first as $bits), <$float>::from_bits(second as $bits));
            match op {
                Op::FAdd => $canonical(a + b),
                Op::FSub => $canonical(a - b),
                Op::FMul => $canonical(a * b),
                Op::FDiv => $canonical(a / b),
                Op::FSqrt => $canonical(a.sqrt()),
                // Equal values differ at most in the sign of a zero.
                Op::FMin if a == b => first | second,
                Op::FMax if a == b => first & second,
                Op::FMin => $canonical(if a < b || b.is_nan() { a } else { b }),
                Op::FMax => $canonical(if a > b || b.is_nan() { a } else { b }),
                Op::FNeg => first ^ SIGN,
                Op::FAbs => first & !SIGN,
                Op::FEq => (a == b).into(),
                Op::FNe => (a != b).into(),
                Op::FLt => (a < b).into(),
                Op::FLe => (a <= b).into(),
                Op::FGt => (a > b).into(),
                _ => (a >= b).into(),
            }
        }
    };
}

float_evaluator!(single, canonical_single, f32, u32, CANONICAL_NAN_F32);
float_evaluator!(double, canonical_double, f64, u64, CANONICAL_NAN_F64);

/// A float of either precision as an `f64`, which is exact.
#[inline(always)]
fn widened(ty: Type, bits: u64) -> f64 {
    if matches!(ty.lane, Scalar::F32) { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

/// The high `bits` of the double-width product of two unsigned values.
#[inline(always)]
fn high_product(a: u128, b: u128, bits: u32) -> u128 {
    if bits <= 64 {
        return (a * b) >> bits;
    }
    let (low, high) = a.carrying_mul(b, 0);
    if bits == 128 { high } else { high << (128 - bits) | low >> bits }
}

/// Every operation on scalars that fit one host integer type.
macro_rules! scalar_evaluator {
    ($(#[$attribute:meta])* $name:ident, $unsigned:ty, $signed:ty) => {
        $(#[$attribute])*
        pub fn $name(op: Op, ty: Type, from: Type, [a, b, c]: [$unsigned; 3]) -> Option<$unsigned> {
            const HOST_BITS: u32 = <$unsigned>::BITS;
            let bits = from.lane_bits();
            let spare = HOST_BITS - bits;
            let all = <$unsigned>::MAX >> (HOST_BITS - ty.lane_bits());
            let (signed_a, signed_b) = (((a << spare) as $signed) >> spare, ((b << spare) as $signed) >> spare);
            let count = b as u32 & if bits > 64 { 127 } else if bits > 32 { 63 } else { 31 };
            let is_single = matches!(ty.lane, Scalar::F32);
            if op.divides() && b == 0 {
                return None;
            }
            let result = match op {
                Op::Add => a.wrapping_add(b),
                Op::Sub => a.wrapping_sub(b),
                Op::Mul => a.wrapping_mul(b),
                Op::UMulHigh => high_product(a as u128, b as u128, bits) as $unsigned,
                Op::SMulHigh if bits <= 64 => ((signed_a as i128 * signed_b as i128) >> bits) as $unsigned,
                Op::SMulHigh => (high_product(a as u128, b as u128, bits) as $unsigned)
                    .wrapping_sub(if signed_a < 0 { b } else { 0 })
                    .wrapping_sub(if signed_b < 0 { a } else { 0 }),
                Op::SDiv => signed_a.wrapping_div(signed_b) as $unsigned,
                Op::UDiv => a / b,
                Op::SRem => signed_a.wrapping_rem(signed_b) as $unsigned,
                Op::URem => a % b,
                Op::And => a & b,
                Op::Or => a | b,
                Op::Xor => a ^ b,
                Op::Shl => a << count,
                Op::LShr => a >> count,
                Op::AShr => (signed_a >> count) as $unsigned,
                Op::Rotl => a << (count % bits) | a >> ((bits - count % bits) % bits),
                Op::Neg => a.wrapping_neg(),
                Op::Not => !a,
                Op::Clz => (a.leading_zeros() - spare).into(),
                Op::Ctz => a.trailing_zeros().min(bits).into(),
                Op::Popcount => a.count_ones().into(),
                Op::Bswap => a.swap_bytes() >> spare,
                Op::AddCarry => ((a << spare).carrying_add(b << spare | ((1 << spare) - 1), c != 0).1).into(),
                Op::SubBorrow => (a < b || (a == b && c != 0)).into(),
                Op::Eq => (a == b).into(),
                Op::Ne => (a != b).into(),
                Op::SLt => (signed_a < signed_b).into(),
                Op::SLe => (signed_a <= signed_b).into(),
                Op::SGt => (signed_a > signed_b).into(),
                Op::SGe => (signed_a >= signed_b).into(),
                Op::ULt => (a < b).into(),
                Op::ULe => (a <= b).into(),
                Op::UGt => (a > b).into(),
                Op::UGe => (a >= b).into(),
                Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FMin | Op::FMax | Op::FSqrt | Op::FNeg | Op::FAbs
                | Op::FEq | Op::FNe | Op::FLt | Op::FLe | Op::FGt | Op::FGe => match from.lane {
                    Scalar::F32 => single(op, a as u64, b as u64) as $unsigned,
                    _ => double(op, a as u64, b as u64) as $unsigned,
                },
                Op::Trunc | Op::ZExt | Op::Bitcast | Op::Splat | Op::Extract => a,
                Op::SExt => signed_a as $unsigned,
                Op::FConvert if is_single => canonical_single(widened(from, a as u64) as f32) as $unsigned,
                Op::FConvert => canonical_double(widened(from, a as u64)) as $unsigned,
                Op::FToS => {
                    let most = (all >> 1) as $signed;
                    (widened(from, a as u64) as $signed).clamp(!most, most) as $unsigned
                }
                Op::FToU => (widened(from, a as u64) as $unsigned).min(all),
                Op::SToF if is_single => (signed_a as f32).to_bits().into(),
                Op::SToF => (signed_a as f64).to_bits() as $unsigned,
                Op::UToF if is_single => (a as f32).to_bits().into(),
                Op::UToF => (a as f64).to_bits() as $unsigned,
                Op::Select => if a != 0 { b } else { c },
                Op::Insert => b,
            };
            Some(result & all)
        }
    };
}

scalar_evaluator! {
    /// An operation on scalars of at most 64 bits. With a constant `op` and types it is a few instructions.
    #[inline(always)]
    scalar64, u64, i64
}

scalar_evaluator! {
    /// An operation on scalars of any width.
    scalar, u128, i128
}

/// One lane of a packed vector.
#[inline]
pub fn lane(vector: u128, ty: Type, index: u32) -> u128 {
    vector >> (index * ty.lane_bits()) & mask(ty.lane_bits())
}

/// An operation on scalars, or on vectors of at most 128 bits.
pub fn apply(op: Op, ty: Type, from: Type, arguments: [u128; 3]) -> Option<u128> {
    let [a, b, c] = arguments;
    let lane_number = |number: u128| (number % u128::from(from.lanes)) as u32;
    match op.shape() {
        _ if op == Op::Bitcast => Some(a),
        Shape::Splat => Some(ty.splat(a)),
        Shape::Extract => Some(lane(a, from, lane_number(b))),
        Shape::Insert => {
            let shift = lane_number(c) * ty.lane_bits();
            Some(a & !(mask(ty.lane_bits()) << shift) | b << shift)
        }
        _ if !from.is_vector() && op == Op::Select => Some(if a != 0 { b } else { c }),
        _ if !from.is_vector() => scalar(op, ty, from, arguments),
        shape => {
            let second = if shape == Shape::Select { ty } else { from };
            (0..u32::from(ty.lanes)).try_fold(0, |vector, index| {
                let lanes = [lane(a, from, index), lane(b, second, index), lane(c, ty, index)];
                Some(vector | scalar(op, ty.lane_type(), from.lane_type(), lanes)? << (index * ty.lane_bits()))
            })
        }
    }
}

/// The state of a machine, as a meaning reads it.
pub trait Environment {
    /// What stops an evaluation.
    type Fault;

    /// The value of an operand after any sign modifiers, of a register or of `pc`. Bits above its type may be set.
    fn read(&mut self, place: Place) -> u128;
    fn load(&mut self, space: u8, address: u32, bytes: u32) -> Result<u128, Self::Fault>;
    fn call_host(&mut self, number: u32, arguments: [u32; 3]) -> Result<u32, Self::Fault>;
    fn division_by_zero(&mut self) -> Self::Fault;
}

/// An environment with operands and registers alone.
struct Registers<F>(F);

impl<F: FnMut(Place) -> u128> Environment for Registers<F> {
    type Fault = ();

    fn read(&mut self, place: Place) -> u128 {
        self.0(place)
    }

    fn load(&mut self, _: u8, _: u32, _: u32) -> Result<u128, ()> {
        Err(())
    }

    fn call_host(&mut self, _: u32, _: [u32; 3]) -> Result<u32, ()> {
        Err(())
    }

    fn division_by_zero(&mut self) {}
}

impl Meaning {
    /// Computes every node into `values`, so that a result's value is at its `NodeId`. It writes no result.
    #[inline]
    pub fn evaluate_in<E: Environment>(&self, environment: &mut E, values: &mut Vec<u128>) -> Result<(), E::Fault> {
        values.clear();
        for node in &self.nodes {
            let value_of = |id: NodeId| values[id.index()];
            let value = match node.term {
                Term::Read(Place::Memory { space, address }) => {
                    environment.load(space, value_of(address) as u32, node.ty.bits() / 8)?
                }
                Term::Read(place) => environment.read(place) & mask(node.ty.bits()),
                Term::Constant(value) => value,
                Term::Apply(op, arguments) => {
                    let result = apply(op, node.ty, self.node(arguments[0]).ty, arguments.map(value_of));
                    result.ok_or_else(|| environment.division_by_zero())?
                }
                Term::HostCall { number, arguments } => {
                    let words = arguments.map(|argument| value_of(argument) as u32);
                    u128::from(environment.call_host(value_of(number) as u32, words)?) & mask(node.ty.bits())
                }
            };
            values.push(value);
        }
        Ok(())
    }

    /// As `evaluate_in`, for a form's `computation`. `read` is `Environment::read`.
    pub fn evaluate(&self, values: &mut Vec<u128>, read: impl FnMut(Place) -> u128) -> Option<()> {
        self.evaluate_in(&mut Registers(read), values).ok()
    }
}

impl crate::Modifiers {
    /// Changes the sign of each lane of `ty` in a vector register's value.
    pub fn apply(self, ty: Type, value: u128) -> u128 {
        let signs = (1..=u32::from(ty.lanes)).fold(0, |signs, lane| signs | 1 << (lane * ty.lane_bits() - 1));
        let value = if self.absolute { value & !signs } else { value };
        if self.negate { value ^ signs } else { value }
    }
}
