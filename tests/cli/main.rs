//! End-to-end tests: each runs the `zsim` binary in a folder of its own.

mod addressing;
mod back;
mod bank_rules;
mod bare_metal;
mod control;
mod coverage;
mod debug;
mod difftest;
mod driver;
mod explore;
mod files;
mod front;
mod inline_assembly;
mod isa;
mod libc;
mod manual;
mod opt;
mod profile;
mod profile_firmware;
mod schedule;
mod select;
mod sim;
mod stack;
mod stored;
pub mod support;
