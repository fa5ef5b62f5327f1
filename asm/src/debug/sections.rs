//! The line table, and DWARF's sections as statements for the assembler.

use gimli::write::{
    Address, AttributeValue, DwarfUnit, EndianVec, FileId, LineProgram, LineString, RangeList, RelocateWriter,
    Relocation, RelocationTarget, Sections,
};
use gimli::{LittleEndian, SectionId, constants};
use zsim_diag::Report;

use super::unit::Entries;
use super::{Range, Unit, frames};
use crate::assemble::{Assembler, Definition};
use crate::{SectionKind, Statement, Symbol, Value};

pub(super) const ENCODING: gimli::Encoding =
    gimli::Encoding { format: gimli::Format::Dwarf32, version: 5, address_size: 4 };

/// In the order in which they are written. The line table must be last: see `Assembly::to_text`.
const SECTIONS: [SectionId; 6] = [
    SectionId::DebugAbbrev,
    SectionId::DebugInfo,
    SectionId::DebugRngLists,
    SectionId::DebugLocLists,
    SectionId::DebugFrame,
    SectionId::DebugLine,
];

#[derive(Clone)]
struct Written {
    bytes: EndianVec<LittleEndian>,
    relocations: Vec<Relocation>,
}

impl RelocateWriter for Written {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}

pub(super) fn address(symbol: Symbol) -> Address {
    Address::Symbol { symbol: symbol.0 as usize, addend: 0 }
}

/// The bytes of code in a range, unless there are none.
pub(super) fn length(assembler: &Assembler, range: Range) -> Option<u32> {
    let place = |symbol: Symbol| match assembler.state(symbol).definition {
        Definition::Label(position) => Some((position.section, assembler.offset_of(position))),
        _ => None,
    };
    let ((section, start), (end_section, end)) = (place(range.start)?, place(range.end)?);
    (section == end_section && start < end).then(|| end - start)
}

/// Text that DWARF can hold.
pub(super) fn string(text: &str) -> Vec<u8> {
    if text.is_empty() { b"?".to_vec() } else { text.replace('\0', "?").into_bytes() }
}

/// The statements of the sections that describe a laid-out assembly. Sections that its text has already, as
/// the compiler's text does, are not made again.
pub(crate) fn sections(assembler: &mut Assembler, unit: Option<&Unit>) -> Result<Vec<Statement>, Report> {
    let has = |id: SectionId| assembler.section_named(id.name()).is_some();
    let wanted = if has(SectionId::DebugInfo) { &SECTIONS[SECTIONS.len() - 1..] } else { &SECTIONS[..] };
    let has_lines = assembler.sections.iter().any(|section| !section.lines.is_empty());
    if has(SectionId::DebugLine) || !(has_lines || unit.is_some() || has(SectionId::DebugInfo)) {
        return Ok(Vec::new());
    }
    let written = write(assembler, unit).map_err(|error| Report::error(format!("cannot write DWARF: {error}")))?;
    let mut statements = Vec::new();
    for (id, section) in wanted.iter().filter_map(|&id| Some((id, written.get(id)?))) {
        let (bytes, mut relocations, mut copied) = (section.bytes.slice(), section.relocations.clone(), 0);
        if bytes.is_empty() {
            continue;
        }
        statements.push(Statement::Section(id.name().into(), SectionKind::Unloaded));
        relocations.sort_by_key(|relocation| relocation.offset);
        for relocation in relocations {
            let symbol = match relocation.target {
                RelocationTarget::Symbol(number) => Symbol(number as u32),
                RelocationTarget::Section(id) => assembler.symbols.named(id.name()),
            };
            statements.push(Statement::Bytes(bytes[copied..relocation.offset].to_vec()));
            statements
                .push(Statement::Data { bytes: relocation.size, value: Value::offset(symbol, relocation.addend) });
            copied = relocation.offset + usize::from(relocation.size);
        }
        statements.push(Statement::Bytes(bytes[copied..].to_vec()));
    }
    Ok(statements)
}

fn write(assembler: &Assembler, unit: Option<&Unit>) -> gimli::write::Result<Sections<Written>> {
    let name = string(assembler.files.first().map_or("", String::as_str));
    let directory = string(assembler.directory.as_deref().unwrap_or("."));
    let mut dwarf = DwarfUnit::new(ENCODING);
    let files;
    (dwarf.unit.line_program, files) = line_program(assembler, &directory, &name);
    let code: Vec<(Symbol, u32)> = match unit {
        Some(unit) => {
            unit.functions.iter().filter_map(|it| Some((it.code.start, length(assembler, it.code)?))).collect()
        }
        None => (assembler.sections.iter().zip(0..).filter(|(section, _)| !section.lines.is_empty()))
            .map(|(section, index)| (section.start, assembler.offset_of(assembler.end_of(index))))
            .collect(),
    };
    let ranges = (!code.is_empty()).then(|| dwarf.unit.ranges.add(range_list(&code)));
    let root = dwarf.unit.get_mut(dwarf.unit.root());
    root.set(constants::DW_AT_producer, AttributeValue::String(b"zsim".to_vec()));
    root.set(constants::DW_AT_name, AttributeValue::String(name));
    root.set(constants::DW_AT_comp_dir, AttributeValue::String(directory));
    if let Some(ranges) = ranges {
        root.set(constants::DW_AT_ranges, AttributeValue::RangeListRef(ranges));
    }
    let mut sections = Sections::new(Written { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() });
    if let Some(unit) = unit {
        root.set(constants::DW_AT_language, AttributeValue::Language(constants::DW_LANG_C11));
        if unit.is_optimised {
            root.set(constants::DW_AT_APPLE_optimized, AttributeValue::FlagPresent);
        }
        Entries::add(&mut dwarf.unit, assembler, &files, unit);
        frames::table(assembler, unit).write_debug_frame(&mut sections.debug_frame)?;
    }
    dwarf.write(&mut sections)?;
    Ok(sections)
}

/// From starts and lengths.
pub(super) fn range_list(code: &[(Symbol, u32)]) -> RangeList {
    let range = |&(start, length): &(Symbol, u32)| gimli::write::Range::StartLength {
        begin: address(start),
        length: length.into(),
    };
    RangeList(code.iter().map(range).collect())
}

/// One sequence for each section, so that the linker can leave any of them out. It also gives each file's number.
fn line_program(assembler: &Assembler, directory: &[u8], name: &[u8]) -> (LineProgram, Vec<FileId>) {
    let encoding = gimli::LineEncoding { minimum_instruction_length: 2, ..Default::default() };
    let [directory, name] = [directory, name].map(|text| LineString::String(text.to_vec()));
    let mut program = LineProgram::new(ENCODING, encoding, directory, None, name, None);
    let directory = program.default_directory();
    let files = assembler.files.iter().map(|file| program.add_file(LineString::String(string(file)), directory, None));
    let files: Vec<FileId> = files.collect();
    for (section, index) in assembler.sections.iter().zip(0..).filter(|(section, _)| !section.lines.is_empty()) {
        program.begin_sequence(Some(address(section.start)));
        for &(position, source) in &section.lines {
            let row = program.row();
            row.address_offset = assembler.offset_of(position).into();
            (row.file, row.line, row.column) = (files[source.file as usize], source.line.into(), source.column.into());
            row.prologue_end = source.prologue_end;
            program.generate_row();
        }
        program.end_sequence(assembler.offset_of(assembler.end_of(index)).next_multiple_of(2).into());
    }
    (program, files)
}
