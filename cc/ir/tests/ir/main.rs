//! Tests of the IR through its text form.

mod interp;
mod link;
mod text;
mod verify;

use zsim_ir::{DataModel, Module};

#[track_caller]
fn module(text: &str) -> Module {
    zsim_ir::text::read("test.zir", text.as_bytes(), DataModel::ILP32).unwrap_or_else(|report| panic!("{report}"))
}
