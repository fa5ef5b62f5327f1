//! Sets of physical registers.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

use crate::{File, Register};

/// Each file's first bit. A file ends where the next begins.
const BASES: [(File, usize); 7] = [
    (File::General, 0),
    (File::Index, 256),
    (File::Modify, 320),
    (File::Predicate, 384),
    (File::Vector, 448),
    (File::Link, 704),
    (File::Carry, 705),
];

/// One more than the largest `id`.
const REGISTER_IDS: usize = 706;

/// A number that no other register has.
pub fn id(register: Register) -> usize {
    BASES[register.file as usize].1 + usize::from(register.number)
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct RegSet([u64; REGISTER_IDS.div_ceil(64)]);

impl RegSet {
    pub fn contains(&self, register: Register) -> bool {
        self.0[id(register) / 64] >> (id(register) % 64) & 1 != 0
    }

    pub fn is_empty(&self) -> bool {
        *self == RegSet::default()
    }

    pub fn insert(&mut self, register: Register) {
        self.0[id(register) / 64] |= 1 << (id(register) % 64);
    }

    pub fn remove(&mut self, register: Register) {
        self.0[id(register) / 64] &= !(1 << (id(register) % 64));
    }

    pub fn iter(&self) -> impl Iterator<Item = Register> + use<> {
        let ids =
            self.0.into_iter().enumerate().flat_map(|(word, bits)| ones(bits.into()).map(move |bit| word * 64 + bit));
        ids.map(|id| {
            let (file, base) = BASES[BASES.partition_point(|&(_, base)| base <= id) - 1];
            Register::new(file, (id - base) as u8)
        })
    }

    /// The first 64 registers of a file that has more than one.
    pub fn low_bits(&self, file: File) -> u64 {
        self.0[BASES[file as usize].1 / 64]
    }

    /// The 128 general registers from number `first`, which is at most 64.
    pub fn generals_from(&self, first: u32) -> u128 {
        (u128::from(self.0[0]) | u128::from(self.0[1]) << 64) >> first | u128::from(self.0[2]) << (128 - first)
    }

    fn combine(self, other: RegSet, words: impl Fn(u64, u64) -> u64) -> RegSet {
        RegSet(std::array::from_fn(|index| words(self.0[index], other.0[index])))
    }
}

/// The positions of the set bits, from the lowest.
pub fn ones(mut bits: u128) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let position = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(position)
    })
}

impl BitOr for RegSet {
    type Output = RegSet;

    fn bitor(self, other: RegSet) -> RegSet {
        self.combine(other, |left, right| left | right)
    }
}

impl BitOrAssign for RegSet {
    fn bitor_assign(&mut self, other: RegSet) {
        *self = *self | other;
    }
}

impl BitAnd for RegSet {
    type Output = RegSet;

    fn bitand(self, other: RegSet) -> RegSet {
        self.combine(other, |left, right| left & right)
    }
}

impl Sub for RegSet {
    type Output = RegSet;

    fn sub(self, other: RegSet) -> RegSet {
        self.combine(other, |left, right| left & !right)
    }
}

impl FromIterator<Register> for RegSet {
    fn from_iter<I: IntoIterator<Item = Register>>(registers: I) -> RegSet {
        let mut set = RegSet::default();
        registers.into_iter().for_each(|register| set.insert(register));
        set
    }
}
