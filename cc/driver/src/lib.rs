//! The path from source files to an executable, and the library cache.
//!
//! [`Compiler`] is the way in, and `pipeline.rs` lists the stages. Nothing here prints or exits.

#![forbid(unsafe_code)]

mod cache;
mod compiler;
mod crossings;
mod dependencies;
mod diagnosed_calls;
mod export;
mod features;
mod inline_warning;
mod input;
mod layout_symbols;
mod library;
mod options;
mod part;
mod pipeline;
mod printf_parts;
mod program;
mod source;
mod stack_usage;
mod symbol_flags;
mod tuning;
mod warning_flags;
mod whole_program;

pub use compiler::{Compiler, Translated, always_verifies, in_pool};
pub use dependencies::Dependencies;
pub use export::{export, header_folder};
pub use features::refusal;
pub use input::{Input, Language};
pub use options::{Options, Runtime};
pub use pipeline::{Stage, pass_names};
pub use source::source_date;
pub use stack_usage::StackOptions;
pub use zsim_front::{NO_EFFECT, has_no_effect, warnings};
pub use zsim_opt::Level;
pub use zsim_preprocess::Folder;
