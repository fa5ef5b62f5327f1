//! The text form of machine IR, which `docs/back-end.md` describes.
//!
//! Printing a function, parsing it and printing it again gives the same text, before and after allocation. What is
//! there only for the debugger, which is source places and `Bind`s, is left out.

mod parse;
mod print;
mod scanner;
mod spelling;

pub use parse::parse;
