//! What spans functions: inlining, globals, signatures, and what each call can do.

pub mod alignment;
pub mod arguments;
pub mod calls;
pub mod facts;
pub mod heat;
pub mod inline;
pub mod inline_policy;
pub mod library;
pub mod room;
pub mod summary;
pub mod tables;
pub mod unused;
