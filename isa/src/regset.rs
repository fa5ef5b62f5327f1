//! Sets of physical registers.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

use crate::{File, Register};

/// Each file's first bit, by `File::index`. The further files fill the halves of words that the small files leave.
const BASES: [usize; File::COUNT] = [0, 256, 320, 384, 448, 704, 705, 706, 288, 352, 416, 736];

/// One more than the largest `id`.
const REGISTER_IDS: usize = 768;

/// The register that has each `id`.
const REGISTERS: [Register; REGISTER_IDS] = {
    let mut registers = [Register::CARRY; REGISTER_IDS];
    let (mut id, mut current) = (0, 0);
    while id < REGISTER_IDS {
        let mut file = 0;
        while file < File::COUNT {
            if BASES[file] == id {
                current = file;
            }
            file += 1;
        }
        registers[id] = Register::new(File::ALL[current], (id - BASES[current]) as u8);
        id += 1;
    }
    registers
};

/// A number that no other register has.
#[inline]
pub fn id(register: Register) -> usize {
    BASES[register.file.index()] + usize::from(register.number)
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
        ids.map(|id| REGISTERS[id])
    }

    /// The first 64 general or vector registers, or all the index, modify or predicate registers or those of a
    /// further file.
    pub fn low_bits(&self, file: File) -> u64 {
        let base = BASES[file.index()];
        let bits = self.0[base / 64] >> (base % 64);
        if matches!(file, File::General | File::Vector) { bits } else { bits & u64::from(u32::MAX) }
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
