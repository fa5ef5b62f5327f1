//! The peer: gcc's RV32IMFD build with picolibc, run by qemu.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::process::output;
use crate::programs::Program;
use crate::workspace::{repository, store};

pub const PACKAGES: [&str; 3] = ["gcc-riscv64-unknown-elf", "picolibc-riscv64-unknown-elf", "qemu-user"];

const FLAGS: &str = "--specs=picolibc.specs --picolibc-buildtype=release -march=rv32imfd -mabi=ilp32d \
                     -ffp-contract=off -fsigned-char -w";

pub fn compiler(level: &str) -> Command {
    let mut gcc = Command::new("riscv64-unknown-elf-gcc");
    gcc.args(FLAGS.split_whitespace()).arg(level);
    gcc
}

pub fn build(program: &Program) -> Result<PathBuf> {
    link(program, &[], &repository("xtask/c/rv32_start.c"))
}

/// A build in which gcc optimises the program as a whole, as zsim does.
pub fn build_whole(program: &Program) -> Result<PathBuf> {
    // The library calls the start-up file's routines, which the optimiser would take for unused.
    let start = store("")?.join("rv32_start.o");
    output(compiler("-O2").arg("-c").arg(repository("xtask/c/rv32_start.c")).arg("-o").arg(&start))?;
    link(program, &["-flto"], &start)
}

fn link(program: &Program, flags: &[&str], start: &Path) -> Result<PathBuf> {
    // The linker's own script lays a program out for Linux, and picolibc's does not.
    let description = output(Command::new("riscv64-unknown-elf-ld").args(["-melf32lriscv", "--verbose"]))?;
    let script = store("")?.join("linux.ld");
    std::fs::write(&script, description.split(&"=".repeat(50)).nth(1).context("ld shows no script")?)?;
    // Debian's picolibc has only the character table that goes with an unsigned `char`.
    let table = "-Wl,--defsym=_ctype_b=_ctype_-127";
    program.built_by(compiler("-O2").args(flags).args([table, "-nostartfiles", "-T"]).arg(script).arg(start))
}

pub fn qemu(executable: &Path, rounds: u32) -> Command {
    let mut qemu = Command::new("qemu-riscv32");
    qemu.arg(executable).arg(rounds.to_string());
    qemu
}
