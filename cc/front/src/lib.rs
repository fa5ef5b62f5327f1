//! The C parser, type checker and IR generator.

#![forbid(unsafe_code)]

mod keyword;
mod options;

pub use keyword::KEYWORDS;
pub use options::{Options, Standard};
use zsim_diag::Sink;
use zsim_isa::Machine;
use zsim_preprocess::{Preprocessed, Query};

/// The stack that `translate` needs for the deepest nesting that it accepts.
pub const STACK_BYTES: usize = 64 << 20;

/// Translates a unit that was preprocessed with `KEYWORDS`. Gives `None` if `sink` has errors.
pub fn translate(_: &Preprocessed, _: &Machine, _: &Options, _: &mut Sink) -> Option<zsim_ir::Module> {
    unimplemented!("the parser lands next")
}

/// The `#define` lines that describe the compiler and the machine.
pub fn predefined_macros(_: &Machine, _: &Options) -> String {
    String::new()
}

/// The value of `__has_attribute(name)` and its kin.
pub fn supports(_: &Machine, _: Query, _: &str) -> u32 {
    0
}
