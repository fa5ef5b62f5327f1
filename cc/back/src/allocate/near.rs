//! Numbers the near registers of all files from 0 to 127, so that a set of them is one integer.

use zsim_isa::{File, Reach, Register};
use zsim_mir::Constraint;

use crate::context::Context;
use crate::frame::Needs;
use crate::regset::RegSet;

pub type Mask = u128;

/// Each file's first number, and how many it has.
const RANGES: [(File, usize, usize); 4] =
    [(File::General, 0, 32), (File::Index, 32, 16), (File::Modify, 48, 16), (File::Vector, 64, 64)];

pub const fn bit(near: usize) -> Mask {
    1 << near
}

pub fn register(near: usize) -> Register {
    let (file, first, _) = RANGES[RANGES.partition_point(|&(_, first, _)| first <= near) - 1];
    Register::new(file, (near - first) as u8)
}

fn mask(set: &RegSet) -> Mask {
    RANGES
        .iter()
        .fold(0, |mask, &(file, first, count)| mask | (Mask::from(set.low_bits(file)) & (bit(count) - 1)) << first)
}

/// The near registers that one function may use.
pub struct Registers {
    usable: Mask,
    by_file: [Mask; File::ALL.len()],
    /// The general registers that loads and stores reach.
    pub memory: Mask,
    pub preserved: Mask,
    /// The registers of other banks, as homes.
    pub far: RegSet,
}

impl Registers {
    pub fn new(context: &Context, needs: Needs) -> Registers {
        let convention = &context.convention;
        let reserved: RegSet = needs.frame_register.then_some(convention.frame_register).into_iter().collect();
        let lent: RegSet = (!needs.cursor).then_some(convention.cursor).into_iter().collect();
        let usable = mask(&((convention.allocatable | lent) - reserved));
        let mut by_file = [0; File::ALL.len()];
        for (file, first, count) in RANGES {
            by_file[file as usize] = usable & (bit(count) - 1) << first;
        }
        Registers {
            usable,
            by_file,
            memory: usable & (bit(context.machine.banks.memory_registers as usize) - 1),
            preserved: usable & mask(&convention.preserved),
            far: context.far_registers - reserved,
        }
    }

    pub fn of_file(&self, file: File) -> Mask {
        self.by_file[file as usize]
    }

    pub fn within(&self, set: &RegSet) -> Mask {
        mask(set) & self.usable
    }

    /// A register's number, if it is a usable near one.
    pub fn number(&self, register: Register) -> Option<usize> {
        let &(_, first, count) = RANGES.iter().find(|&&(file, ..)| file == register.file)?;
        let number = usize::from(register.number);
        (number < count && self.usable & bit(first + number) != 0).then_some(first + number)
    }

    /// The near registers that an operand can name.
    pub fn allowed(&self, file: File, constraint: Constraint) -> Mask {
        match (file, constraint) {
            (File::General, Constraint::Reach(Reach::Memory)) => self.memory,
            _ => self.of_file(file),
        }
    }
}

/// The even registers of a set whose next ones are in it too.
pub fn pairs(set: Mask) -> impl Iterator<Item = usize> + Clone {
    crate::regset::ones(set & set >> 1 & (Mask::MAX / 3))
}
