//! The near registers: those of bank 0 and of the other files, which any instruction can name.
//!
//! They are numbered from 0 to 127 across all files, so that a set of them is one integer.

use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Not, Sub, SubAssign};

use zsim_isa::{File, Machine, Reach, Register};
use zsim_mir::Constraint;

use crate::context::Context;
use crate::frame::Needs;
use crate::regset::{RegSet, ones};

/// A near register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Near(u8);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NearSet(u128);

/// The numbers that one file's registers take.
#[derive(Clone, Copy)]
struct Numbering {
    file: File,
    first: u8,
    count: u8,
}

/// The files of words have fixed numbers. The vector and further files share the rest.
const WORD_NUMBERINGS: [Numbering; 3] = [
    Numbering { file: File::General, first: 0, count: 32 },
    Numbering { file: File::Index, first: 32, count: 16 },
    Numbering { file: File::Modify, first: 48, count: 16 },
];
const FIRST_SHARED: u8 = 64;

/// In order of their numbers.
fn numberings(machine: &Machine) -> Vec<Numbering> {
    let mut numberings = WORD_NUMBERINGS.to_vec();
    let mut first = FIRST_SHARED;
    let sharers = machine.files.len() as u32 + u32::from(machine.count(File::Vector) > 0);
    for file in machine.files().filter(|file| matches!(file, File::Further(_))) {
        let count = machine.count(file).min((Near::COUNT as u32 - u32::from(FIRST_SHARED)) / sharers) as u8;
        numberings.push(Numbering { file, first, count });
        first += count;
    }
    if machine.count(File::Vector) > 0 {
        numberings.push(Numbering { file: File::Vector, first, count: Near::COUNT as u8 - first });
    }
    numberings
}

impl Near {
    pub const COUNT: usize = 128;

    pub fn index(self) -> usize {
        usize::from(self.0)
    }

    /// The high half of the pair that starts here.
    pub fn pair_high(self) -> Near {
        Near(self.0 + 1)
    }
}

impl NearSet {
    pub const EMPTY: NearSet = NearSet(0);

    /// The set of one register, or given `None`, of none.
    pub fn of(near: impl Into<Option<Near>>) -> NearSet {
        near.into().map_or(NearSet::EMPTY, |near| NearSet(1 << near.0))
    }

    fn range(first: u8, count: u8) -> NearSet {
        NearSet(((1 << count) - 1) << first)
    }

    /// The near registers among any.
    fn among(numberings: &[Numbering], registers: &RegSet) -> NearSet {
        let mut set = NearSet::EMPTY;
        for &Numbering { file, first, count } in numberings {
            set |= NearSet(u128::from(registers.low_bits(file)) << first) & NearSet::range(first, count);
        }
        set
    }

    pub fn contains(self, near: Near) -> bool {
        self.0 >> near.0 & 1 != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    pub fn insert(&mut self, near: Near) {
        *self |= NearSet::of(near);
    }

    pub fn remove(&mut self, near: Near) {
        *self -= NearSet::of(near);
    }

    /// From the lowest number up.
    pub fn iter(self) -> impl Iterator<Item = Near> + Clone {
        ones(self.0).map(|number| Near(number as u8))
    }

    pub fn first(self) -> Option<Near> {
        self.iter().next()
    }

    /// The low halves of the pairs in the set: each even register whose neighbour is there too.
    pub fn pairs(self) -> NearSet {
        const EVEN: u128 = u128::MAX / 3;
        NearSet(self.0 & self.0 >> 1 & EVEN)
    }

    /// Those of the set that are `preferred`, unless none is.
    pub fn preferring(self, preferred: NearSet) -> NearSet {
        if (self & preferred).is_empty() { self } else { self & preferred }
    }
}

impl BitOr for NearSet {
    type Output = NearSet;

    fn bitor(self, other: NearSet) -> NearSet {
        NearSet(self.0 | other.0)
    }
}

impl BitAnd for NearSet {
    type Output = NearSet;

    fn bitand(self, other: NearSet) -> NearSet {
        NearSet(self.0 & other.0)
    }
}

impl Sub for NearSet {
    type Output = NearSet;

    fn sub(self, other: NearSet) -> NearSet {
        NearSet(self.0 & !other.0)
    }
}

impl Not for NearSet {
    type Output = NearSet;

    fn not(self) -> NearSet {
        NearSet(!self.0)
    }
}

impl BitOrAssign for NearSet {
    fn bitor_assign(&mut self, other: NearSet) {
        *self = *self | other;
    }
}

impl BitAndAssign for NearSet {
    fn bitand_assign(&mut self, other: NearSet) {
        *self = *self & other;
    }
}

impl SubAssign for NearSet {
    fn sub_assign(&mut self, other: NearSet) {
        *self = *self - other;
    }
}

impl FromIterator<Near> for NearSet {
    fn from_iter<I: IntoIterator<Item = Near>>(registers: I) -> NearSet {
        let mut set = NearSet::EMPTY;
        for near in registers {
            set.insert(near);
        }
        set
    }
}

/// The registers that one function may use.
pub struct NearRegisters {
    numberings: Vec<Numbering>,
    usable: NearSet,
    by_file: [NearSet; File::ALL.len()],
    /// The *memory registers*: the general registers that loads and stores reach.
    pub memory: NearSet,
    /// Those that the prologue must save if the function changes them.
    pub preserved: NearSet,
    /// The registers of other banks, which serve as homes.
    pub far: RegSet,
}

impl NearRegisters {
    pub fn new(context: &Context, needs: Needs) -> NearRegisters {
        let convention = &context.convention;
        let (mut allocatable, mut far) = (convention.allocatable, context.far_registers);
        if !needs.cursor {
            allocatable.insert(convention.cursor);
        }
        if needs.frame_register {
            allocatable.remove(convention.frame_register);
            far.remove(convention.frame_register);
        }

        let numberings = numberings(context.machine);
        let usable = NearSet::among(&numberings, &allocatable);
        let mut by_file = [NearSet::EMPTY; File::ALL.len()];
        for &Numbering { file, first, count } in &numberings {
            by_file[file.index()] = usable & NearSet::range(first, count);
        }
        NearRegisters {
            usable,
            by_file,
            memory: usable & NearSet::range(0, context.machine.banks.memory_registers as u8),
            preserved: usable & NearSet::among(&numberings, &convention.preserved),
            far,
            numberings,
        }
    }

    pub fn of_file(&self, file: File) -> NearSet {
        self.by_file[file.index()]
    }

    /// The usable near registers among any.
    pub fn among(&self, registers: &RegSet) -> NearSet {
        NearSet::among(&self.numberings, registers) & self.usable
    }

    pub fn register(&self, near: Near) -> Register {
        let numbering = self.numberings[self.numberings.partition_point(|numbering| numbering.first <= near.0) - 1];
        Register::new(numbering.file, near.0 - numbering.first)
    }

    /// `None` if the register is far, or is kept for another job.
    pub fn near(&self, register: Register) -> Option<Near> {
        let numbering = self.numberings.iter().find(|numbering| numbering.file == register.file)?;
        if register.number >= numbering.count {
            return None;
        }
        Some(Near(numbering.first + register.number)).filter(|&near| self.usable.contains(near))
    }

    /// The near registers that an operand can name.
    pub fn allowed(&self, file: File, constraint: Constraint) -> NearSet {
        match (file, constraint) {
            (File::General, Constraint::Reach(Reach::Memory)) => self.memory,
            _ => self.of_file(file),
        }
    }
}
