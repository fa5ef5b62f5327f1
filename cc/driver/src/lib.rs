//! The path from source files to an executable, and the library cache.
//!
//! [`Compiler`] is the way in, and `pipeline.rs` lists the stages. Nothing here prints or exits.

#![forbid(unsafe_code)]

mod cache;
mod compiler;
mod input;
mod library;
mod options;
mod output;
mod pipeline;
mod program;
mod source;
mod whole_program;

pub use cache::{export, header_folder};
pub use compiler::{Compiler, Translated, always_verifies, in_pool};
pub use input::{Input, Language};
pub use options::{Feature, Options, Runtime};
pub use output::write_atomically;
pub use pipeline::{Stage, pass_names};
pub use zsim_opt::Level;
pub use zsim_preprocess::Folder;
