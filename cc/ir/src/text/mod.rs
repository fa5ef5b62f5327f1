//! The `.zir` text form, which `docs/ir.md` describes.
//!
//! Printing a module, parsing it and printing it again gives the same text.

mod graphviz;
mod lexer;
mod note;
mod parse_debug;
mod parse_function;
mod parse_inst;
mod parse_module;
mod print_debug;
mod print_function;
mod print_module;
mod spelling;

pub use graphviz::label as graphviz_label;
pub use lexer::ParseError;
pub use parse_module::parse;
pub use print_module::{Printer, print, print_code};

use zsim_diag::{Diagnostic, Report, SourceMap};

use crate::{DataModel, Module};

/// Parses and verifies a user's file.
pub fn read(path: &str, bytes: &[u8], model: DataModel) -> Result<Module, Report> {
    let text = String::from_utf8_lossy(bytes);
    let module = parse(&text, model).map_err(|error| {
        let mut sources = SourceMap::new();
        let file = sources.add(path, text.as_bytes().to_vec());
        Report::new(&sources, Diagnostic::error(sources.span(file, error.offset..error.offset), error.message))
    })?;
    crate::verify::module(&module).map_err(|error| Report::error(format!("{path}: {error}")))?;
    Ok(module)
}
