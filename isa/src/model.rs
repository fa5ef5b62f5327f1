//! How a machine lays data out in memory.

use crate::{Scalar, Type};

/// The two widths from which every size and alignment follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DataModel {
    pub word_bits: u32,
    pub pointer_bits: u32,
}

impl DataModel {
    pub const ILP32: DataModel = DataModel { word_bits: 32, pointer_bits: 32 };

    /// The type of a general register, and of C's `int`.
    pub const fn word(self) -> Type {
        Type::int(self.word_bits)
    }

    /// The integer as wide as a pointer: the type of offsets and sizes.
    pub const fn offset(self) -> Type {
        Type::int(self.pointer_bits)
    }

    pub const fn word_bytes(self) -> u32 {
        self.word_bits.next_power_of_two() / 8
    }

    pub const fn pointer_bytes(self) -> u32 {
        self.pointer_bits / 8
    }

    /// The width of one lane of any type, pointers included.
    pub const fn bits(self, ty: Type) -> u32 {
        match ty.lane {
            Scalar::Ptr(_) => self.pointer_bits,
            _ => ty.lane_bits(),
        }
    }

    /// The width of all lanes together.
    pub const fn total_bits(self, ty: Type) -> u32 {
        self.bits(ty) * ty.lanes as u32
    }

    /// The type with each pointer replaced by the integer of its width, as the evaluator takes it.
    pub const fn erase_pointers(self, ty: Type) -> Type {
        match ty.lane {
            Scalar::Ptr(_) => self.offset().with_lanes(ty.lanes),
            _ => ty,
        }
    }

    /// The bytes that a store of this type writes. A 24-bit word fills a fourth byte with its sign.
    pub const fn size(self, ty: Type) -> u32 {
        let bits = self.bits(ty);
        let lane = if bits == self.word_bits { self.word_bytes() } else { bits.div_ceil(8) };
        lane * ty.lanes as u32
    }

    /// What a store of a scalar writes, in the low `size` bytes.
    pub fn stored(self, ty: Type, bits: u128) -> u128 {
        if ty == self.word() { crate::signed(bits, self.word_bits) as u128 } else { bits }
    }

    /// The most alignment that any access needs.
    pub const fn max_align(self) -> u32 {
        if self.word_bits == 32 { 16 } else { self.word_bytes() }
    }

    /// The alignment that an access of this many bytes needs.
    pub const fn align_for(self, bytes: u32) -> u32 {
        let natural = bytes.next_power_of_two();
        if natural < self.max_align() { natural } else { self.max_align() }
    }

    pub const fn align(self, ty: Type) -> u32 {
        self.align_for(self.size(ty))
    }
}
