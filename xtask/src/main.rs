//! Long runs that need outside programs: `cargo xtask --help` lists them.

#![forbid(unsafe_code)]

mod conformance;
mod packages;
mod process;
mod programs;
mod workspace;

use clap::Parser;

#[derive(Parser)]
#[command(name = "cargo xtask", about = "Conformance runs, campaigns and benchmarks")]
enum Task {
    /// Run GCC's torture tests, real programs and the math accuracy check
    Conformance(conformance::Args),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Conformance(args) => conformance::run(&args),
    }
}
