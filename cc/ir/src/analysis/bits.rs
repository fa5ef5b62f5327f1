//! Which bits of an integer or pointer are known, from a few levels of its definition.

use zsim_isa::{mask, signed};

use crate::{DataModel, Function, Kind, Leaf, Op, Value, Wrap};

/// How many levels of operands are looked at.
const DEPTH: u32 = 5;
/// Phis with more entries than this are not looked through.
const PHI_ENTRIES: usize = 4;

/// No bit at or above `width` is set in either mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KnownBits {
    pub zeros: u128,
    pub ones: u128,
    pub width: u32,
}

impl KnownBits {
    pub fn unknown(width: u32) -> KnownBits {
        KnownBits { zeros: 0, ones: 0, width }
    }

    pub fn constant(bits: u128, width: u32) -> KnownBits {
        KnownBits { zeros: !bits & mask(width), ones: bits & mask(width), width }
    }

    fn at_most(limit: u128, width: u32) -> KnownBits {
        KnownBits { zeros: mask(width) & !mask(128 - limit.leading_zeros()), ones: 0, width }
    }

    pub fn as_constant(self) -> Option<u128> {
        (self.zeros | self.ones == mask(self.width)).then_some(self.ones)
    }

    /// The bits that may be set, which is also the largest unsigned value.
    pub fn possible(self) -> u128 {
        !self.zeros & mask(self.width)
    }

    pub fn leading_zeros(self) -> u32 {
        self.possible().leading_zeros() - (128 - self.width)
    }

    pub fn trailing_zeros(self) -> u32 {
        self.zeros.trailing_ones()
    }

    pub fn is_non_negative(self) -> bool {
        self.leading_zeros() > 0
    }

    /// What holds for a value that is one or the other.
    pub fn either(self, other: KnownBits) -> KnownBits {
        KnownBits { zeros: self.zeros & other.zeros, ones: self.ones & other.ones, width: self.width }
    }

    fn not(self) -> KnownBits {
        KnownBits { zeros: self.ones, ones: self.zeros, width: self.width }
    }

    fn with_zeros(self, zeros: u128) -> KnownBits {
        KnownBits { zeros: self.zeros | (zeros & mask(self.width) & !self.ones), ..self }
    }

    /// A bit of a sum is known if its operands' bits are, and the least and greatest sums carry alike into it.
    fn add(self, other: KnownBits, carry: u128) -> KnownBits {
        let greatest = self.possible().wrapping_add(other.possible()).wrapping_add(carry);
        let least = self.ones.wrapping_add(other.ones).wrapping_add(carry);
        let same_carry = !((greatest ^ self.possible() ^ other.possible()) ^ (least ^ self.ones ^ other.ones));
        let known = (self.zeros | self.ones) & (other.zeros | other.ones) & same_carry;
        KnownBits { zeros: !least & known, ones: least & known, width: self.width }
    }

    fn map(self, width: u32, change: impl Fn(u128) -> u128) -> KnownBits {
        KnownBits { zeros: change(self.zeros) & mask(width), ones: change(self.ones) & mask(width), width }
    }

    /// The result of a scalar operation `width` bits wide. `operand` is asked only for what matters.
    pub fn of_operation(op: Op, wrap: Wrap, width: u32, operand: impl Fn(usize) -> KnownBits) -> KnownBits {
        let sign = 1 << (width - 1);
        let keeps_sign = |result: KnownBits, a: KnownBits, b: KnownBits| {
            result.with_zeros(if wrap == Wrap::NoSignedWrap { a.zeros & b.zeros & sign } else { 0 })
        };
        let count = || operand(1).as_constant().filter(|&count| count < width.into()).map(|count| count as u32);
        match op {
            Op::And | Op::Or | Op::Xor => {
                let (a, b) = (operand(0), operand(1));
                let (zeros, ones) = match op {
                    Op::And => (a.zeros | b.zeros, a.ones & b.ones),
                    Op::Or => (a.zeros & b.zeros, a.ones | b.ones),
                    _ => ((a.zeros & b.zeros) | (a.ones & b.ones), (a.zeros & b.ones) | (a.ones & b.zeros)),
                };
                KnownBits { zeros, ones, width }
            }
            Op::Not => operand(0).not(),
            Op::Add => {
                let (a, b) = (operand(0), operand(1));
                keeps_sign(a.add(b, 0), a, b)
            }
            Op::Sub => operand(0).add(operand(1).not(), 1),
            Op::Neg => KnownBits::constant(0, width).add(operand(0).not(), 1),
            Op::Mul => {
                let (a, b) = (operand(0), operand(1));
                let high = KnownBits::at_most(a.possible().saturating_mul(b.possible()), width);
                keeps_sign(high.with_zeros(mask(a.trailing_zeros() + b.trailing_zeros())), a, b)
            }
            Op::Shl => match (operand(0), count()) {
                (a, Some(count)) => a.map(width, |bits| bits << count).with_zeros(mask(count)),
                (a, None) => KnownBits::unknown(width).with_zeros(mask(a.trailing_zeros())),
            },
            Op::LShr | Op::AShr => match (operand(0), count()) {
                (a, Some(count)) if op == Op::AShr => a.map(width, |bits| (signed(bits, width) >> count) as u128),
                (a, Some(count)) => a.map(width, |bits| bits >> count).with_zeros(!mask(width - count)),
                (a, None) => KnownBits::at_most(a.possible(), width),
            },
            Op::UDiv => KnownBits::at_most(operand(0).possible() / operand(1).ones.max(1), width),
            Op::URem => KnownBits::at_most(operand(0).possible().min(operand(1).possible().saturating_sub(1)), width),
            Op::Clz | Op::Ctz | Op::Popcount => KnownBits::at_most(width.into(), width),
            Op::Trunc => operand(0).map(width, |bits| bits),
            Op::ZExt => {
                let a = operand(0);
                KnownBits { width, ..a }.with_zeros(!mask(a.width))
            }
            Op::SExt => {
                let a = operand(0);
                a.map(width, |bits| signed(bits, a.width) as u128)
            }
            Op::Bitcast => Some(operand(0)).filter(|a| a.width == width).unwrap_or(KnownBits::unknown(width)),
            Op::Select => operand(1).either(operand(2)),
            _ => KnownBits::unknown(width),
        }
    }
}

/// Nothing is known of a vector.
pub fn known_bits(function: &Function, model: DataModel, value: Value) -> KnownBits {
    bits_within(function, model, value, DEPTH)
}

fn bits_within(function: &Function, model: DataModel, value: Value, depth: u32) -> KnownBits {
    let ty = function.ty(value);
    let width = model.bits(ty);
    let unknown = KnownBits::unknown(width);
    let below = |operand| bits_within(function, model, operand, depth - 1);
    match *function.kind(value) {
        _ if ty.lanes != 1 => unknown,
        Kind::Leaf(Leaf::Constant(bits)) => KnownBits::constant(bits.get(), width),
        Kind::Leaf(Leaf::Slot(slot)) => {
            unknown.with_zeros(function.slots[slot].align.clamp(1, model.max_align()) as u128 - 1)
        }
        _ if depth == 0 => unknown,
        Kind::Op(op, args, wrap) => KnownBits::of_operation(op, wrap, width, |position| below(args[position])),
        Kind::PtrAdd(pointer, offset) => below(pointer).add(below(offset), 0),
        Kind::Phi(ref entries) if entries.len() <= PHI_ENTRIES => {
            let each = entries.iter().map(|&(_, entry)| bits_within(function, model, entry, (depth - 1).min(1)));
            each.reduce(KnownBits::either).unwrap_or(unknown)
        }
        _ => unknown,
    }
}

/// How many of an integer's top bits are surely equal: at least 1.
pub fn sign_bits(function: &Function, model: DataModel, value: Value) -> u32 {
    let known = known_bits(function, model, value);
    signs_within(function, model, value, DEPTH).max(known.leading_zeros()).max(known.not().leading_zeros())
}

fn signs_within(function: &Function, model: DataModel, value: Value, depth: u32) -> u32 {
    let ty = function.ty(value);
    if !ty.is_int() {
        return 1;
    }
    let width = ty.lane_bits();
    if let Some(bits) = function.as_constant(value) {
        let number = signed(bits, width);
        return (number ^ (number >> 127)).leading_zeros() - (128 - width);
    }
    let below = |operand| signs_within(function, model, operand, depth - 1);
    let found = match *function.kind(value) {
        _ if depth == 0 => 1,
        Kind::Op(op, [a, b, c], _) => {
            let count = || function.as_constant(b).filter(|&count| count < width.into()).map(|count| count as u32);
            match op {
                Op::SExt => below(a) + width - function.ty(a).lane_bits(),
                Op::ZExt => width - function.ty(a).lane_bits(),
                Op::Trunc => below(a).saturating_sub(function.ty(a).lane_bits() - width),
                Op::AShr => below(a) + count().unwrap_or(0),
                Op::LShr => count().unwrap_or(0),
                Op::Shl => count().map_or(1, |count| below(a).saturating_sub(count)),
                Op::Not => below(a),
                Op::And => below(a).min(below(b)).max(bits_within(function, model, b, 0).leading_zeros()),
                Op::Or | Op::Xor => below(a).min(below(b)),
                Op::Add | Op::Sub => below(a).min(below(b)) - 1,
                Op::Neg => below(a) - 1,
                Op::Mul => (below(a) + below(b)).saturating_sub(width + 1),
                Op::SRem => below(a).max(below(b)),
                Op::Select => below(b).min(below(c)),
                _ => 1,
            }
        }
        Kind::Phi(ref entries) if entries.len() <= PHI_ENTRIES => entries
            .iter()
            .map(|&(_, entry)| signs_within(function, model, entry, (depth - 1).min(1)))
            .min()
            .unwrap_or(1),
        _ => 1,
    };
    found.clamp(1, width)
}
