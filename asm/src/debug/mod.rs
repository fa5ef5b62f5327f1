//! A plain description of a program's source, and its DWARF 5.
//!
//! The compiler fills in a [`Unit`], naming code by labels. Once those have places, `unit` and `types` make the
//! entries, `frames` the call frames, and `sections` the line table and the sections' statements.

mod frames;
mod sections;
mod types;
mod unit;

use zsim_debuginfo::{SourceType, SourceTypes};
use zsim_isa::{File, Register};

use crate::{SourceLine, Symbol};
pub(crate) use sections::sections;

#[derive(Clone, Debug, Default)]
pub struct Unit {
    pub types: SourceTypes,
    /// Those at file scope.
    pub variables: Vec<Variable>,
    pub functions: Vec<Function>,
    /// The registers whose values outlast a call, `sp` aside.
    pub preserved: Vec<Register>,
    pub is_optimised: bool,
}

/// The code from one label up to a later one in the same section. An empty range is left out.
#[derive(Clone, Copy, Debug)]
pub struct Range {
    pub start: Symbol,
    pub end: Symbol,
}

/// A function as the source has it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Declaration {
    pub name: Box<str>,
    pub source: SourceLine,
    pub result: Option<SourceType>,
    pub external: bool,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub declaration: Declaration,
    pub code: Range,
    pub body: Scope,
    /// How to find the caller's frame, from each label on, in order. At the start, the frame's address is `sp`
    /// and `lr` and every preserved register have the caller's value.
    pub frame: Vec<(Symbol, FrameRule)>,
}

#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// Parameters first, in order.
    pub variables: Vec<Variable>,
    pub blocks: Vec<Block>,
}

/// A block of the source, or an inlined call. Its code lies within its parent's, and apart from its siblings'.
#[derive(Clone, Debug)]
pub struct Block {
    pub code: Vec<Range>,
    /// What is called, and from where.
    pub inlined: Option<(Declaration, SourceLine)>,
    pub body: Scope,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: Box<str>,
    pub ty: SourceType,
    pub source: SourceLine,
    pub is_parameter: bool,
    pub external: bool,
    pub whereabouts: Whereabouts,
}

#[derive(Clone, Debug)]
pub enum Whereabouts {
    Always(Location),
    /// It is optimised out everywhere else.
    During(Vec<(Range, Location)>),
}

#[derive(Clone, Debug)]
pub enum Location {
    /// In the low bits of a register.
    Register(Register),
    /// In memory, at this offset from the frame's address.
    Frame(i32),
    /// In memory, at this offset from a register's value.
    Memory(Register, i32),
    /// In memory, at the address that is stored at this offset from the frame's address.
    FrameIndirect(i32),
    /// In memory, at a symbol in a data space.
    Static { symbol: Symbol, space: u8 },
    /// Nowhere, but its value is these little-endian bytes.
    Constant(Vec<u8>),
    /// Nowhere, but its value is the address of this place in memory.
    AddressOf(Box<Location>),
    /// In parts from the lowest, each of so many bits. A part may be optimised out.
    Pieces(Vec<(Option<Location>, u32)>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FrameRule {
    /// The frame's address, which is `sp` at entry, is a register plus an offset.
    Address(Register, i32),
    /// The caller's value of a register is at this offset from the frame's address.
    Saved(Register, i32),
    /// The caller's value of the first register is in the second.
    Moved(Register, Register),
    /// A register has the caller's value again.
    Restored(Register),
    /// The caller's value of a register is lost.
    Lost(Register),
}

/// The DWARF number of each file's first register, in increasing order.
const FIRST_NUMBERS: [(File, u16); 7] = [
    (File::General, 0),
    (File::Index, 256),
    (File::Modify, 288),
    (File::Predicate, 320),
    (File::Link, 336),
    (File::Carry, 337),
    (File::Vector, 512),
];

/// A register's DWARF number, which is the same on every machine.
pub fn register_number(register: Register) -> u16 {
    let first = FIRST_NUMBERS.iter().find(|(file, _)| *file == register.file).map_or(0, |&(_, first)| first);
    first + u16::from(register.number)
}

/// The register with a DWARF number, which a machine may lack.
pub fn numbered_register(number: u16) -> Option<Register> {
    let &(file, first) = FIRST_NUMBERS.iter().rfind(|(_, first)| *first <= number)?;
    Some(Register::new(file, (number - first).try_into().ok()?))
}

fn dwarf_register(register: Register) -> gimli::Register {
    gimli::Register(register_number(register))
}
