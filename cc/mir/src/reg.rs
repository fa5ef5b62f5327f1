//! Virtual and physical registers under one name.

use std::fmt;
use std::num::NonZeroU32;

use cranelift_entity::EntityRef;
use zsim_isa::{File, Register, TimedRegister};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reg(NonZeroU32);

const PHYSICAL: u32 = 1 << 31;

impl Reg {
    pub fn from_index(index: usize) -> Reg {
        Reg(NonZeroU32::MIN.saturating_add(index as u32))
    }

    /// The position of a virtual register in `Function::files`.
    pub fn index(self) -> usize {
        debug_assert!(self.is_virtual());
        self.0.get() as usize - 1
    }

    pub fn is_virtual(self) -> bool {
        self.0.get() & PHYSICAL == 0
    }

    /// The register that this one is, once allocation is over.
    pub fn physical(self) -> Register {
        debug_assert!(!self.is_virtual());
        Register::new(File::ALL[(self.0.get() >> 8 & 0xff) as usize], self.0.get() as u8)
    }
}

/// Only a virtual register can index a table.
impl EntityRef for Reg {
    fn new(index: usize) -> Reg {
        Reg::from_index(index)
    }

    fn index(self) -> usize {
        Reg::index(self)
    }
}

impl From<Register> for Reg {
    fn from(register: Register) -> Reg {
        let bits = PHYSICAL | (register.file.index() as u32) << 8 | u32::from(register.number);
        Reg(NonZeroU32::MIN.saturating_add(bits - 1))
    }
}

impl TimedRegister for Reg {
    fn assigned(self) -> Option<Register> {
        (!self.is_virtual()).then(|| self.physical())
    }
}

impl fmt::Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_virtual() { write!(f, "%{}", self.index()) } else { self.physical().fmt(f) }
    }
}

impl fmt::Debug for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
