//! The registers that have a part to play in every program on a machine.

use crate::{File, Machine, Register};

impl Machine {
    pub fn stack_pointer(&self) -> Register {
        Register::new(File::Index, (self.registers.index - 1) as u8)
    }

    /// Where a call leaves its return address.
    pub fn link_register(&self) -> Register {
        Register::new(File::Link, 0)
    }

    /// Holds the frame's address in a function that moves `sp` at run time, or to which `longjmp` may return.
    pub fn frame_register(&self) -> Register {
        Register::new(File::General, (self.count(File::General) - 1) as u8)
    }

    /// How many index registers can hold values: all but `sp` and the cursor.
    pub fn free_index_registers(&self) -> u32 {
        self.registers.index - 2
    }

    /// The words of a host call. The first also takes the answer, and holds the status with which a program halts.
    pub fn host_registers(&self) -> [Register; 3] {
        [0, 1, 2].map(|number| Register::new(File::General, number))
    }
}
