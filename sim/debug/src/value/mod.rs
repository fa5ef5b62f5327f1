//! Typed values, and where their bytes are. Nothing is read until it is needed.

mod format;
mod types;

use std::borrow::Cow;
use std::fmt;

use zsim_debuginfo::{Encoding, Member};
use zsim_diag::{Report, Result, bail};
use zsim_isa::{Register, mask};
use zsim_sim::Simulator;

pub use format::Format;
pub(crate) use format::Printer;
pub use types::Type;

/// The most bytes of one value that are held outside the program's memory.
pub(crate) const MAX_COPIED_BYTES: u32 = 1 << 16;

/// One byte of a value that does not lie whole in memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Byte {
    Unknown,
    Known(u8),
    /// With its index, from the lowest.
    Register(Register, u32),
    Memory(u32),
}

#[derive(Clone)]
pub(crate) enum Place {
    Memory {
        space: u8,
        address: u32,
    },
    /// Those beyond the end are unknown.
    Scattered(Vec<Byte>),
}

#[derive(Clone, Copy)]
pub(crate) struct BitField {
    /// Within its first byte.
    pub first: u32,
    pub width: u32,
}

/// An object of the program, or the result of an expression. An [`crate::Inspector`] reads it.
#[derive(Clone)]
pub struct Value {
    pub(crate) ty: Type,
    pub(crate) place: Place,
    pub(crate) bit_field: Option<BitField>,
}

/// The value of a scalar.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(i128),
    Float(f64),
}

impl Number {
    pub fn integer(self) -> i128 {
        match self {
            Number::Integer(value) => value,
            Number::Float(value) => value as i128,
        }
    }

    pub fn float(self) -> f64 {
        match self {
            Number::Integer(value) => value as f64,
            Number::Float(value) => value,
        }
    }

    pub fn is_true(self) -> bool {
        self.float() != 0.0
    }

    /// Its bits, once converted to a scalar type.
    fn bits_as(self, ty: &Type) -> u128 {
        match ty.integral() {
            Some(_) if ty.encoding() == Some(Encoding::Bool) => self.is_true().into(),
            Some((bits, signed)) => extend(self.integer() as u128, bits, signed) as u128,
            None if ty.bytes() == 4 => (self.float() as f32).to_bits().into(),
            None => self.float().to_bits().into(),
        }
    }
}

/// Why a value's bytes cannot be had.
#[derive(Clone, Copy)]
pub(crate) enum Unreadable {
    OptimisedOut,
    NoMemoryAt(u32),
}

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Unreadable::OptimisedOut => f.write_str("the value has been optimised out"),
            Unreadable::NoMemoryAt(address) => write!(f, "cannot access memory at address {address:#x}"),
        }
    }
}

impl From<Unreadable> for Report {
    fn from(cause: Unreadable) -> Report {
        Report::error(cause.to_string())
    }
}

/// From at most 16 little-endian bytes.
pub(crate) fn from_bytes(bytes: &[u8]) -> u128 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u128::from(byte))
}

fn extend(value: u128, bits: u32, signed: bool) -> i128 {
    if signed { zsim_isa::signed(value, bits) } else { (value & mask(bits)) as i128 }
}

/// A device's register is looked at with no side effect.
pub(crate) fn read_memory(
    simulator: &Simulator,
    space: u8,
    address: u32,
    bytes: u32,
) -> Result<Cow<'_, [u8]>, Unreadable> {
    if let Ok(memory) = simulator.memory(space, address, bytes) {
        return Ok(memory.into());
    }
    let of_device = |offset: u32| {
        let address = address.checked_add(offset).filter(|_| space == 0)?;
        let word = simulator.devices().peek(address & !3, simulator.cycles())?;
        Some(word.to_le_bytes()[address as usize % 4])
    };
    let all: Option<Vec<u8>> = (0..bytes.max(1)).map(of_device).collect();
    all.map(Cow::Owned).ok_or(Unreadable::NoMemoryAt(address))
}

pub(crate) fn write_memory(simulator: &mut Simulator, space: u8, address: u32, bytes: &[u8]) -> Result<(), Unreadable> {
    simulator.set_memory(space, address, bytes).map_err(|_| Unreadable::NoMemoryAt(address))
}

pub(crate) fn known_bytes(bytes: &[u8]) -> Vec<Byte> {
    bytes.iter().copied().map(Byte::Known).collect()
}

impl Value {
    pub fn ty(&self) -> &Type {
        &self.ty
    }

    /// Its data space and address, if it lies whole in memory.
    pub fn address(&self) -> Option<crate::Address> {
        match self.place {
            Place::Memory { space, address } => Some(crate::Address { space, address }),
            Place::Scattered(_) => None,
        }
    }

    /// The register that it lies in, if it lies in just one.
    pub(crate) fn register(&self) -> Option<Register> {
        let Place::Scattered(bytes) = &self.place else { return None };
        let &Byte::Register(register, _) = bytes.first()? else { return None };
        let is_in_it = |byte: &Byte| matches!(byte, Byte::Register(other, _) if *other == register);
        bytes.iter().take(self.extent() as usize).all(is_in_it).then_some(register)
    }

    /// Whether the compiler has kept none of it.
    pub fn is_optimised_out(&self) -> bool {
        let Place::Scattered(bytes) = &self.place else { return false };
        self.extent() > 0 && bytes.iter().take(self.extent() as usize).all(|&byte| byte == Byte::Unknown)
    }

    pub(crate) fn at(ty: Type, space: u8, address: u32) -> Value {
        Value { ty, place: Place::Memory { space, address }, bit_field: None }
    }

    pub(crate) fn scattered(ty: Type, bytes: Vec<Byte>) -> Value {
        Value { ty, place: Place::Scattered(bytes), bit_field: None }
    }

    pub(crate) fn of_bytes(ty: Type, bytes: &[u8]) -> Value {
        Value::scattered(ty, known_bytes(bytes))
    }

    /// A number converted to a scalar type.
    pub(crate) fn of(ty: Type, number: Number) -> Value {
        let bytes = number.bits_as(&ty).to_le_bytes();
        Value::of_bytes(ty, &bytes)
    }

    /// A value like this one, with other bytes.
    pub(crate) fn holding(&self, bytes: &[u8]) -> Value {
        Value { ty: self.ty.clone(), place: Place::Scattered(known_bytes(bytes)), bit_field: self.bit_field }
    }

    /// The value of another type that starts some bytes into this one.
    pub(crate) fn part(&self, ty: Type, offset: u32) -> Value {
        match &self.place {
            Place::Memory { space, address } => Value::at(ty, *space, address.wrapping_add(offset)),
            Place::Scattered(bytes) => {
                // A bit-field may straddle one more byte than its type has.
                let part = bytes.iter().skip(offset as usize).take(ty.bytes() as usize + 1).copied().collect();
                Value::scattered(ty, part)
            }
        }
    }

    pub(crate) fn member(&self, member: &Member<Type>) -> Value {
        let bit_field = member.bits.map(|width| BitField { first: (member.bit_offset % 8) as u32, width });
        Value { bit_field, ..self.part(member.ty.clone(), (member.bit_offset / 8) as u32) }
    }

    pub(crate) fn element(&self, ty: &Type, index: u32) -> Value {
        self.part(ty.clone(), index.wrapping_mul(ty.bytes()))
    }

    /// How many bytes hold its bits.
    pub(crate) fn extent(&self) -> u32 {
        match (self.bit_field, self.ty.integral()) {
            (Some(BitField { first, width }), _) => (first + width).div_ceil(8),
            (None, Some((bits, _))) => bits.div_ceil(8),
            (None, None) => self.ty.bytes(),
        }
    }

    pub(crate) fn read(&self, simulator: &Simulator) -> Result<Vec<u8>, Unreadable> {
        match &self.place {
            Place::Memory { space, address } => Ok(read_memory(simulator, *space, *address, self.extent())?.to_vec()),
            Place::Scattered(bytes) => {
                let byte = |index: usize| bytes.get(index).unwrap_or(&Byte::Unknown).read(simulator);
                (0..self.extent() as usize).map(byte).collect()
            }
        }
    }

    pub(crate) fn number(&self, simulator: &Simulator) -> Result<Number> {
        if !self.ty.is_scalar() {
            bail!("a value of type '{}' is not a number", self.ty);
        }
        Ok(self.number_from(from_bytes(&self.read(simulator)?)))
    }

    /// What the bytes of a scalar mean.
    fn number_from(&self, raw: u128) -> Number {
        match self.ty.integral() {
            Some((bits, signed)) => {
                let BitField { first, width } = self.bit_field.unwrap_or(BitField { first: 0, width: bits });
                Number::Integer(extend(raw >> first, width, signed))
            }
            None if self.ty.bytes() == 4 => Number::Float(f32::from_bits(raw as u32).into()),
            None => Number::Float(f64::from_bits(raw as u64)),
        }
    }

    /// A copy that will not change with the program. A very large object stays where it is.
    pub(crate) fn snapshot(&self, simulator: &Simulator) -> Result<Value> {
        let bytes = match &self.place {
            _ if self.ty.is_function() => return Ok(self.clone()),
            Place::Memory { .. } if !(1..=MAX_COPIED_BYTES).contains(&self.extent()) => return Ok(self.clone()),
            Place::Memory { .. } => known_bytes(&self.read(simulator)?),
            Place::Scattered(bytes) => {
                bytes.iter().map(|byte| byte.read(simulator).map_or(Byte::Unknown, Byte::Known)).collect()
            }
        };
        Ok(Value { place: Place::Scattered(bytes), ..self.clone() })
    }

    /// The bytes that make a scalar hold a number.
    pub(crate) fn encode(&self, simulator: &Simulator, number: Number) -> Result<Vec<u8>> {
        let mut bits = number.bits_as(&self.ty);
        let mut length = self.extent();
        if let Some(BitField { first, width }) = self.bit_field {
            let neighbours = from_bytes(&self.read(simulator)?) & !(mask(width) << first);
            bits = neighbours | (bits & mask(width)) << first;
        } else if let Place::Memory { .. } = self.place {
            length = self.ty.bytes();
        }
        Ok(bits.to_le_bytes()[..length as usize].to_vec())
    }

    /// Replaces all its bytes, or none.
    pub(crate) fn write(&self, simulator: &mut Simulator, new: &[u8]) -> Result<()> {
        let homes = match self.place {
            Place::Memory { space, address } => return Ok(write_memory(simulator, space, address, new)?),
            Place::Scattered(ref homes) => homes,
        };
        self.read(simulator)?;
        if homes.iter().take(new.len()).any(|home| matches!(home, Byte::Known(_))) {
            bail!("the left side of '=' is not in memory or in a register, so it cannot be changed");
        }
        for (&home, &byte) in homes.iter().zip(new) {
            match home {
                Byte::Register(register, index) => {
                    let others = simulator.register(register) & !(0xff << (8 * index));
                    simulator.set_register(register, others | u128::from(byte) << (8 * index));
                }
                Byte::Memory(address) => write_memory(simulator, 0, address, &[byte])?,
                Byte::Known(_) | Byte::Unknown => {}
            }
        }
        Ok(())
    }
}

impl Byte {
    fn read(self, simulator: &Simulator) -> Result<u8, Unreadable> {
        match self {
            Byte::Unknown => Err(Unreadable::OptimisedOut),
            Byte::Known(byte) => Ok(byte),
            Byte::Register(register, index) => Ok((simulator.register(register) >> (8 * index)) as u8),
            Byte::Memory(address) => Ok(read_memory(simulator, 0, address, 1)?[0]),
        }
    }
}
