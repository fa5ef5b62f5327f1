//! Assembler, disassembler, ELF, DWARF writing, archives and linker.

#![forbid(unsafe_code)]
