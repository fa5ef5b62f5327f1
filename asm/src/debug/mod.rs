//! A plain description of a program's source, and its DWARF 5.
//!
//! The compiler fills in a [`Unit`], naming code by labels. Once those have places, `unit` and `types` make the
//! entries, `frames` the call frames, and `sections` the line table and the sections' statements. [`read`] reads it
//! all back from a linked program.

mod expression;
mod frames;
pub mod read;
mod sections;
mod types;
mod unit;

use zsim_debuginfo::{Formula, SourceType, SourceTypes, StatementKind};
use zsim_isa::{File, Register};

use crate::{SourceLine, Symbol};
pub(crate) use sections::sections;

#[derive(Clone, Debug, Default)]
pub struct Unit {
    pub types: SourceTypes,
    /// Those at file scope.
    pub variables: Vec<Variable>,
    /// Static objects that have lost stores, throughout the program.
    pub delayed_stores: Vec<DelayedStore>,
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
    /// By `SightingId`.
    pub sightings: Vec<Sighting>,
    pub delayed_stores: Vec<DelayedStore>,
}

#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// Parameters first, in order.
    pub variables: Vec<Variable>,
    pub statements: Vec<Statement>,
    pub blocks: Vec<Block>,
}

/// A point in optimised code that is finer than an address. Several statements may begin at one instruction, with
/// different values of the variables at each. They are numbered from 0, and the instruction itself comes after them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct View {
    pub label: Symbol,
    pub number: u32,
}

/// Where a statement of optimised code begins.
#[derive(Clone, Debug)]
pub struct Statement {
    pub view: View,
    pub kind: StatementKind,
    pub source: SourceLine,
    /// It begins only if this is not zero.
    pub condition: Option<Formula<Source>>,
    /// It ends the block before its address, and so does not begin if a jump leads there.
    pub only_in_sequence: bool,
}

/// Memory that may not hold what the source has stored there, because the optimiser has delayed or dropped a store.
#[derive(Clone, Debug)]
pub struct DelayedStore {
    pub bytes: u32,
    pub whereabouts: Whereabouts,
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
    During(Vec<Span>),
}

/// A location that holds from one view up to another.
#[derive(Clone, Debug)]
pub struct Span {
    pub start: View,
    pub end: View,
    pub location: Location,
}

#[derive(Clone, Debug)]
pub enum Location {
    /// In the low bits of a register.
    Register(Register),
    /// In memory, at this offset from the frame's address.
    Frame(i32),
    /// In memory, at a symbol in a data space.
    Static { symbol: Symbol, space: u8 },
    /// In memory, at this address.
    Memory(Formula<Source>),
    /// Nowhere, but this is its value.
    Computed(Formula<Source>),
    /// In parts from the lowest, each of so many bytes. A part may be optimised out.
    Pieces(Vec<(Option<Location>, u32)>),
}

/// A leaf of a formula.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Held(Holder),
    Seen(SightingId),
    /// This far from the frame's address.
    FrameAddress(i32),
    StaticAddress(Symbol),
}

/// Where the compiler keeps a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Holder {
    Register(Register),
    /// In memory, at this offset from the frame's address.
    Frame(i32),
}

/// What a holder held when the same call last came to one of some instructions. A debugger that runs backwards can
/// find that out, long after the holder has been used for something else.
#[derive(Clone, Debug)]
pub struct Sighting {
    pub labels: Vec<Symbol>,
    pub holder: Holder,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SightingId(pub u32);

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

/// zsim's own attributes of a `DW_TAG_label` that stands for a `Statement`.
const DW_AT_STATEMENT_KIND: gimli::DwAt = gimli::DwAt(0x3f00);
const DW_AT_STATEMENT_CONDITION: gimli::DwAt = gimli::DwAt(0x3f01);
const DW_AT_ONLY_IN_SEQUENCE: gimli::DwAt = gimli::DwAt(0x3f02);

/// The DWARF number of each file's first register, in increasing order.
const FIRST_NUMBERS: [(File, u16); File::COUNT] = [
    (File::General, 0),
    (File::Index, 256),
    (File::Modify, 288),
    (File::Predicate, 320),
    (File::Link, 336),
    (File::Carry, 337),
    (File::System, 352),
    (File::Further(0), 384),
    (File::Further(1), 416),
    (File::Further(2), 448),
    (File::Further(3), 480),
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
