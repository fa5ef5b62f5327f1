//! Writing an object or an executable as ELF32.

use ::object::write::elf::{FileHeader, ProgramHeader, Rel, SectionHeader, SectionIndex, Sym, Writer};
use ::object::{Endianness, elf};

use super::{Address, FORMAT_VERSION, MACHINE_NUMBER, PATCHES, Placement, SPACE_SHIFT};
use crate::object::{ObjectSymbol, RelocationTarget, Section, SymbolPlace};
use crate::{Binding, Object, SectionKind, SymbolKind};

/// Contents are aligned in the file as in memory, up to this.
const FILE_ALIGN: u32 = 16;

/// Local symbols must come first. With a `placement` it is an executable, and otherwise it has a symbol for
/// each section, for relocations to use.
pub(crate) fn write(object: &Object, machine: Option<&Section>, placement: Option<&Placement>) -> Vec<u8> {
    let sections: Vec<&Section> = object.sections.iter().chain(machine).collect();
    let address = |index: usize| placement.and_then(|placed| placed.addresses.get(index).copied()).unwrap_or_default();
    let is_segment = |section: &Section| placement.is_some() && section.kind != SectionKind::Unloaded;
    let relocation_names: Vec<_> =
        sections.iter().map(|it| (!it.relocations.is_empty()).then(|| format!(".rela{}", it.name))).collect();
    let section_symbols = if placement.is_some() { 0 } else { object.sections.len() };

    let mut file = Vec::new();
    let mut writer = Writer::new(Endianness::Little, false, &mut file);
    writer.reserve_file_header();
    writer.reserve_program_headers(sections.iter().filter(|section| is_segment(section)).count() as u32);
    writer.reserve_null_section_index();
    let indices: Vec<_> = sections.iter().map(|_| writer.reserve_section_index()).collect();
    let names: Vec<_> = sections.iter().map(|section| writer.add_section_name(section.name.as_bytes())).collect();
    let align = |section: &Section| section.align.min(FILE_ALIGN) as usize;
    let offsets: Vec<_> = sections.iter().map(|section| writer.reserve(section.bytes.len(), align(section))).collect();
    let relocation_tables: Vec<_> = (sections.iter().zip(&relocation_names))
        .map(|(section, name)| {
            let name = writer.add_section_name(name.as_ref()?.as_bytes());
            writer.reserve_section_index();
            Some((name, writer.reserve_relocations(section.relocations.len(), true)))
        })
        .collect();

    writer.reserve_null_symbol_index();
    let of_sections = indices[..section_symbols].iter().map(|&index| section_symbol(index));
    let named = object
        .symbols
        .iter()
        .map(|it| Sym { name: Some(writer.add_string(it.name.as_bytes())), ..symbol(it, &indices) });
    let symbols: Vec<Sym> = of_sections.chain(named).collect();
    symbols.iter().for_each(|symbol| _ = writer.reserve_symbol_index(symbol.section));
    let symbol_table = writer.reserve_symtab_section_index();
    writer.reserve_symtab();
    if writer.symtab_shndx_needed() {
        writer.reserve_symtab_shndx_section_index();
    }
    writer.reserve_symtab_shndx();
    writer.require_strtab();
    writer.reserve_strtab_section_index();
    writer.reserve_strtab();
    writer.reserve_shstrtab_section_index();
    writer.reserve_shstrtab();
    writer.reserve_section_headers();

    let header = FileHeader {
        os_abi: elf::ELFOSABI_NONE,
        abi_version: 0,
        e_type: if placement.is_some() { elf::ET_EXEC } else { elf::ET_REL },
        e_machine: MACHINE_NUMBER,
        e_entry: placement.map_or(0, |placement| placement.entry.into()),
        e_flags: FORMAT_VERSION,
    };
    writer.write_file_header(&header).expect("memory holds the file");
    writer.write_align_program_headers();
    for (index, section) in sections.iter().enumerate().filter(|(_, section)| is_segment(section)) {
        writer.write_program_header(&segment(section, address(index), offsets[index]));
    }
    for (section, &offset) in sections.iter().zip(&offsets) {
        writer.pad_until(offset);
        writer.write(&section.bytes);
    }
    for relocation in sections.iter().flat_map(|section| &section.relocations) {
        let r_sym = match relocation.target {
            RelocationTarget::Zero => 0,
            RelocationTarget::Section(index) => 1 + index,
            RelocationTarget::Symbol(index) => 1 + section_symbols as u32 + index,
        };
        let r_type = PATCHES.iter().position(|&patch| patch == relocation.patch).map_or(0, |index| index as u32 + 1);
        writer.write_align_relocation();
        let (r_offset, r_addend) = (relocation.offset.into(), relocation.addend.into());
        writer.write_relocation(true, &Rel { r_offset, r_sym, r_type, r_addend });
    }
    writer.write_null_symbol();
    symbols.iter().for_each(|symbol| writer.write_symbol(symbol));
    writer.write_symtab_shndx();
    writer.write_strtab();
    writer.write_shstrtab();

    writer.write_null_section_header();
    for (index, section) in sections.iter().enumerate() {
        let header = section_header(section, address(index), offsets[index]);
        writer.write_section_header(&SectionHeader { name: Some(names[index]), ..header });
    }
    for (index, table) in relocation_tables.into_iter().enumerate() {
        if let Some((name, offset)) = table {
            let count = sections[index].relocations.len();
            writer.write_relocation_section_header(name, indices[index], symbol_table, offset, count, true);
        }
    }
    let locals = symbols.iter().filter(|symbol| symbol.st_info >> 4 == elf::STB_LOCAL).count();
    writer.write_symtab_section_header(1 + locals as u32);
    writer.write_symtab_shndx_section_header();
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
    file
}

fn section_symbol(index: SectionIndex) -> Sym {
    Sym {
        name: None,
        section: Some(index),
        st_info: elf::STT_SECTION,
        st_other: 0,
        st_shndx: 0,
        st_value: 0,
        st_size: 0,
    }
}

fn symbol(symbol: &ObjectSymbol, indices: &[SectionIndex]) -> Sym {
    let (section, st_shndx, value) = match symbol.place {
        SymbolPlace::Undefined => (None, elf::SHN_UNDEF, 0),
        SymbolPlace::Absolute(value) => (None, elf::SHN_ABS, value),
        SymbolPlace::Common { align } => (None, elf::SHN_COMMON, align),
        SymbolPlace::In { section, offset } => (Some(indices[section as usize]), 0, offset),
    };
    let binding = match symbol.binding {
        Binding::Local => elf::STB_LOCAL,
        Binding::Global => elf::STB_GLOBAL,
        Binding::Weak => elf::STB_WEAK,
    };
    let kind = match symbol.kind {
        SymbolKind::Untyped => elf::STT_NOTYPE,
        SymbolKind::Function => elf::STT_FUNC,
        SymbolKind::Object => elf::STT_OBJECT,
    };
    let (st_value, st_size) = (value.into(), symbol.bytes.into());
    Sym { name: None, section, st_info: binding << 4 | kind, st_other: 0, st_shndx, st_value, st_size }
}

fn segment(section: &Section, address: Address, offset: usize) -> ProgramHeader {
    let access = match section.kind {
        SectionKind::Code => elf::PF_X,
        SectionKind::ReadOnly => 0,
        _ => elf::PF_W,
    };
    ProgramHeader {
        p_type: elf::PT_LOAD,
        p_flags: elf::PF_R | access | u32::from(address.space) << SPACE_SHIFT,
        p_offset: offset as u64,
        p_vaddr: address.start.into(),
        p_paddr: address.load.unwrap_or(address.start).into(),
        p_filesz: section.bytes.len() as u64,
        p_memsz: section.size.into(),
        p_align: 1,
    }
}

fn section_header(section: &Section, address: Address, offset: usize) -> SectionHeader {
    let access = match section.kind {
        SectionKind::Code => elf::SHF_ALLOC | elf::SHF_EXECINSTR,
        SectionKind::ReadOnly => elf::SHF_ALLOC,
        SectionKind::Data | SectionKind::Zeroed => elf::SHF_ALLOC | elf::SHF_WRITE,
        SectionKind::Unloaded => 0,
    };
    let retain = if section.retained { elf::SHF_GNU_RETAIN } else { 0 };
    SectionHeader {
        name: None,
        sh_type: if section.kind == SectionKind::Zeroed { elf::SHT_NOBITS } else { elf::SHT_PROGBITS },
        sh_flags: (access | retain | u32::from(address.space) << SPACE_SHIFT).into(),
        sh_addr: address.start.into(),
        sh_offset: offset as u64,
        sh_size: section.size.into(),
        sh_link: 0,
        sh_info: 0,
        sh_addralign: section.align.into(),
        sh_entsize: 0,
    }
}
