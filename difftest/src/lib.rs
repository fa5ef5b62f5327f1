//! Differential testing and fuzzing.

#![forbid(unsafe_code)]

pub mod generate;
pub mod shrink;

use zsim_driver::{Input, Language};
use zsim_ir::interp::Checks;

/// LLVM IR may have been optimised, and so may compute overflows that it never uses.
pub fn checks_for(inputs: &[Input]) -> Checks {
    if inputs.iter().any(|input| input.language == Language::Llvm) { Checks::Deferred } else { Checks::Strict }
}
