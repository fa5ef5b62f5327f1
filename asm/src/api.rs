//! Signatures whose bodies land next.

use std::borrow::Cow;
use std::path::PathBuf;

use zsim_diag::Report;
use zsim_isa::Machine;

use crate::*;

/// The ELF byte address of parcel 0.
pub const CODE_BASE: u32 = 0x8000_0000;

/// The ELF byte address of a parcel.
pub const fn code_address(parcel: u32) -> u32 {
    CODE_BASE.wrapping_add(parcel.wrapping_mul(2))
}

/// The parcel at an ELF byte address.
pub const fn parcel_at(address: u32) -> u32 {
    address.wrapping_sub(CODE_BASE) / 2
}

/// Relocatable code and data.
#[derive(Clone, Debug)]
pub struct Object {}

impl Object {
    pub fn to_elf(&self, _machine: &Machine) -> Vec<u8> {
        todo!()
    }
}

impl Assembly {
    pub fn to_text(&self, _machine: &Machine) -> String {
        todo!()
    }
}

pub fn assemble(_assembly: &Assembly, _machine: &Machine) -> Result<Object, Report> {
    todo!()
}

/// Assembles a file's bytes. It follows the preprocessor's `# 12 "file"` marks, and records lines.
pub fn assemble_text(
    _path: &str,
    _text: &[u8],
    _include_paths: &[PathBuf],
    _machine: &Machine,
) -> Result<Object, Report> {
    todo!()
}

/// Builds an archive, with its index, from members' names and ELF bytes.
pub fn write_archive(_members: &[(String, Vec<u8>)]) -> Vec<u8> {
    todo!()
}

/// Something to link, with the name that messages give it.
pub enum Input<'a> {
    Object(String, Object),
    /// The bytes of an ELF object or of an archive. Archives are searched whatever their order.
    File(String, Cow<'a, [u8]>),
}

#[derive(Clone, Debug, Default)]
pub struct LinkOptions {
    /// `_start` if absent.
    pub entry: Option<String>,
    /// Symbols to link in and keep although nothing uses them.
    pub keep: Vec<String>,
    pub keep_unused_sections: bool,
    /// Leaves out debugging information.
    pub strip: bool,
    pub map: bool,
}

pub struct Linked {
    pub elf: Vec<u8>,
    /// The map file's text, if it was asked for.
    pub map: Option<String>,
}

pub fn link(_machine: &Machine, _inputs: Vec<Input<'_>>, _options: &LinkOptions) -> Result<Linked, Report> {
    todo!()
}

/// Why a file cannot be loaded. The caller adds its name.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct LoadError(pub String);

/// The machine that an ELF file was built for.
pub fn machine_of(_elf: &[u8]) -> Result<Machine, LoadError> {
    todo!()
}

/// A linked program, checked and ready to run.
#[derive(Clone, Debug)]
pub struct Executable {
    pub machine: Machine,
    /// Indexed by parcel number. Parcel 0 is there, and is no instruction.
    pub code: Vec<u16>,
    /// Initial data. Each lies within one region of the machine; all other memory starts as zero.
    pub segments: Vec<Segment>,
    /// Sorted by address.
    pub symbols: Vec<LinkedSymbol>,
    /// A parcel number.
    pub entry: u32,
}

#[derive(Clone, Debug)]
pub struct Segment {
    pub space: u8,
    pub address: u32,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Debug)]
pub struct LinkedSymbol {
    pub name: String,
    /// An ELF byte address: see `parcel_at` for code.
    pub address: u32,
    pub bytes: u32,
    pub is_code: bool,
    pub space: u8,
    pub kind: SymbolKind,
    pub binding: Binding,
}

impl Executable {
    pub fn load(_elf: Vec<u8>) -> Result<Executable, LoadError> {
        todo!()
    }
    /// The symbol of this name, a global one for choice.
    pub fn symbol(&self, _name: &str) -> Option<&LinkedSymbol> {
        todo!()
    }
    /// The function, or else the nearest label, that holds a parcel.
    pub fn function_at(&self, _parcel: u32) -> Option<&LinkedSymbol> {
        todo!()
    }
    /// The contents of a section such as `.debug_info`, or nothing.
    pub fn section(&self, _name: &str) -> &[u8] {
        todo!()
    }
    /// Reads the line table, which takes time in proportion to the program.
    pub fn lines(&self) -> LineTable {
        todo!()
    }
}

#[derive(Clone, Debug, Default)]
pub struct LineTable {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location<'a> {
    pub file: &'a str,
    pub line: u32,
    pub column: u32,
}

impl LineTable {
    pub fn at(&self, _parcel: u32) -> Option<Location<'_>> {
        todo!()
    }
}
