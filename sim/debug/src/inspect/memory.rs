//! Memory, seen without the types of what is in it.

use std::borrow::Cow;

use zsim_diag::Result;

use super::Inspector;
use crate::value::{Format, Type, Value, read_memory};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    /// The data space.
    pub space: u8,
    pub address: u32,
}

/// What to take memory for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryUnit {
    /// Numbers of so many bytes, unless the format has a size of its own.
    Number { bytes: u32, format: Format },
    /// Strings, each ended by a zero.
    Text,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MemoryCell {
    pub address: u32,
    pub bytes: u32,
    pub text: String,
}

impl Inspector<'_> {
    pub fn read_memory(&self, start: Address, bytes: u32) -> Result<Cow<'_, [u8]>> {
        Ok(read_memory(self.state.simulator, start.space, start.address, bytes)?)
    }

    /// Up to `count` units from an address on. They end early where memory does, and it is an error if there are none.
    pub fn examine(
        &self,
        Address { space, mut address }: Address,
        unit: MemoryUnit,
        count: u32,
    ) -> Result<Vec<MemoryCell>> {
        let mut cells = Vec::new();
        for _ in 0..count {
            let (text, bytes) = match unit {
                MemoryUnit::Text => self.printer(Format::Natural).string(space, address),
                MemoryUnit::Number { bytes, format } => {
                    let value = Value::at(self.unit_type(bytes, format), space, address);
                    match self.bytes(&value) {
                        Ok(_) => (self.format(&value, format), value.ty.bytes()),
                        Err(error) if cells.is_empty() => return Err(error),
                        Err(_) => break,
                    }
                }
            };
            cells.push(MemoryCell { address, bytes, text });
            address = address.wrapping_add(bytes);
        }
        Ok(cells)
    }

    fn unit_type(&self, bytes: u32, format: Format) -> Type {
        let model = self.model();
        match format {
            Format::Character => Type::integer(model, 8, true),
            Format::Address => Type::integer(model, model.pointer_bits, false),
            Format::Float => Type::float(model, bytes.clamp(4, 8)),
            _ => Type::integer(model, 8 * bytes.clamp(1, 16), false),
        }
    }
}
