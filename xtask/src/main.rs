//! Long runs that need outside programs: `cargo xtask --help` lists them.

#![forbid(unsafe_code)]

mod bench;
mod builds;
mod campaign;
mod conformance;
mod dsp;
mod features;
mod install;
mod packages;
mod process;
mod programs;
mod rtos;
mod timing;
mod workspace;

use clap::Parser;

#[derive(Parser)]
#[command(name = "cargo xtask", about = "Conformance runs, campaigns and benchmarks")]
enum Task {
    /// Build and test a project with make, CMake, Meson and the autotools
    Builds(builds::Args),
    /// Run GCC's torture tests, real programs and the math accuracy check
    Conformance(conformance::Args),
    /// Compare zsim at -O0 and -O2 with native gcc on Csmith's programs
    Csmith(campaign::csmith::Args),
    /// Check CMSIS-DSP and Opus against gcc, and compare their cycles on two machines
    Dsp(dsp::Args),
    /// Measure what each optional feature of a core saves, and fail if one makes a program slower
    Features(features::Args),
    /// Run a long campaign of zsim fuzz
    Fuzz(campaign::fuzz::Args),
    /// Install the last commit from git and from its crates, and use it as a plain user
    Install,
    /// Run the workloads on random 32-bit machines, with or without interrupts
    Machines(campaign::machines::Args),
    /// Run FreeRTOS on cores with interrupts
    Rtos(rtos::Args),
    /// Measure zsim beside gcc, clang and qemu
    Bench(bench::Args),
    /// Time every command at three sizes
    Timing(timing::Args),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Builds(args) => builds::run(&args),
        Task::Conformance(args) => conformance::run(&args),
        Task::Csmith(args) => campaign::csmith::run(&args),
        Task::Dsp(args) => dsp::run(&args),
        Task::Features(args) => features::run(&args),
        Task::Fuzz(args) => campaign::fuzz::run(&args),
        Task::Install => install::run(),
        Task::Machines(args) => campaign::machines::run(&args),
        Task::Rtos(args) => rtos::run(&args),
        Task::Bench(args) => bench::run(&args),
        Task::Timing(args) => timing::run(&args),
    }
}
