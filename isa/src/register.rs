//! Register files and the registers in them.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum File {
    General,
    Index,
    Modify,
    Predicate,
    Vector,
    /// Holds `lr` alone.
    Link,
    /// Holds the carry bit alone, which is timed as a register but never written as an operand.
    Carry,
}

impl File {
    pub const ALL: [File; 7] =
        [File::General, File::Index, File::Modify, File::Predicate, File::Vector, File::Link, File::Carry];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Register {
    pub file: File,
    pub number: u8,
}

impl Register {
    pub const CARRY: Register = Register::new(File::Carry, 0);

    pub const fn new(file: File, number: u8) -> Register {
        Register { file, number }
    }

    /// The second register of the pair that starts with this one.
    pub const fn upper_half(self) -> Register {
        Register::new(self.file, self.number + 1)
    }
}
