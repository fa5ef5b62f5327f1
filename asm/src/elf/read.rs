//! Reading and checking an ELF32 object or executable.

use goblin::elf::section_header::*;
use goblin::elf::{Elf, RelocSection, header, sym};
use rustc_hash::FxHashMap;
use zsim_diag::Report;

use super::{Address, FORMAT_VERSION, MACHINE_NUMBER, MACHINE_SECTION, PATCHES, Placement, SPACE_SHIFT};
use crate::object::{MAX_ALIGN, ObjectSymbol, Patch, Relocation, RelocationTarget, Section, SymbolPlace};
use crate::{Binding, Object, SectionKind, SymbolKind};

const SHF_GNU_RETAIN: u64 = 1 << 21;

pub(crate) fn damaged(detail: impl std::fmt::Display) -> Report {
    Report::error(format!("it is damaged: {detail}"))
}

fn parse(bytes: &[u8]) -> Result<Elf<'_>, Report> {
    let refuse = |message: String| Err(Report::error(message));
    let truncated = |needed: &str| format!("it is truncated: it has {} bytes, and {needed}", bytes.len());
    if !bytes.starts_with(header::ELFMAG) {
        return refuse(
            if bytes.is_empty() { "it is empty, and not an ELF file" } else { "it is not an ELF file" }.to_owned(),
        );
    }
    let Ok(header) = Elf::parse_header(bytes) else { return refuse(truncated("no whole ELF header")) };
    if header.e_machine != MACHINE_NUMBER {
        let name =
            header::machine_to_str(header.e_machine).to_lowercase().replace('_', "-").replace("386", "x86 (i386)");
        return refuse(format!("it is an ELF file for {name}, not for a Z machine; build it with 'zsim cc'"));
    }
    if header.e_ident[header::EI_CLASS] != header::ELFCLASS32 || header.e_ident[header::EI_DATA] != header::ELFDATA2LSB
    {
        return Err(damaged("it is not 32-bit and little-endian"));
    }
    if header.e_flags != FORMAT_VERSION {
        return refuse(format!("it has format version {}, and this zsim reads {FORMAT_VERSION}", header.e_flags));
    }
    let end = header.e_shoff + u64::from(header.e_shnum.max(1)) * u64::from(header.e_shentsize);
    if end > bytes.len() as u64 {
        return refuse(truncated(&format!("its section headers end at byte {end}")));
    }
    Elf::parse(bytes).map_err(damaged)
}

/// An executable comes with its placement.
pub(crate) fn read(bytes: &[u8]) -> Result<(Object, Option<Placement>), Report> {
    let elf = parse(bytes)?;
    let mut reader = Reader { bytes, elf: &elf, object: Object::default(), addresses: Vec::new(), indices: Vec::new() };
    reader.sections()?;
    let targets = reader.symbols().ok_or_else(|| damaged("its symbol table is malformed"))?;
    for (index, table) in &elf.shdr_relocs {
        reader.relocations(*index, table, &targets).ok_or_else(|| damaged("a relocation is malformed"))?;
    }
    match elf.header.e_type {
        header::ET_REL => Ok((reader.object, None)),
        header::ET_EXEC => {
            Ok((reader.object, Some(Placement { addresses: reader.addresses, entry: elf.entry as u32 })))
        }
        _ => Err(damaged("it is neither an object nor an executable")),
    }
}

struct Reader<'a> {
    bytes: &'a [u8],
    elf: &'a Elf<'a>,
    object: Object,
    addresses: Vec<Address>,
    /// The object's index for each of the file's sections.
    indices: Vec<Option<u32>>,
}

impl<'a> Reader<'a> {
    fn contents(&self, header: &SectionHeader) -> Option<&'a [u8]> {
        header.file_range().map_or(Some(&[]), |range| self.bytes.get(range))
    }

    fn sections(&mut self) -> Result<(), Report> {
        let mut total = 0;
        // By their offsets in the file: the segments that are stored elsewhere than where they are used.
        let moved = self.elf.program_headers.iter().filter(|it| it.p_paddr != it.p_vaddr && it.p_filesz > 0);
        let loads: FxHashMap<u64, u32> = moved.map(|segment| (segment.p_offset, segment.p_paddr as u32)).collect();
        for header in &self.elf.section_headers {
            let name = self.elf.shdr_strtab.get_at(header.sh_name).unwrap_or_default();
            if !matches!(header.sh_type, SHT_PROGBITS | SHT_NOBITS) {
                self.indices.push(None);
                continue;
            }
            let bytes = self.contents(header).filter(|bytes| total + bytes.len() <= self.bytes.len());
            let bytes =
                bytes.ok_or_else(|| damaged(format_args!("the section '{name}' does not lie within the file")))?;
            total += bytes.len();
            if name == MACHINE_SECTION {
                self.object.machine = Some(bytes.to_vec());
                self.indices.push(None);
                continue;
            }
            let kind = match header {
                _ if header.sh_type == SHT_NOBITS => SectionKind::Zeroed,
                _ if !header.is_alloc() => SectionKind::Unloaded,
                _ if header.is_executable() => SectionKind::Code,
                _ if header.is_writable() => SectionKind::Data,
                _ => SectionKind::ReadOnly,
            };
            let align = (header.sh_addralign as u32).max(kind.unit());
            if !align.is_power_of_two() || align > MAX_ALIGN {
                return Err(damaged(format_args!("the section '{name}' has an alignment of {align}")));
            }
            let (size, retained) = (header.sh_size as u32, header.sh_flags & SHF_GNU_RETAIN != 0);
            self.indices.push(Some(self.object.sections.len() as u32));
            self.object.sections.push(Section {
                align,
                size,
                bytes: bytes.to_vec(),
                retained,
                ..Section::new(name, kind)
            });
            let (space, start) = ((header.sh_flags >> SPACE_SHIFT) as u8, header.sh_addr as u32);
            let load = if bytes.is_empty() { None } else { loads.get(&header.sh_offset).copied() };
            self.addresses.push(Address { space, start, load });
        }
        Ok(())
    }

    /// Gives what each of the file's symbols is as a relocation's target.
    fn symbols(&mut self) -> Option<Vec<RelocationTarget>> {
        let extended = self.elf.section_headers.iter().find(|header| header.sh_type == SHT_SYMTAB_SHNDX);
        let extended = extended.map_or(Some(&[][..]), |header| self.contents(header))?.as_chunks().0;
        let mut targets = vec![RelocationTarget::Zero];
        for (number, symbol) in self.elf.syms.iter().enumerate().skip(1) {
            let value = symbol.st_value as u32;
            let within = |index: usize| Some(SymbolPlace::In { section: (*self.indices.get(index)?)?, offset: value });
            let place = match symbol.st_shndx as u32 {
                SHN_UNDEF => SymbolPlace::Undefined,
                SHN_ABS => SymbolPlace::Absolute(value),
                SHN_COMMON if value.is_power_of_two() && value <= MAX_ALIGN => SymbolPlace::Common { align: value },
                SHN_XINDEX => within(u32::from_le_bytes(*extended.get(number)?) as usize)?,
                _ => within(symbol.st_shndx)?,
            };
            let kind = match (symbol.st_type(), place) {
                (sym::STT_SECTION, SymbolPlace::In { section, .. }) => {
                    targets.push(RelocationTarget::Section(section));
                    continue;
                }
                (sym::STT_FUNC, _) => SymbolKind::Function,
                (sym::STT_OBJECT, _) => SymbolKind::Object,
                _ => SymbolKind::Untyped,
            };
            let binding = match (symbol.st_bind(), place) {
                (sym::STB_LOCAL, SymbolPlace::Undefined | SymbolPlace::Common { .. }) => return None,
                (sym::STB_LOCAL, _) => Binding::Local,
                (sym::STB_WEAK, _) => Binding::Weak,
                _ => Binding::Global,
            };
            let name = self.elf.strtab.get_at(symbol.st_name)?.into();
            targets.push(RelocationTarget::Symbol(self.object.symbols.len() as u32));
            self.object.symbols.push(ObjectSymbol { name, binding, kind, place, bytes: symbol.st_size as u32 });
        }
        Some(targets)
    }

    fn relocations(&mut self, index: usize, table: &RelocSection, targets: &[RelocationTarget]) -> Option<()> {
        let owner = (*self.indices.get(self.elf.section_headers.get(index)?.sh_info as usize)?)?;
        let section = &mut self.object.sections[owner as usize];
        for entry in table.iter() {
            let patch = *PATCHES.get((entry.r_type as usize).checked_sub(1)?)?;
            let (length, legal) = match patch {
                Patch::Instruction => (2, section.kind == SectionKind::Code && entry.r_offset % 2 == 0),
                Patch::Data(bytes) => (bytes.into(), true),
            };
            if !legal || entry.r_offset + length > section.bytes.len() as u64 {
                return None;
            }
            let (target, addend) = (*targets.get(entry.r_sym)?, entry.r_addend? as i32);
            section.relocations.push(Relocation { offset: entry.r_offset as u32, patch, target, addend });
        }
        Some(())
    }
}
