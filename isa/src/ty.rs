//! The types of values, shared by the IR and by instructions' meanings.

use std::fmt;

/// The widest integer.
pub const MAX_INT_BITS: u32 = 128;

/// The type of a scalar, or of one lane of a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scalar {
    /// An integer of this many bits. Operations, not types, are signed.
    Int(u8),
    F32,
    F64,
    /// A pointer into this data space. Code pointers use space 0. Meanings have no pointers.
    Ptr(u8),
}

/// A scalar, a vector, or no value at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Type {
    pub lane: Scalar,
    /// 1 for a scalar, 0 for `VOID`.
    pub lanes: u16,
}

impl Type {
    pub const VOID: Type = Type { lane: Scalar::Int(0), lanes: 0 };
    pub const BOOL: Type = Type::int(1);
    pub const I8: Type = Type::int(8);
    pub const I16: Type = Type::int(16);
    pub const I32: Type = Type::int(32);
    pub const I64: Type = Type::int(64);
    pub const F32: Type = Type::scalar(Scalar::F32);
    pub const F64: Type = Type::scalar(Scalar::F64);
    pub const PTR: Type = Type::scalar(Scalar::Ptr(0));

    pub const fn scalar(lane: Scalar) -> Type {
        Type { lane, lanes: 1 }
    }

    pub const fn int(bits: u32) -> Type {
        Type::scalar(Scalar::Int(bits as u8))
    }

    pub const fn with_lanes(self, lanes: u16) -> Type {
        Type { lane: self.lane, lanes }
    }

    pub const fn lane_type(self) -> Type {
        self.with_lanes(1)
    }

    pub const fn is_void(self) -> bool {
        self.lanes == 0
    }

    pub const fn is_vector(self) -> bool {
        self.lanes > 1
    }

    /// Whether this is a scalar integer.
    pub const fn is_int(self) -> bool {
        self.lanes == 1 && matches!(self.lane, Scalar::Int(_))
    }

    /// Whether this is a scalar float.
    pub const fn is_float(self) -> bool {
        self.lanes == 1 && matches!(self.lane, Scalar::F32 | Scalar::F64)
    }

    /// Whether this is a scalar pointer.
    pub const fn is_pointer(self) -> bool {
        self.lanes == 1 && matches!(self.lane, Scalar::Ptr(_))
    }

    /// The width of all lanes together. As for `lane_bits`, it must not be a pointer.
    pub const fn bits(self) -> u32 {
        self.lane_bits() * self.lanes as u32
    }

    /// The value that has these bits in every lane.
    #[inline]
    pub fn splat(self, lane: u128) -> u128 {
        (0..u32::from(self.lanes)).fold(0, |vector, index| vector | lane << (index * self.lane_bits()))
    }

    /// The width of one lane. A pointer's width depends on the machine: see `DataModel::bits`.
    #[inline(always)]
    pub const fn lane_bits(self) -> u32 {
        match self.lane {
            Scalar::Int(bits) => bits as u32,
            Scalar::F32 => 32,
            Scalar::F64 => 64,
            Scalar::Ptr(_) => panic!("a pointer's width comes from the data model"),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.lane {
            _ if self.is_void() => return f.write_str("void"),
            Scalar::Int(bits) => write!(f, "i{bits}")?,
            Scalar::F32 => f.write_str("f32")?,
            Scalar::F64 => f.write_str("f64")?,
            Scalar::Ptr(0) => f.write_str("ptr")?,
            Scalar::Ptr(space) => write!(f, "ptr{space}")?,
        }
        if self.is_vector() { write!(f, "x{}", self.lanes) } else { Ok(()) }
    }
}

/// The low `bits` bits set.
pub const fn mask(bits: u32) -> u128 {
    if bits >= 128 { u128::MAX } else { (1 << bits) - 1 }
}

/// The low `bits` bits of `value`, read as a signed number.
pub const fn signed(value: u128, bits: u32) -> i128 {
    ((value << (128 - bits)) as i128) >> (128 - bits)
}

/// The reciprocal of a float that is a power of two, if that is a normal number too.
pub fn exact_reciprocal(ty: Type, bits: u128) -> Option<u128> {
    let (fraction_bits, bias) = if ty.lane == Scalar::F32 { (23, 127) } else { (52, 1023) };
    let sign = bits & 1 << (ty.lane_bits() - 1);
    let exponent = (bits ^ sign) >> fraction_bits;
    (bits & mask(fraction_bits) == 0 && (1..2 * bias).contains(&exponent))
        .then(|| sign | (2 * bias - exponent) << fraction_bits)
}

/// What is left of an alignment this many bytes further on.
pub const fn align_after(align: u32, offset: u32) -> u32 {
    1 << (align | offset).trailing_zeros()
}
