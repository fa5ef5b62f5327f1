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
        let last_bank = self.ordinary_banks().last().unwrap_or(0);
        Register::new(File::General, ((last_bank + 1) * self.banks.registers - 1) as u8)
    }

    /// The bank in which interrupt handlers start, if they have one of their own.
    pub fn handlers_bank(&self) -> Option<u32> {
        self.interrupts?.bank
    }

    /// Whether a register is in that bank, which all other code leaves alone.
    pub fn is_kept_for_handlers(&self, register: Register) -> bool {
        register.file == File::General && Some(self.bank_of(register)) == self.handlers_bank()
    }

    /// The banks that any code may use, from bank 0.
    pub fn ordinary_banks(&self) -> impl Iterator<Item = u32> {
        (0..self.banks.count).filter(|&bank| Some(bank) != self.handlers_bank())
    }

    /// What `sp` is a multiple of at every moment. A handler must be able to store a word there.
    pub fn least_stack_align(&self) -> u32 {
        if self.interrupts.is_some() { self.model.word_bytes().max(self.model.pointer_bytes()) } else { 1 }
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
