//! Looking inside an object or an executable: its sections, symbols and relocations, and its disassembly.

use std::fmt::{self, Write};

use rustc_hash::FxHashMap;
use zsim_diag::Report;
use zsim_isa::{Bundle, Instruction, Machine, Operand, OperandKind, OperandNames, Parcels};

use crate::elf::read::read;
use crate::elf::{Address, Placement};
use crate::link::VECTOR_SECTION;
use crate::object::{
    ObjectSymbol, Patch, Relocation, RelocationTarget, Section, SymbolPlace, parcels_of, relocated_operand,
};
use crate::symbol::spelled;
use crate::{Binding, LineTable, Location, Object, SectionKind, SymbolKind, code_address, parcel_at};

/// An ELF file. An object's code sections are given addresses one after another, as if it had been linked.
pub struct Dump {
    pub machine: Machine,
    pub lines: LineTable,
    object: Object,
    addresses: Vec<Address>,
    is_linked: bool,
    /// The symbols that are in sections, by section and then address. The best name for an address comes last.
    sorted: Vec<(u32, u32, usize)>,
}

/// One instruction of a disassembly, one part of a bundle, or one parcel that starts none.
pub struct Listed<'a> {
    /// An ELF byte address.
    pub address: u32,
    pub parcels: Parcels,
    /// What issues here. A later part of a bundle has nothing.
    pub bundle: Option<Bundle>,
    /// In assembly syntax, with symbols for addresses.
    pub text: String,
    /// The symbols at this address.
    pub labels: Vec<(&'a str, SymbolKind)>,
    pub location: Option<Location<'a>>,
}

impl Dump {
    pub fn read(elf: &[u8]) -> Result<Dump, Report> {
        let (mut object, placement) = read(elf)?;
        let (machine, is_linked) = (object.machine()?, placement.is_some());
        let Placement { addresses, .. } = placement.unwrap_or_else(|| place(&mut object));
        let placed = object.symbols.iter().enumerate().filter_map(|(index, symbol)| match symbol.place {
            SymbolPlace::In { section, offset } => Some((section, offset, index)),
            _ => None,
        });
        let mut sorted: Vec<_> = placed.collect();
        sorted.sort_by_key(|&(section, address, index)| (section, address, object.symbols[index].bytes));
        Ok(Dump { machine, lines: LineTable::read(&object.sections), object, addresses, is_linked, sorted })
    }

    /// The contents of a section, or nothing.
    pub fn section(&self, name: &str) -> &[u8] {
        self.object.section(name).unwrap_or_default()
    }

    pub fn write_sections(&self, out: &mut impl Write) -> fmt::Result {
        writeln!(out, "{:<8} {:>10} {:>6} {:>5}  {:<9} name", "address", "bytes", "align", "space", "kind")?;
        self.object.sections.iter().zip(&self.addresses).try_for_each(|(section, Address { space, start, .. })| {
            let kind = match section.kind {
                SectionKind::Code => "code",
                SectionKind::ReadOnly => "read-only",
                SectionKind::Data => "data",
                SectionKind::Zeroed => "zeroed",
                SectionKind::Unloaded => "unloaded",
            };
            writeln!(
                out,
                "{start:08x} {:>10} {:>6} {space:>5}  {kind:<9} {}",
                section.size, section.align, section.name
            )
        })
    }

    pub fn write_symbols(&self, out: &mut impl Write) -> fmt::Result {
        writeln!(out, "{:<8} {:>10}  {:<7} {:<8} {:<16} name", "value", "bytes", "binding", "type", "section")?;
        self.object.symbols.iter().try_for_each(|ObjectSymbol { name, binding, kind, place, bytes }| {
            let (value, section) = match *place {
                SymbolPlace::Undefined => (0, "*UND*"),
                SymbolPlace::Absolute(value) => (value, "*ABS*"),
                SymbolPlace::Common { align } => (align, "*COM*"),
                SymbolPlace::In { section, offset } => (offset, &*self.object.sections[section as usize].name),
            };
            let binding = match binding {
                Binding::Local => "local",
                Binding::Global => "global",
                Binding::Weak => "weak",
            };
            let kind = match kind {
                SymbolKind::Untyped => "",
                SymbolKind::Function => "function",
                SymbolKind::Object => "object",
            };
            writeln!(out, "{value:08x} {bytes:>10}  {binding:<7} {kind:<8} {section:<16} {name}")
        })
    }

    pub fn write_relocations(&self, out: &mut impl Write) -> fmt::Result {
        writeln!(out, "{:<8} {:<16} {:<24} value", "offset", "type", "section")?;
        for section in &self.object.sections {
            for relocation in &section.relocations {
                let kind = match relocation.patch {
                    Patch::Instruction => "R_Z_INSTRUCTION".to_owned(),
                    Patch::Data(bytes) => format!("R_Z_{}", bytes * 8),
                };
                writeln!(
                    out,
                    "{:08x} {kind:<16} {:<24} {}",
                    relocation.offset,
                    section.name,
                    self.relocated(relocation)
                )?;
            }
        }
        Ok(())
    }

    /// The bytes of each loaded section, in hexadecimal and as text.
    pub fn write_contents(&self, out: &mut impl Write) -> fmt::Result {
        let sections = self.object.sections.iter().zip(&self.addresses);
        for (section, address) in sections.filter(|(it, _)| it.kind != SectionKind::Unloaded && !it.bytes.is_empty()) {
            writeln!(out, "Contents of {}:", section.name)?;
            for (row, bytes) in (0_u32..).zip(section.bytes.chunks(16)) {
                let digits: String = bytes.iter().map(|byte| format!("{byte:02x} ")).collect();
                let shown = |&byte: &u8| if byte.is_ascii_graphic() || byte == b' ' { char::from(byte) } else { '.' };
                let text: String = bytes.iter().map(shown).collect();
                writeln!(out, "{:08x}  {digits:<48} {text}", address.start.wrapping_add(row * 16))?;
            }
        }
        Ok(())
    }

    /// Each code section's instructions. The table of interrupt vectors has none.
    pub fn disassemble(&self) -> impl Iterator<Item = impl Iterator<Item = Listed<'_>>> {
        let has_instructions =
            |it: &Section| it.kind == SectionKind::Code && !(self.is_linked && &*it.name == VECTOR_SECTION);
        let sections = self.object.sections.iter().zip(0..).filter(move |(section, _)| has_instructions(section));
        sections.map(|(_, index)| self.list(index))
    }

    fn list(&self, index: u32) -> impl Iterator<Item = Listed<'_>> {
        let (section, start) = (&self.object.sections[index as usize], self.addresses[index as usize].start);
        let code: Vec<u16> = parcels_of(&section.bytes).collect();
        let relocations: FxHashMap<u32, &Relocation> = section.relocations.iter().map(|it| (it.offset, it)).collect();
        let mut symbols = self.symbols_of(index).iter().peekable();
        let mut done = 0;
        let bundles = std::iter::from_fn(move || {
            code.get(done)?;
            let address = start.wrapping_add(done as u32 * 2);
            let here = std::iter::from_fn(|| symbols.next_if(|entry| entry.1 <= address));
            let mut labels =
                here.map(|entry| (&*self.object.symbols[entry.2].name, self.object.symbols[entry.2].kind)).collect();
            // No instruction runs over a label, so that data in code does not hide what follows it.
            let room = symbols
                .peek()
                .map_or(usize::MAX, |next| (next.1 - address).div_ceil(2) as usize)
                .min(code.len() - done);
            let decoded = self.machine.decode_parts(&code[done..done + room], parcel_at(address));
            let mut row = |range: std::ops::Range<usize>, bundle, text| {
                let address = start.wrapping_add(range.start as u32 * 2);
                let (labels, location) = (std::mem::take(&mut labels), self.lines.at(parcel_at(address)));
                Listed { address, parcels: code[range].into(), bundle, text, labels, location }
            };
            let Some((bundle, bounds)) = decoded else {
                done += 1;
                return Some(vec![row(done - 1..done, None, format!(".short {:#06x}", code[done - 1]))]);
            };

            let mut rows = Vec::new();
            for (number, part) in bundle.parts.iter().enumerate() {
                let (first, end) = (done + bounds[number] as usize, done + bounds[number + 1] as usize);
                let is_last = number + 1 == bundle.parts.len();
                let text = self.text(part, is_last, index, relocations.get(&(first as u32 * 2)).copied());
                rows.push(if number == 0 {
                    row(done..end, Some(bundle.clone()), text)
                } else {
                    row(first..end, None, text)
                });
            }
            done += bounds[bundle.parts.len()] as usize;
            Some(rows)
        });
        bundles.flatten()
    }

    fn symbols_of(&self, section: u32) -> &[(u32, u32, usize)] {
        let [start, end] = [section, section + 1].map(|bound| self.sorted.partition_point(|entry| entry.0 < bound));
        &self.sorted[start..end]
    }

    /// The nearest symbol at or before an address in a section, and the distance from it in bytes.
    fn symbol_before(&self, section: u32, address: u32) -> Option<(&ObjectSymbol, u32)> {
        let symbols = self.symbols_of(section);
        let &(_, start, index) = symbols[..symbols.partition_point(|entry| entry.1 <= address)].last()?;
        Some((&self.object.symbols[index], address - start))
    }

    /// An address in a section, as an expression.
    fn named(&self, section: u32, address: u32) -> String {
        let contents = &self.object.sections[section as usize];
        let from_start = (&*contents.name, address.wrapping_sub(self.addresses[section as usize].start));
        let (name, bytes) =
            self.symbol_before(section, address).map_or(from_start, |(symbol, bytes)| (&symbol.name, bytes));
        self.plus(name, bytes as i32 / contents.kind.unit() as i32)
    }

    fn relocated(&self, relocation: &Relocation) -> String {
        match relocation.target {
            RelocationTarget::Zero => format!("{:#x}", relocation.addend),
            RelocationTarget::Symbol(index) => self.plus(&self.object.symbols[index as usize].name, relocation.addend),
            RelocationTarget::Section(index) => {
                let unit = self.object.sections[index as usize].kind.unit();
                self.named(
                    index,
                    self.addresses[index as usize].start.wrapping_add((relocation.addend as u32).wrapping_mul(unit)),
                )
            }
        }
    }

    /// What a symbol's value in an executable may stand for: a function's start, or a place in a variable.
    fn guess(&self, value: u32) -> Vec<String> {
        let loaded = self.object.sections.iter().zip(0..).filter(|(section, _)| section.kind != SectionKind::Unloaded);
        let guesses = loaded.filter_map(|(section, index)| {
            let is_code = section.kind == SectionKind::Code;
            let address = if is_code { code_address(value) } else { value };
            let (symbol, distance) = self.symbol_before(index, address)?;
            (distance == 0 || (!is_code && distance < symbol.bytes)).then(|| self.named(index, address))
        });
        guesses.collect()
    }

    fn text(&self, instruction: &Instruction, is_last: bool, section: u32, relocation: Option<&Relocation>) -> String {
        let form = self.machine.form(instruction.form);
        let relocated = relocated_operand(form, instruction).zip(relocation);
        let (mut immediate, mut target, mut comment) = (None, None, Vec::new());
        for (position, (spec, operand)) in form.operands.iter().zip(&instruction.operands).enumerate() {
            let name = relocated.filter(|&(at, _)| at == position).map(|(_, relocation)| self.relocated(relocation));
            match (spec.kind, *operand) {
                (OperandKind::Target, _) if name.is_some() => target = name,
                (OperandKind::Immediate { .. }, _) if name.is_some() => immediate = name,
                (OperandKind::Target, Operand::Value { value, .. }) => {
                    let (address, start) = (code_address(value as u32), self.addresses[section as usize].start);
                    if address.wrapping_sub(start) <= self.object.sections[section as usize].size {
                        target = Some(self.named(section, address));
                        if self.symbol_before(section, address).is_none_or(|(_, distance)| distance > 0) {
                            comment.push(format!("{address:08x}"));
                        }
                    }
                }
                (_, Operand::Value { value, symbolic: true }) if self.is_linked => {
                    comment.extend(self.guess(value as u32))
                }
                _ => {}
            }
        }
        let names = OperandNames { immediate: immediate.as_deref(), target: target.as_deref() };
        let text = format!("{}{}", self.machine.display_naming(instruction, names), if is_last { "" } else { " ||" });
        if comment.is_empty() { text } else { format!("{text}  ; {}", comment.join(" or ")) }
    }

    fn plus(&self, name: &str, addend: i32) -> String {
        let name = spelled(name, &self.machine);
        if addend == 0 { name.to_string() } else { format!("{name}{addend:+}") }
    }
}

/// Gives an object's code addresses, and puts them in its symbols and its debugging information.
fn place(object: &mut Object) -> Placement {
    let mut next = code_address(1);
    let addresses = object.sections.iter().map(|section| {
        let start = if section.kind == SectionKind::Code { next } else { 0 };
        next = next.wrapping_add(if start == 0 { 0 } else { section.size.next_multiple_of(2) });
        Address { start, ..Address::default() }
    });
    let addresses: Vec<Address> = addresses.collect();
    for symbol in &mut object.symbols {
        if let SymbolPlace::In { section, offset } = &mut symbol.place {
            *offset = offset.wrapping_add(addresses[*section as usize].start);
        }
    }
    for section in object.sections.iter_mut().filter(|section| section.kind == SectionKind::Unloaded) {
        for relocation in section.relocations.iter().filter(|relocation| relocation.patch == Patch::Data(4)) {
            let start = if let RelocationTarget::Section(index) = relocation.target {
                addresses[index as usize].start
            } else {
                0
            };
            let value = start.wrapping_add((relocation.addend as u32).wrapping_mul(if start == 0 { 1 } else { 2 }));
            section.bytes[relocation.offset as usize..][..4].copy_from_slice(&value.to_le_bytes());
        }
    }
    Placement { addresses, entry: 0 }
}
