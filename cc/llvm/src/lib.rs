//! The reader of LLVM IR text, so that clang can be a front end.
//!
//! A name may be used before the line that defines it, so the file is cut into tokens once and then visited
//! in the order that suits us: an index of the top level, symbols, initialisers, function bodies. Bodies are
//! lowered as they are parsed. A structure, an array or an odd vector becomes several of our values, its
//! *parts*. No instruction is lowered to control flow, so blocks map one to one.

#![forbid(unsafe_code)]

mod arithmetic;
mod assembly;
mod attributes;
mod call;
mod call_record;
mod constant;
mod control;
mod crossing;
mod data;
mod function;
mod intrinsic;
mod intrinsic_library;
mod intrinsic_math;
mod lexer;
mod library;
mod memory;
mod metadata;
mod module;
mod passing;
mod reader;
mod target;
mod types;
mod vector;

pub use call_record::{CallRecord, LinkedUnit, check_records};
pub use crossing::{Unseen, check_crossings};
use zsim_diag::{Report, SourceMap, Text};
use zsim_ir::{DataModel, Interlock, Module};

/// Reads a file for a machine with this data model, and with an `interlock` if it has interrupts. It stops at the first
/// error.
pub fn read(path: &str, text: Text, model: DataModel, interlock: Option<Interlock>) -> Result<Module, Report> {
    let mut sources = SourceMap::new();
    let file = sources.add(path, text);
    let module = reader::Reader::new(&sources, file, model, interlock).and_then(reader::Reader::module);
    module.map_err(|error| Report::new(&sources, *error))
}
