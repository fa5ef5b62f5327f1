//! Describes finished code to debuggers, without ever steering it.
//!
//! Statements and variables are followed in four steps, each of which knows the code at one stage:
//!
//! 1. `notes` takes the `Bind`s out of the selector's code, and works out each variable's formula in each block.
//! 2. `checked` asks the checker's proof where the values in those formulas are, once they have registers.
//! 3. `placement` finds the checked instructions again after the late passes have guarded, copied, merged and
//!    reordered them, and `moments` puts each note among them. `pipelined` says what overlapping trips have spoilt,
//!    and `stepped` how far they have moved the loop's pointers.
//! 4. `timeline` says, in the order of the code's addresses, where statements begin and variables move.
//!
//! An instruction's `origin` carries its identity from each step to the next. Apart from that, `unwind` follows the
//! prologue and the epilogue, and `scopes` builds the tree of blocks and inlined calls.

pub mod checked;
mod comparisons;
mod moments;
pub mod notes;
mod pipelined;
pub mod placement;
pub mod scopes;
pub mod stepped;
pub mod timeline;
pub mod unwind;

use zsim_asm::SourceLine;
use zsim_ir::debug::Loc;

pub fn source_line(loc: Loc) -> SourceLine {
    SourceLine { file: loc.file.as_u32(), line: loc.line, column: loc.column.into(), prologue_end: false }
}
