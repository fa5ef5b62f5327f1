//! A register of the interpreter, and arithmetic that follows uninitialised bits and notices undefined behaviour.

use zsim_isa::{Op, Type, eval, mask, signed};

use super::objects::ObjectId;
use super::origins::OriginId;
use super::{Cause, Checks};

/// Up to 64 bits of a value. A wider integer takes two cells, and a vector takes cells for each lane.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cell {
    /// Zero-extended, except that a pointer has its `ObjectId` in the upper half.
    pub bits: u64,
    /// The bits that were never initialised.
    pub unknown: u64,
    /// Where those came from. It means nothing if there are none.
    pub origin: OriginId,
}

impl Cell {
    pub const fn known(bits: u64) -> Cell {
        Cell { bits, unknown: 0, origin: OriginId::UNKNOWN }
    }

    pub const fn uninitialised(width: u32, origin: OriginId) -> Cell {
        Cell { bits: 0, unknown: low_bits(width), origin }
    }

    /// The origin of the first of these cells that has uninitialised bits.
    pub fn first_origin<'c>(cells: impl IntoIterator<Item = &'c Cell>) -> OriginId {
        cells.into_iter().find(|cell| cell.unknown != 0).map_or(OriginId::UNKNOWN, |cell| cell.origin)
    }

    /// The origin of a result that is computed from the two.
    #[inline(always)]
    pub const fn origin_with(self, other: Cell) -> OriginId {
        if self.unknown != 0 { self.origin } else { other.origin }
    }

    pub const fn pointer(address: u32, object: ObjectId) -> Cell {
        Cell::known(address as u64 | (object as u64) << 32)
    }

    pub const fn address(self) -> u32 {
        self.bits as u32
    }

    pub const fn object(self) -> ObjectId {
        (self.bits >> 32) as ObjectId
    }

    /// The same address, as a pointer that was made for another object.
    pub const fn with_object(self, object: ObjectId) -> Cell {
        Cell { bits: Cell::pointer(self.address(), object).bits, ..self }
    }

    /// A pointer as an integer.
    pub const fn without_object(self) -> Cell {
        Cell { bits: self.address() as u64, ..self }
    }

    /// A pointer into the same object, with addresses cut to `address_mask`.
    #[inline(always)]
    pub const fn offset(self, bytes: u64, address_mask: u64) -> Cell {
        Cell { bits: self.bits & !address_mask | self.bits.wrapping_add(bytes) & address_mask, ..self }
    }

    /// The bits of a value on which control flow or an effect depends.
    #[inline(always)]
    pub fn decided(self, checks: Checks, what: &'static str) -> Result<u64, Cause> {
        if self.unknown != 0 && checks != Checks::Off {
            Err(Cause::Uninitialised(what, self.origin))
        } else {
            Ok(self.bits)
        }
    }
}

/// `width` is 1 to 64.
#[inline(always)]
pub(super) const fn low_bits(width: u32) -> u64 {
    u64::MAX >> (64 - width)
}

/// A scalar of any width, or a short vector packed as the evaluator wants it.
#[derive(Clone, Copy, Default)]
pub(super) struct Wide {
    pub bits: u128,
    pub unknown: u128,
}

impl Wide {
    /// From the cells of one lane.
    pub fn read(cells: &[Cell], width: u32) -> Wide {
        let high = if width > 64 { cells[1] } else { Cell::default() };
        let join = |low: u64, high: u64| (u128::from(low) | u128::from(high) << 64) & mask(width);
        Wide { bits: join(cells[0].bits, high.bits), unknown: join(cells[0].unknown, high.unknown) }
    }

    /// To the cells of one lane.
    pub fn write(self, cells: &mut [Cell], width: u32, origin: OriginId) {
        let (bits, unknown) = (self.bits & mask(width), self.unknown & mask(width));
        cells[0] = Cell { bits: bits as u64, unknown: unknown as u64, origin };
        if width > 64 {
            cells[1] = Cell { bits: (bits >> 64) as u64, unknown: (unknown >> 64) as u64, origin };
        }
    }
}

pub(super) const fn cells_per_lane(width: u32) -> usize {
    width.div_ceil(64) as usize
}

/// The same bits in lanes of another width. Bits that the source lacks are zero.
pub(super) fn repack(from: &[Cell], from_width: u32, to: &mut [Cell], to_width: u32) {
    let mut lanes = from.chunks(cells_per_lane(from_width)).map(|cells| Wide::read(cells, from_width));
    let (mut source, mut left, origin) = (Wide::default(), 0, Cell::first_origin(from));
    for cells in to.chunks_mut(cells_per_lane(to_width)) {
        let (mut lane, mut filled) = (Wide::default(), 0);
        while filled < to_width {
            if left == 0 {
                (source, left) = (lanes.next().unwrap_or_default(), from_width);
            }
            let taken = left.min(to_width - filled);
            lane.bits |= source.bits >> (from_width - left) << filled;
            lane.unknown |= source.unknown >> (from_width - left) << filled;
            (filled, left) = (filled + taken, left - taken);
        }
        lane.write(cells, to_width, origin);
    }
}

/// One operation on scalars, with pointers erased.
#[derive(Clone, Copy, Debug)]
pub(super) struct Operation {
    pub op: Op,
    pub ty: zsim_isa::Scalar,
    pub from: zsim_isa::Scalar,
    /// Whether some operands make it undefined: it is a shift, must not overflow, or is C's conversion of a float.
    pub partial: bool,
}

impl Operation {
    /// The result for initialised operands of at most 64 bits, unless the operation is undefined for them.
    /// `op` repeats `self.op`, so that a caller can make it a constant.
    #[inline(always)]
    pub fn quickly(self, op: Op, a: u64, b: u64) -> Option<u64> {
        let (ty, from) = (Type::scalar(self.ty), Type::scalar(self.from));
        let result = eval::scalar64(op, ty, from, [a, b, 0])?;
        (!self.partial || !is_undefined(op, ty, from, a.into(), b.into(), result.into())).then_some(result)
    }

    /// The result for any operands.
    pub fn apply(self, operands: [Wide; 3], checks: Checks) -> Result<Wide, Cause> {
        let (op, ty, from) = (self.op, Type::scalar(self.ty), Type::scalar(self.from));
        let [a, b, _] = operands;
        let bits = eval::scalar(op, ty, from, operands.map(|operand| operand.bits)).ok_or(Cause::DivisionByZero)?;
        let mut unknown = self.unknown_bits(operands) & mask(ty.lane_bits());
        if self.partial && a.unknown | b.unknown == 0 && is_undefined(op, ty, from, a.bits, b.bits, bits) {
            match checks {
                Checks::Strict => return Err(undefined(op, ty, from, a.bits, b.bits)),
                Checks::Deferred => unknown = mask(ty.lane_bits()),
                Checks::Off => {}
            }
        }
        Ok(Wide { bits, unknown })
    }

    /// The result's bits that uninitialised bits could change. It is exact for what bit-fields are made of.
    fn unknown_bits(self, [a, b, c]: [Wide; 3]) -> u128 {
        let (ty, from) = (Type::scalar(self.ty), Type::scalar(self.from));
        let any = a.unknown | b.unknown | c.unknown;
        let moved = || eval::scalar(self.op, ty, from, [a.unknown, b.bits, 0]).unwrap_or(u128::MAX);
        match self.op {
            _ if any == 0 => 0,
            Op::And => any & (a.bits | a.unknown) & (b.bits | b.unknown),
            Op::Or => any & (!a.bits | a.unknown) & (!b.bits | b.unknown),
            Op::Xor | Op::Not | Op::FNeg | Op::FAbs => any,
            Op::Add | Op::Sub | Op::Mul | Op::Neg => any | any.wrapping_neg(),
            Op::Shl | Op::LShr | Op::AShr | Op::Rotl if b.unknown == 0 => moved(),
            Op::Trunc | Op::ZExt | Op::SExt | Op::Bswap => moved(),
            Op::Eq | Op::Ne if (a.bits ^ b.bits) & !any != 0 => 0,
            _ => u128::MAX,
        }
    }
}

/// Whether a shift is too wide, signed arithmetic has overflowed, or a float does not fit its integer.
#[inline(always)]
fn is_undefined(op: Op, ty: Type, from: Type, a: u128, b: u128, result: u128) -> bool {
    let width = from.lane_bits();
    let is_negative = |bits: u128| bits >> (width - 1) & 1 != 0;
    match op {
        Op::Shl | Op::LShr | Op::AShr => b >= width.into(),
        Op::Add => is_negative((a ^ result) & (b ^ result)),
        Op::Sub => is_negative((a ^ b) & (a ^ result)),
        Op::Neg => is_negative(a & result),
        Op::Mul => signed(a, width).checked_mul(signed(b, width)) != Some(signed(result, width)),
        Op::SDiv | Op::SRem => b == mask(width) && a == 1 << (width - 1),
        Op::FToS | Op::FToU => !fits(float_value(from, a), ty.lane_bits(), op == Op::FToS),
        _ => false,
    }
}

fn float_value(ty: Type, bits: u128) -> f64 {
    if ty.lane_bits() == 32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) }
}

/// Whether an integer type holds the integral part of a float (C17 6.3.1.4p1). No type holds a NaN's.
fn fits(value: f64, width: u32, is_signed: bool) -> bool {
    let limit = 2.0 * (1u128 << (width - 1)) as f64;
    let range = if is_signed { -limit / 2.0..limit / 2.0 } else { 0.0..limit };
    range.contains(&value.trunc())
}

#[cold]
fn undefined(op: Op, ty: Type, from: Type, a: u128, b: u128) -> Cause {
    if matches!(op, Op::FToS | Op::FToU) {
        let (value, sign) = (float_value(from, a), if op == Op::FToS { "a signed" } else { "an unsigned" });
        let value = if from.lane_bits() == 32 { format!("{:?}", value as f32) } else { format!("{value:?}") };
        return Cause::Conversion(format!("{value} does not fit {sign} integer of {} bits", ty.lane_bits()));
    }
    let width = from.lane_bits();
    let (a, b) = (signed(a, width), signed(b, width));
    let expression = match op {
        Op::Add => format!("{a} + {b}"),
        Op::Sub => format!("{a} - {b}"),
        Op::Mul => format!("{a} * {b}"),
        Op::Neg => format!("-({a})"),
        Op::SDiv | Op::SRem => format!("{a} / {b}"),
        _ => return Cause::WideShift { bits: width, count: b },
    };
    Cause::Overflow(format!("{expression} does not fit {width} bits"))
}
