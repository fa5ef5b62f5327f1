//! The peer of the interpreter: simavr, on gcc's build of the same C for an AVR with 16 KiB of memory.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::clock::wall_time;
use crate::packages::install;
use crate::process::output;
use crate::programs::Program;
use crate::workspace::repository;

const CYCLES: u32 = 100_000_000;

/// Millions of cycles a second, which is no fewer than its instructions.
pub fn rate(program: &Program, scratch: &Path) -> Result<f64> {
    install(&["gcc", "gcc-avr", "avr-libc", "libsimavr-dev", "libelf-dev"])?;
    let host = scratch.join("simavr");
    output(
        Command::new("gcc").arg("-O2").arg(repository("xtask/c/simavr_host.c")).args(["-lsimavr", "-o"]).arg(&host),
    )?;
    let mut gcc = Command::new("avr-gcc");
    let firmware = program.built_by(
        gcc.args(["-mmcu=atmega1284p", "-O2", "-w", "-Dmain=workload"]).arg(repository("xtask/c/avr_main.c")),
    )?;
    Ok(f64::from(CYCLES) / 1e6 / wall_time(Command::new(host).arg(firmware).arg(CYCLES.to_string()))?)
}
