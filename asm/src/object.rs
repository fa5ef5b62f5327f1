//! Relocatable code and data, as the assembler makes them and the linker takes them.

use std::sync::Arc;

use zsim_diag::Report;
use zsim_isa::{Form, Instruction, Operand, OperandKind};

use crate::{Binding, SectionKind, SymbolKind};

/// The largest alignment of a section or a common symbol.
pub(crate) const MAX_ALIGN: u32 = 1 << 24;

#[derive(Clone, Debug, Default)]
pub struct Object {
    pub(crate) sections: Vec<Section>,
    pub(crate) symbols: Vec<ObjectSymbol>,
    /// The machine that its file names, serialised.
    pub(crate) machine: Option<Vec<u8>>,
    /// The assembler's warnings, and what `.warning` directives said.
    pub warnings: Report,
    /// The files that `.include` and `.incbin` read.
    pub included: Vec<std::path::PathBuf>,
}

#[derive(Clone, Debug)]
pub(crate) struct Section {
    pub name: Box<str>,
    pub kind: SectionKind,
    pub align: u32,
    pub size: u32,
    /// Empty if the section is zeroed.
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
    /// Whether the linker keeps it although nothing uses it.
    pub retained: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Relocation {
    /// In bytes.
    pub offset: u32,
    pub patch: Patch,
    pub target: RelocationTarget,
    /// In parcels if the target is code.
    pub addend: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Patch {
    /// The immediate or target of the instruction here, which keeps its length.
    Instruction,
    /// A little-endian number of this many bytes.
    Data(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RelocationTarget {
    Zero,
    Section(u32),
    Symbol(u32),
}

#[derive(Clone, Debug)]
pub(crate) struct ObjectSymbol {
    pub name: Arc<str>,
    pub binding: Binding,
    pub kind: SymbolKind,
    pub place: SymbolPlace,
    pub bytes: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SymbolPlace {
    Undefined,
    Absolute(u32),
    Common {
        align: u32,
    },
    /// The offset is in bytes. In an executable, it is the address.
    In {
        section: u32,
        offset: u32,
    },
}

impl ObjectSymbol {
    /// A global symbol that is a number.
    pub fn absolute(name: &str, value: u32) -> ObjectSymbol {
        let place = SymbolPlace::Absolute(value);
        ObjectSymbol { name: name.into(), binding: Binding::Global, kind: SymbolKind::Untyped, place, bytes: 0 }
    }
}

impl ObjectSymbol {
    /// The simulator finds the stack and the heap through data with reserved names, so stripping spares those.
    pub fn is_read_by_simulator(&self) -> bool {
        self.kind != SymbolKind::Function && self.name.starts_with("__")
    }
}

impl SectionKind {
    /// The bytes in one step of a symbol's value.
    pub(crate) fn unit(self) -> u32 {
        if self == SectionKind::Code { 2 } else { 1 }
    }
}

impl Section {
    pub fn new(name: &str, kind: SectionKind) -> Section {
        let (bytes, relocations) = Default::default();
        Section { name: name.into(), kind, align: kind.unit(), size: 0, bytes, relocations, retained: false }
    }

    pub fn unloaded(name: &str, bytes: Vec<u8>) -> Section {
        Section { size: bytes.len() as u32, bytes, ..Section::new(name, SectionKind::Unloaded) }
    }
}

/// Whether a section is the one of this name, or one of its parts, as `.text.main` is of `.text`.
pub(crate) fn is_part_of(section: &str, whole: &str) -> bool {
    section.strip_prefix(whole).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// Whether a number fits in so many bits, as a signed or as an unsigned one.
pub(crate) fn fits(value: i64, bits: u32) -> bool {
    bits >= 64 || (-(1 << (bits - 1))..1_i128 << bits).contains(&value.into())
}

pub(crate) fn parcels_of(bytes: &[u8]) -> impl Iterator<Item = u16> {
    bytes.as_chunks().0.iter().map(|&pair| u16::from_le_bytes(pair))
}

impl Object {
    fn globals(&self) -> impl Iterator<Item = &ObjectSymbol> {
        self.symbols.iter().filter(|symbol| symbol.binding != Binding::Local)
    }

    /// The names that it offers to other objects.
    pub fn defined(&self) -> impl Iterator<Item = &str> {
        self.globals().filter(|symbol| symbol.place != SymbolPlace::Undefined).map(|symbol| &*symbol.name)
    }

    /// Those of them that are neither weak nor common.
    pub fn strongly_defined(&self) -> impl Iterator<Item = &str> {
        let is_placed =
            |symbol: &ObjectSymbol| matches!(symbol.place, SymbolPlace::In { .. } | SymbolPlace::Absolute(_));
        self.globals()
            .filter(move |symbol| symbol.binding == Binding::Global && is_placed(symbol))
            .map(|symbol| &*symbol.name)
    }

    /// Makes what it leaves to other objects reach the real symbols, whatever `--wrap` says.
    pub fn bypass_wrappers(&mut self, options: &crate::LinkOptions) {
        for symbol in &mut self.symbols {
            if symbol.place == SymbolPlace::Undefined && options.wraps(&symbol.name) {
                symbol.name = format!("__real_{}", symbol.name).into();
            }
        }
    }

    /// The names that it leaves to other objects, weak ones included.
    pub fn undefined(&self) -> impl Iterator<Item = &str> {
        self.globals().filter(|symbol| symbol.place == SymbolPlace::Undefined).map(|symbol| &*symbol.name)
    }

    pub fn section(&self, name: &str) -> Option<&[u8]> {
        self.sections.iter().find(|section| &*section.name == name).map(|section| &section.bytes[..])
    }

    /// Adds a section that is not loaded.
    pub fn add_section(&mut self, name: &str, bytes: &[u8]) {
        self.sections.push(Section::unloaded(name, bytes.to_vec()));
    }

    /// The contents of each section of data that a program has in memory.
    pub fn loaded_bytes(&self) -> impl Iterator<Item = &[u8]> {
        let holds_data = |section: &&Section| !matches!(section.kind, SectionKind::Code | SectionKind::Unloaded);
        self.sections.iter().filter(holds_data).map(|section| &section.bytes[..])
    }

    /// Makes a link look for a symbol, as `.globl` of an undefined name does.
    pub fn refer_to(&mut self, name: &str) {
        if !self.symbols.iter().any(|symbol| &*symbol.name == name) {
            let (binding, kind, place) = (Binding::Global, SymbolKind::Untyped, SymbolPlace::Undefined);
            self.symbols.push(ObjectSymbol { name: name.into(), binding, kind, place, bytes: 0 });
        }
    }

    /// The bytes that its sections of one kind take.
    pub fn size(&self, kind: SectionKind) -> u64 {
        self.sections.iter().filter(|section| section.kind == kind).map(|section| u64::from(section.size)).sum()
    }
}

/// The position of the operand that a relocation of an instruction fills in: an immediate that is an address, or else
/// the target.
pub(crate) fn relocated_operand(form: &Form, instruction: &Instruction) -> Option<usize> {
    let is_address = |operand: &Operand| matches!(operand, Operand::Value { symbolic: true, .. });
    let target = || form.operands.iter().position(|operand| operand.kind == OperandKind::Target);
    instruction.operands.iter().position(is_address).or_else(target)
}
