//! Differential testing and fuzzing.
//!
//! [`compare`] runs a [`Subject`] in the IR interpreter and, compiled, on both engines. [`locate`] says which
//! stage a mismatch comes from. [`fuzz`] does both for generated programs, and shrinks what fails.

#![forbid(unsafe_code)]

mod assembly;
mod behaviour;
mod blame;
mod build;
mod compare;
mod crash;
mod engines;
mod exhaustion;
mod folders;
pub mod fuzz;
pub mod generate;
mod layout;
mod locate;
mod reference;
mod shrink;
mod subject;

pub use assembly::expand_assembly;
pub use compare::{Comparison, Mismatch, Symptom, Verdict, compare};
pub use locate::{Culprit, Stage, locate};
pub use subject::{LEVELS, StandardInput, Subject, checks_for};
