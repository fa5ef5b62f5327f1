//! The vocabulary of debug information, shared by the IR that carries it, the assembler that writes and reads it as
//! DWARF, and the debugger. It knows none of them.

#![forbid(unsafe_code)]

mod formula;
mod types;

pub use formula::{Formula, Operator, Term};
pub use types::{BOUND_PREFIX, Encoding, Member, SourceType, SourceTypes, TypeInfo};

/// What it means that a statement begins at some point of optimised code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StatementKind {
    /// A function has been entered and has its arguments. A breakpoint on the function stops here.
    Entry,
    /// It is the first statement on its line. A breakpoint on the line stops here.
    LineStart,
    /// Control comes back to a line that has begun, as it does to the `i++` of a loop. Only a step stops here.
    Continuation,
}

impl StatementKind {
    pub const ALL: [StatementKind; 3] = [StatementKind::Entry, StatementKind::LineStart, StatementKind::Continuation];

    pub fn name(self) -> &'static str {
        match self {
            StatementKind::Entry => "entry",
            StatementKind::LineStart => "line",
            StatementKind::Continuation => "continuation",
        }
    }
}
