//! Where a variable is at one instruction.

use gimli::{AttributeValue, Expression, Operation};
use zsim_asm::debug::numbered_register;
use zsim_isa::Register;

use super::{Die, Dwarf, LEFT_OUT, Reader, number, parcels};

pub enum Spot<'a> {
    Memory {
        space: u8,
        address: u32,
    },
    Register(Register),
    /// It is nowhere, but these are its bytes.
    Constant(&'a [u8]),
    /// It is nowhere, but this is its value.
    Computed(u32),
    Unknown,
}

pub struct Piece<'a> {
    pub spot: Spot<'a>,
    /// `None` if it is the whole variable.
    pub bytes: Option<u32>,
}

impl<'a> Dwarf<'a> {
    /// A variable's pieces from the lowest, or none if it is optimised out. `base` is the frame's address.
    pub fn locate(
        &self,
        variable: Die,
        pc: u32,
        base: Option<u32>,
        register: &dyn Fn(Register) -> Option<u128>,
    ) -> Option<Vec<Piece<'a>>> {
        let (entry, unit) = (self.entry(variable)?, &self.units[variable.unit]);
        let space = number(&entry, gimli::DW_AT_address_class).unwrap_or(0) as u8;
        let mut operations =
            self.expression(variable.unit, entry.attr_value(gimli::DW_AT_location)?, pc)?.operations(unit.encoding());
        let pointer_mask = zsim_isa::mask(self.executable.machine.model.pointer_bits) as u32;
        let memory = |start: Option<u32>, offset: i64| match start {
            Some(start) => Spot::Memory { space, address: start.wrapping_add(offset as u32) & pointer_mask },
            None => Spot::Unknown,
        };
        let (mut pieces, mut spot) = (Vec::new(), Spot::Unknown);
        while let Some(operation) = operations.next().ok()? {
            spot = match (operation, spot) {
                (Operation::Address { address }, _) => memory((address != LEFT_OUT).then_some(address as u32), 0),
                (Operation::FrameOffset { offset }, _) => memory(base, offset),
                (Operation::RegisterOffset { register: number, offset, .. }, _) => {
                    memory(register(numbered_register(number.0)?).map(|value| value as u32), offset)
                }
                (Operation::Register { register }, _) => Spot::Register(numbered_register(register.0)?),
                (Operation::ImplicitValue { data }, _) => Spot::Constant(data.slice()),
                (Operation::StackValue, Spot::Memory { address, .. }) => Spot::Computed(address),
                (Operation::StackValue, _) => Spot::Unknown,
                (Operation::Piece { size_in_bits, bit_offset: None }, spot) => {
                    pieces.push(Piece { spot, bytes: Some((size_in_bits / 8).try_into().ok()?) });
                    Spot::Unknown
                }
                _ => return None,
            };
        }
        if pieces.is_empty() {
            pieces.push(Piece { spot, bytes: None });
        }
        Some(pieces)
    }

    fn expression(&self, unit: usize, location: AttributeValue<Reader<'a>>, pc: u32) -> Option<Expression<Reader<'a>>> {
        if let AttributeValue::Exprloc(expression) = location {
            return Some(expression);
        }
        let mut list = self.sections.attr_locations(&self.units[unit], location).ok()??;
        let mut entries = std::iter::from_fn(|| list.next().ok()?);
        entries.find(|entry| parcels(entry.range).is_some_and(|code| code.contains(&pc))).map(|entry| entry.data)
    }
}
