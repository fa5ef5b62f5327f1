//! The C parser, type checker and IR generator.
//!
//! There are two passes. In the first, `parse` reads the tokens and hands each construct to `check`, which
//! applies C's rules and builds the typed `tree`. In the second, `lower` turns what the unit really uses into IR.

#![forbid(unsafe_code)]

mod check;
mod keyword;
mod limits;
mod lower;
mod no_effect;
mod options;
mod parse;
mod predefined;
mod tree;
mod types;
mod warning;

pub use keyword::KEYWORDS;
pub use no_effect::{NO_EFFECT, has_no_effect};
pub use options::{Options, Standard};
pub use predefined::predefined_macros;
pub use warning::{catalogue as warnings, is_known as is_known_warning};
use zsim_diag::Sink;
use zsim_isa::Machine;
use zsim_preprocess::{Preprocessed, Query};

/// The stack that `translate` needs for the deepest nesting that it accepts.
pub const STACK_BYTES: usize = 64 << 20;

/// Translates a unit that was preprocessed with `KEYWORDS`. Gives `None` if `sink` has errors.
pub fn translate(
    input: &Preprocessed,
    machine: &Machine,
    options: &Options,
    sink: &mut Sink,
) -> Option<zsim_ir::Module> {
    let unit = parse::translation_unit(&input.tokens, check::Checker::new(input, machine, options, sink));
    if sink.has_errors() {
        return None;
    }
    let module = lower::module(&unit, input, machine, options, sink);
    (!sink.has_errors()).then_some(module)
}

/// The value of `__has_attribute(name)` and its kin.
pub fn supports(machine: &Machine, query: Query, name: &str) -> u32 {
    const FEATURES: [&str; 6] =
        ["c_alignas", "c_alignof", "c_atomic", "c_generic_selections", "c_static_assert", "c_thread_local"];
    match query {
        Query::Attribute => check::is_supported_attribute(name).into(),
        Query::CAttribute => check::standard_attribute_version(name),
        Query::Builtin => check::is_builtin(machine, name).into(),
        Query::Warning => warning::is_known(name).into(),
        Query::Feature => FEATURES.contains(&name).into(),
    }
}

/// Declares typed 32-bit indices.
macro_rules! entities {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);
        cranelift_entity::entity_impl!($name);
    )*};
}
pub(crate) use entities;
