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
    /// The state of interrupts and of hardware loops, a word each. `Register` names them.
    System,
    /// One of `Machine::files`.
    Further(u8),
}

/// The most files that a machine can add to the usual ones, and the most registers in each.
pub const MAX_FURTHER_FILES: usize = 4;
pub const MAX_FURTHER_REGISTERS: u32 = 32;
/// How deep hardware loops can nest.
pub const MAX_LOOP_DEPTH: u32 = 8;

impl File {
    pub const COUNT: usize = 8 + MAX_FURTHER_FILES;

    /// Every file that a machine could have, in order of `index`.
    pub const ALL: [File; File::COUNT] = [
        File::General,
        File::Index,
        File::Modify,
        File::Predicate,
        File::Vector,
        File::Link,
        File::Carry,
        File::System,
        File::Further(0),
        File::Further(1),
        File::Further(2),
        File::Further(3),
    ];

    /// Its place in a table that has an entry for each file.
    #[inline]
    pub const fn index(self) -> usize {
        match self {
            File::General => 0,
            File::Index => 1,
            File::Modify => 2,
            File::Predicate => 3,
            File::Vector => 4,
            File::Link => 5,
            File::Carry => 6,
            File::System => 7,
            File::Further(number) => 8 + number as usize,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Register {
    pub file: File,
    pub number: u8,
}

impl Register {
    pub const CARRY: Register = Register::new(File::Carry, 0);

    /// `ie`: interrupts are enabled while its lowest bit is set.
    pub const ENABLED: Register = Register::new(File::System, 0);
    /// `epc`: where the interrupted code goes on.
    pub const SAVED_PC: Register = Register::new(File::System, 1);
    /// `es`: the interrupted code's `SavedState`.
    pub const SAVED_STATE: Register = Register::new(File::System, 2);
    /// `ep`: bit `n` is the interrupted code's `pn`.
    pub const SAVED_PREDICATES: Register = Register::new(File::System, 3);
    /// The system registers from this number on belong to hardware loops, three for each level.
    pub const FIRST_OF_LOOPS: u8 = 4;

    /// `lcN`: the trips that the loop at a level has left, the current one included. The outermost is level 0.
    pub const fn loop_count(level: u32) -> Register {
        Register::new(File::System, Register::FIRST_OF_LOOPS + 3 * level as u8)
    }

    /// `lsN`: the first parcel of that loop's body.
    pub const fn loop_start(level: u32) -> Register {
        Register::new(File::System, Register::loop_count(level).number + 1)
    }

    /// `leN`: the parcel after that loop's body.
    pub const fn loop_end(level: u32) -> Register {
        Register::new(File::System, Register::loop_count(level).number + 2)
    }

    pub const fn is_loop_state(self) -> bool {
        matches!(self.file, File::System) && self.number >= Register::FIRST_OF_LOOPS
    }

    pub const fn new(file: File, number: u8) -> Register {
        Register { file, number }
    }

    /// The second register of the pair that starts with this one.
    pub const fn upper_half(self) -> Register {
        Register::new(self.file, self.number + 1)
    }
}
