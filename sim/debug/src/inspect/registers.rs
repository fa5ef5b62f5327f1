//! The registers, as one frame will find them.

use zsim_isa::{File, Register};

use super::Inspector;
use crate::value::{Type, Value};

/// One bank of the general registers, or the whole of another file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RegisterGroup {
    pub file: File,
    /// The number of the bank, for the general registers.
    pub bank: Option<u32>,
    pub is_current_bank: bool,
    pub registers: Vec<RegisterValue>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RegisterValue {
    pub register: Register,
    /// As `$` takes it.
    pub name: String,
    pub bits: u32,
    /// `None` in an outer frame, if a call has lost it.
    pub contents: Option<u128>,
}

impl Inspector<'_> {
    /// Every register that the machine has.
    pub fn register_groups(&self) -> Vec<RegisterGroup> {
        let machine = self.state.program.machine();
        let mut groups: Vec<RegisterGroup> = Vec::new();
        for register in machine.all_registers() {
            let bank = (register.file == File::General).then(|| machine.bank_of(register));
            let value = RegisterValue {
                register,
                name: machine.register_name(register).to_string(),
                bits: machine.bits(register.file),
                contents: self.frame.activation.register(self.state.simulator, register),
            };
            match groups.last_mut() {
                Some(group) if (group.file, group.bank) == (register.file, bank) => group.registers.push(value),
                _ => {
                    let is_current_bank = bank == Some(self.state.simulator.bank());
                    groups.push(RegisterGroup { file: register.file, bank, is_current_bank, registers: vec![value] });
                }
            }
        }
        groups
    }

    /// A register as a value of C. A vector register is a union of arrays, one for each kind of lane.
    pub fn register(&self, register: Register) -> Value {
        let (model, bits) = (self.model(), self.state.program.machine().bits(register.file));
        let ty = match register.file {
            File::General | File::Modify | File::Further(_) => Type::integer(model, bits, true),
            File::System => Type::integer(model, bits, false),
            File::Index => Type::void(model).pointer_to(0),
            File::Link => Type::unknown_function(model, false).pointer_to(0),
            File::Predicate | File::Carry => Type::bool(model),
            File::Vector => Type::lanes(model),
        };
        Value::scattered(ty, self.state.register_bytes(&self.frame.activation, register))
    }
}
