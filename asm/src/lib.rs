//! Assembler, disassembler, ELF, DWARF, archives and linker.
//!
//! An [`Assembly`] or assembly text becomes an [`Object`]; [`link`] makes objects into an ELF file; and
//! [`Executable::load`] reads that back.

#![forbid(unsafe_code)]

mod archive;
mod assemble;
mod assembly;
mod code_pointers;
pub mod debug;
mod dump;
mod elf;
mod executable;
mod image;
mod link;
mod object;
mod print;
mod section_list;
mod strip;
mod symbol;
mod symbol_list;
mod text;

pub use archive::{is_archive, read_archive, write_archive};
pub use assemble::{AssemblerOptions, assemble, assemble_text};
pub use assembly::*;
pub use code_pointers::CodePointer;
pub use debug::read::{LineTable, Location};
pub use dump::{Dump, Listed};
pub use elf::{CODE_BASE, code_address, parcel_at};
pub use executable::{Executable, LinkedSymbol, Segment};
pub use image::{Image, Memory};
pub use link::{Input, Library, LinkOptions, Linked, SymbolDefinition, is_provided, link, link_with_library};
pub use object::Object;
pub use section_list::{ListedSection, list_sections};
pub use strip::{Stripping, strip};
pub use symbol::{Symbol, Value};
pub use symbol_list::{ListedSymbol, list_symbols};
pub use text::WARNING;

/// The assembler and the linker stop reporting after this many.
const MAX_ERRORS: usize = 20;
