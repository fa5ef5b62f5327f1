//! Assembler, disassembler, ELF, DWARF writing, archives and linker.

#![forbid(unsafe_code)]

mod api;
mod assembly;
mod symbol;

pub use api::*;
pub use assembly::*;
pub use symbol::{Symbol, Value};
