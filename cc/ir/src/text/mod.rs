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
pub use print_module::{Printer, print, print_code};

use zsim_diag::{Context, Diagnostic, Report, Result, SourceMap};

use crate::{DataModel, Module};

/// Parses and verifies a user's file.
pub fn read(path: &str, bytes: &[u8], model: DataModel) -> Result<Module> {
    let module = parse_file(path, &String::from_utf8_lossy(bytes), model)?;
    crate::verify::module(&module).context(path)?;
    Ok(module)
}

/// Reads a module for this data model. The result may still be malformed: `verify::module` says.
pub fn parse(text: &str, model: DataModel) -> Result<Module> {
    parse_file("<IR>", text, model)
}

fn parse_file(path: &str, text: &str, model: DataModel) -> Result<Module> {
    parse_module::parse_module(text, model).map_err(|mistake| {
        let mut sources = SourceMap::new();
        let file = sources.add(path, text);
        Report::new(&sources, Diagnostic::error(sources.span(file, mistake.offset..mistake.offset), mistake.message))
    })
}
