//! Describes finished code to debuggers, without ever steering it.
//!
//! `bindings` takes the `Bind`s out of the code before the first pass, and notes which value each variable has at
//! each instruction. `claims` asks the checker where those values are. `unwind` follows the prologue and the
//! epilogue, and `scopes` and `types` put it all into the assembler's terms.

pub mod bindings;
pub mod claims;
pub mod scopes;
pub mod unwind;

use zsim_asm::SourceLine;
use zsim_ir::debug::Loc;

pub fn source_line(loc: Loc) -> SourceLine {
    SourceLine { file: loc.file.as_u32(), line: loc.line, column: loc.column.into(), prologue_end: false }
}
