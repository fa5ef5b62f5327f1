//! A source-level debugger that runs backwards, and the back-traces that `zsim run` prints.
//!
//! From the bottom up: `dwarf` and [`Program`] describe the executable, `stack` unwinds it, `value` and
//! `expression` give C's view of its state, `history` makes cycles into positions in time, `session` moves between
//! them, and `commands` holds gdb's words for all that. [`converse`] is the prompt.

#![forbid(unsafe_code)]

mod backtrace;
mod commands;
mod dwarf;
mod expression;
mod history;
mod inlined;
mod program;
mod session;
mod spared;
mod stack;
mod terminal;
mod value;

pub use backtrace::backtrace;
pub use commands::Debugger;
pub use program::Program;
pub use terminal::{Conversation, converse};

/// "; did you mean ...?", if one of the candidates is close to what was typed.
fn did_you_mean<S: AsRef<str>>(wrong: &str, candidates: impl IntoIterator<Item = S>) -> String {
    zsim_diag::suggest(wrong, candidates).map(|name| format!("; did you mean '{}'?", name.as_ref())).unwrap_or_default()
}
