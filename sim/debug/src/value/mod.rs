//! Typed values, and where their bytes are. Nothing is read until it is needed.

mod format;
mod types;

use anyhow::{Result, anyhow, bail};
use zsim_isa::{Register, mask};
use zsim_sim::Simulator;

pub use format::{Format, Printer};
pub use types::{Kind, Member, Members, Record, Type};

use crate::dwarf::{Die, Spot};
use crate::program::Program;
use crate::stack::{Activation, Frame, Home};

/// The most bytes of one value that are held outside the program's memory.
const MAX_COPIED_BYTES: u32 = 1 << 16;

/// One byte of a value that does not lie whole in memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Byte {
    Unknown,
    Known(u8),
    Register(Register, u32),
    Memory(u32),
}

#[derive(Clone)]
pub enum Place {
    Memory {
        space: u8,
        address: u32,
    },
    /// Those beyond the end are unknown.
    Scattered(Vec<Byte>),
}

#[derive(Clone)]
pub struct Value {
    pub ty: Type,
    pub place: Place,
    /// As in [`Member`].
    pub field: Option<(u32, u32)>,
}

/// The value of a scalar.
#[derive(Clone, Copy)]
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
        match (ty.kind(), ty.integral()) {
            (Kind::Bool, _) => self.is_true().into(),
            (_, Some((bits, signed))) => extend(self.integer() as u128, bits, signed) as u128,
            (Kind::Float { bytes: 4, .. }, _) => (self.float() as f32).to_bits().into(),
            _ => self.float().to_bits().into(),
        }
    }
}

/// The error of using a value that the compiler did not keep.
#[derive(Debug)]
pub struct OptimisedOut;

impl std::fmt::Display for OptimisedOut {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the value has been optimised out")
    }
}

impl std::error::Error for OptimisedOut {}

/// From at most 16 little-endian bytes.
pub fn from_bytes(bytes: &[u8]) -> u128 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u128::from(byte))
}

pub fn extend(value: u128, bits: u32, signed: bool) -> i128 {
    if signed { (value << (128 - bits)) as i128 >> (128 - bits) } else { (value & mask(bits)) as i128 }
}

pub fn read_memory(simulator: &Simulator, space: u8, address: u32, bytes: u32) -> Result<&[u8]> {
    simulator.memory(space, address, bytes).map_err(|_| anyhow!("cannot access memory at address {address:#x}"))
}

fn known(bytes: &[u8]) -> Vec<Byte> {
    bytes.iter().copied().map(Byte::Known).collect()
}

/// The bytes of a register, as an activation will find it.
pub fn register_bytes(program: &Program, activation: &Activation, register: Register) -> Vec<Byte> {
    let bytes = 0..program.machine().bits(register.file).div_ceil(8);
    match activation.home(register) {
        Some(Home::Register(holder)) => bytes.map(|index| Byte::Register(holder, index)).collect(),
        Some(Home::Memory(address)) => bytes.map(|index| Byte::Memory(address.wrapping_add(index))).collect(),
        Some(Home::Known(value)) => known(&value.to_le_bytes()),
        None => Vec::new(),
    }
}

impl Value {
    pub fn at(ty: Type, space: u8, address: u32) -> Value {
        Value { ty, place: Place::Memory { space, address }, field: None }
    }

    pub fn scattered(ty: Type, bytes: Vec<Byte>) -> Value {
        Value { ty, place: Place::Scattered(bytes), field: None }
    }

    pub fn of_bytes(ty: Type, bytes: &[u8]) -> Value {
        Value::scattered(ty, known(bytes))
    }

    /// A value like this one, with other bytes.
    pub fn holding(&self, bytes: &[u8]) -> Value {
        Value { place: Place::Scattered(known(bytes)), ..self.clone() }
    }

    /// A number converted to a scalar type.
    pub fn of(ty: Type, number: Number) -> Value {
        let bytes = number.bits_as(&ty).to_le_bytes();
        Value::of_bytes(ty, &bytes)
    }

    pub fn variable(program: &Program, simulator: &Simulator, frame: &Frame, variable: Die) -> Value {
        let stored = |ty, variable| Value::stored(program, simulator, &frame.activation, ty, variable);
        let unsigned = |value: Value| value.number(simulator).ok().map(|number| number.integer() as u32);
        let bound = |name: &str| {
            let holder = frame.with_hidden_variables().find(|variable| variable.name == name)?.die;
            unsigned(stored(program.dwarf.type_of(holder), holder))
        };
        let (ty, is_reference) = program.dwarf.variable_type(variable, &bound);
        let value = stored(ty.clone(), variable);
        match ty.kind() {
            Kind::Pointer { target, .. } if is_reference => match unsigned(value) {
                Some(address) => Value::at(target.clone(), 0, address),
                None => Value::scattered(ty, Vec::new()),
            },
            _ => value,
        }
    }

    fn stored(program: &Program, simulator: &Simulator, activation: &Activation, ty: Type, variable: Die) -> Value {
        let register = |it| activation.register(simulator, it);
        let mut bytes = Vec::new();
        for piece in program.dwarf.locate(variable, activation.at(), activation.base, &register).unwrap_or_default() {
            let length = piece.bytes.unwrap_or(ty.bytes()).min(MAX_COPIED_BYTES);
            let mut part = match piece.spot {
                Spot::Memory { space, address } if piece.bytes.is_none() => return Value::at(ty, space, address),
                Spot::Memory { address, .. } => (0..length).map(|it| Byte::Memory(address.wrapping_add(it))).collect(),
                Spot::Register(register) => register_bytes(program, activation, register),
                Spot::Constant(bytes) => known(bytes),
                Spot::Computed(value) => known(&value.to_le_bytes()),
                Spot::Unknown => Vec::new(),
            };
            part.resize(length as usize, Byte::Unknown);
            bytes.extend(part);
        }
        Value::scattered(ty, bytes)
    }

    /// The value of another type that starts some bytes into this one.
    pub fn part(&self, ty: Type, offset: u32) -> Value {
        match &self.place {
            Place::Memory { space, address } => Value::at(ty, *space, address.wrapping_add(offset)),
            // A bit-field may straddle one more byte than its type has.
            Place::Scattered(bytes) => {
                let part = bytes.iter().skip(offset as usize).take(ty.bytes() as usize + 1).copied().collect();
                Value::scattered(ty, part)
            }
        }
    }

    pub fn member(&self, member: &Member) -> Value {
        Value { field: member.field, ..self.part(member.ty.clone(), member.offset) }
    }

    /// How many bytes hold its bits.
    pub fn extent(&self) -> u32 {
        match (self.field, self.ty.integral()) {
            (Some((first, bits)), _) => (first + bits).div_ceil(8),
            (None, Some((bits, _))) => bits.div_ceil(8),
            (None, None) => self.ty.bytes(),
        }
    }

    pub fn is_optimised_out(&self) -> bool {
        let Place::Scattered(bytes) = &self.place else { return false };
        self.extent() > 0 && bytes.iter().take(self.extent() as usize).all(|&byte| byte == Byte::Unknown)
    }

    pub fn read(&self, simulator: &Simulator) -> Result<Vec<u8>> {
        match &self.place {
            Place::Memory { space, address } => Ok(read_memory(simulator, *space, *address, self.extent())?.to_vec()),
            Place::Scattered(bytes) => {
                (0..self.extent() as usize).map(|at| bytes.get(at).unwrap_or(&Byte::Unknown).read(simulator)).collect()
            }
        }
    }

    pub fn number(&self, simulator: &Simulator) -> Result<Number> {
        let raw = || self.read(simulator).map(|bytes| from_bytes(&bytes));
        Ok(match (self.ty.kind(), self.ty.integral()) {
            (_, Some((bits, signed))) => {
                let (first, bits) = self.field.unwrap_or((0, bits));
                Number::Integer(extend(raw()? >> first, bits, signed))
            }
            (Kind::Float { bytes: 4, .. }, _) => Number::Float(f32::from_bits(raw()? as u32).into()),
            (Kind::Float { .. }, _) => Number::Float(f64::from_bits(raw()? as u64)),
            _ => bail!("a value of type '{}' is not a number", self.ty),
        })
    }

    /// A copy that will not change with the program. A very large object stays where it is.
    pub fn snapshot(&self, simulator: &Simulator) -> Result<Value> {
        let bytes = match &self.place {
            _ if matches!(self.ty.kind(), Kind::Function { .. }) => return Ok(self.clone()),
            Place::Memory { .. } if !(1..=MAX_COPIED_BYTES).contains(&self.extent()) => return Ok(self.clone()),
            Place::Memory { .. } => known(&self.read(simulator)?),
            Place::Scattered(bytes) => {
                bytes.iter().map(|it| it.read(simulator).map_or(Byte::Unknown, Byte::Known)).collect()
            }
        };
        Ok(Value { place: Place::Scattered(bytes), ..self.clone() })
    }

    /// The bytes that make a scalar hold a number.
    pub fn encode(&self, simulator: &Simulator, number: Number) -> Result<Vec<u8>> {
        let (mut bits, mut length) = (number.bits_as(&self.ty), self.extent());
        if let Some((first, width)) = self.field {
            bits = from_bytes(&self.read(simulator)?) & !(mask(width) << first) | (bits & mask(width)) << first;
        } else if let Place::Memory { .. } = self.place {
            length = self.ty.bytes();
        }
        Ok(bits.to_le_bytes()[..length as usize].to_vec())
    }

    /// Replaces all its bytes, or none.
    pub fn write(&self, simulator: &mut Simulator, new: &[u8]) -> Result<()> {
        let homes = match &self.place {
            &Place::Memory { space, address } => {
                read_memory(simulator, space, address, new.len() as u32)?;
                return Ok(simulator.set_memory(space, address, new)?);
            }
            Place::Scattered(homes) => homes,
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
                Byte::Memory(address) => simulator.set_memory(0, address, &[byte])?,
                Byte::Known(_) | Byte::Unknown => {}
            }
        }
        Ok(())
    }
}

impl Byte {
    fn read(self, simulator: &Simulator) -> Result<u8> {
        match self {
            Byte::Unknown => Err(OptimisedOut.into()),
            Byte::Known(byte) => Ok(byte),
            Byte::Register(register, index) => Ok((simulator.register(register) >> (8 * index)) as u8),
            Byte::Memory(address) => Ok(read_memory(simulator, 0, address, 1)?[0]),
        }
    }
}
