//! A resolved machine: what its file says, with every family expanded.

use crate::{Action, DataModel, File, Form, FormId, Register, signed};

#[derive(Clone, Debug, PartialEq)]
pub struct Machine {
    pub name: String,
    pub model: DataModel,
    pub immediate_bits: u32,
    /// Whether any instruction takes a guard. Jumps always do.
    pub predication: bool,
    pub banks: Banks,
    pub registers: RegisterCounts,
    pub penalty: Penalties,
    pub regions: Vec<Region>,
    pub stack_bytes: u32,
    pub forms: Vec<Form>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Banks {
    pub count: u32,
    pub registers: u32,
    pub memory_registers: u32,
    pub far_penalty: u32,
    pub switch_penalty: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegisterCounts {
    pub index: u32,
    pub modify: u32,
    pub predicate: u32,
    pub vector: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Penalties {
    pub taken_branch: u32,
    pub long_immediate: u32,
}

/// A range of one data space.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    pub name: String,
    pub space: u8,
    pub origin: u32,
    pub bytes: u32,
    pub wait_states: u32,
    pub read_only: bool,
    /// The sections that the linker places here.
    pub sections: Vec<String>,
}

impl Machine {
    pub fn form(&self, id: FormId) -> &Form {
        &self.forms[usize::from(id.0)]
    }

    pub fn forms(&self) -> impl Iterator<Item = (FormId, &Form)> {
        self.forms.iter().enumerate().map(|(index, form)| (FormId(index as u16), form))
    }

    /// How many registers a file has.
    pub fn count(&self, file: File) -> u32 {
        match file {
            File::General => self.banks.count * self.banks.registers,
            File::Index => self.registers.index,
            File::Modify => self.registers.modify,
            File::Predicate => self.registers.predicate,
            File::Vector => self.registers.vector,
            File::Link | File::Carry => 1,
        }
    }

    /// How wide a file's registers are.
    pub fn bits(&self, file: File) -> u32 {
        match file {
            File::General => self.model.word_bits,
            File::Index | File::Modify | File::Link => self.model.pointer_bits,
            File::Predicate | File::Carry => 1,
            File::Vector => 128,
        }
    }

    pub fn stack_pointer(&self) -> Register {
        Register::new(File::Index, (self.registers.index - 1) as u8)
    }

    /// The bank that holds a general register.
    pub fn bank_of(&self, register: Register) -> u32 {
        u32::from(register.number) / self.banks.registers
    }

    pub fn takes_guard(&self, form: &Form) -> bool {
        match form.action {
            Action::Bank | Action::Host | Action::Halt => false,
            Action::Jump => true,
            _ => self.predication,
        }
    }

    /// Whether a literal, wrapped to an operand of `bits`, costs `long_immediate`.
    pub fn is_long(&self, value: u64, bits: u32) -> bool {
        let value = signed(value.into(), bits);
        value != signed(value as u128, self.immediate_bits)
    }
}
