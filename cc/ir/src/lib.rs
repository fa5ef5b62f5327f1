//! The SSA IR with its text form, verifier, analyses and interpreter.

#![forbid(unsafe_code)]

pub mod addressing;
mod alias;
pub mod analysis;
mod builder;
pub mod debug;
mod edit;
mod function;
mod inst;
mod interlock;
pub mod interp;
pub mod link;
pub mod marks;
mod module;
pub mod names;
mod note;
pub mod pass;
mod restrictions;
pub mod text;
pub mod verify;

pub use alias::{AccessTypes, AliasClass, Dependence};
pub use builder::*;
pub use edit::Replacements;
pub use function::*;
pub use inst::*;
pub use interlock::Interlock;
pub use module::*;
pub use restrictions::Restrictions;
pub use zsim_isa::{DataModel, Op, Scalar, Type};

/// Declares typed 32-bit indices, each with the prefix that it prints with.
macro_rules! entities {
    ($($(#[$doc:meta])* $name:ident $prefix:literal,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);
        cranelift_entity::entity_impl!($name, $prefix);
    )*};
}
pub(crate) use entities;
