//! Each measure is a ratio of two figures for one program. Beside a gcc build, the two outputs must agree.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::clock::{median_cpu_time, median_times, rounds_to_fill};
use super::modes::Mode;
use super::{rv32, rv32_timing, simavr};
use crate::packages::install;
use crate::process::output;
use crate::programs::Program;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Measure {
    /// Cycles, over those of gcc -O2 -flto's RV32IMFD code on the same pipeline
    Cycles,
    /// Cycles, over those with 32 registers in one bank
    Banks,
    /// Cycles, over those with clang -O2 in place of zsim's optimiser
    Llvm,
    /// Bytes of code at -Os, over those of gcc -Os's RV32IMFD code, without the C library
    Size,
    /// Bytes of code at -O2, over those at -Os
    Growth,
    /// The wall time of qemu-riscv32, over that of `zsim run`
    Speed,
    /// The same for a single round, as a measure of start-up
    Start,
    /// The wall time for an instruction in --mode, over that in a plain run on z32
    Slowdown,
    /// Millions of instructions a second in --mode, or of cycles for the pipeline engine
    Rate,
    /// The interpreter's instructions a second, over simavr's cycles a second
    Simavr,
    /// The CPU time of gcc -O2 -c, over that of `zsim cc -O2 -c`
    Compile,
}

impl Measure {
    pub fn columns(self) -> [&'static str; 2] {
        match self {
            Measure::Cycles => ["zsim cycles", "RV32 cycles"],
            Measure::Banks => ["banks", "one bank"],
            Measure::Llvm => ["zsim cc", "clang IR"],
            Measure::Size => ["zsim bytes", "RV32 bytes"],
            Measure::Growth => ["-O2 bytes", "-Os bytes"],
            Measure::Speed | Measure::Start => ["qemu s", "zsim s"],
            Measure::Slowdown => ["ps in the mode", "ps plain"],
            Measure::Rate => ["millions", "seconds"],
            Measure::Simavr => ["zsim M/s", "simavr M/s"],
            Measure::Compile => ["gcc s", "zsim s"],
        }
    }

    /// A speed is better when higher, and the other ratios when lower.
    pub fn is_speed(self) -> bool {
        matches!(self, Measure::Speed | Measure::Start | Measure::Rate | Measure::Simavr | Measure::Compile)
    }
}

/// How many runs a median is of.
const RUNS: usize = 3;
const SHORT_RUNS: usize = 201;
const ONE_BANK: &str = "--set banks.count=1 --set banks.registers=32 --set banks.memory_registers=16";
const CLANG_FLAGS: &str = "--target=riscv32-unknown-elf -march=rv32imfd -mabi=ilp32d -O2 -ffp-contract=off \
                           -fsigned-char -w -nostdinc -S -emit-llvm";

pub struct Bench {
    zsim: PathBuf,
    machine: String,
    seconds: f64,
    mode: Mode,
    scratch: TempDir,
}

impl Bench {
    pub fn new(zsim: PathBuf, machine: &str, seconds: f64, mode: Mode) -> Result<Bench> {
        install(&rv32::PACKAGES)?;
        Ok(Bench { zsim, machine: machine.into(), seconds, mode, scratch: tempfile::tempdir()? })
    }

    pub fn measure(&self, measure: Measure, program: &Program) -> Result<[f64; 2]> {
        let cycles = |flags: &str, arguments: &[OsString]| self.cycles(program, &self.build(flags, arguments)?, 1);
        let own_cycles = || cycles("", &program.arguments());
        let own_size = |level| self.code_size(program, &|| self.compiler(level));
        Ok(match measure {
            Measure::Cycles => [own_cycles()?, rv32_timing::cycles(&rv32::build_whole(program)?)? as f64],
            Measure::Banks => [own_cycles()?, cycles(ONE_BANK, &program.arguments())?],
            Measure::Llvm => [own_cycles()?, cycles("-fno-ir-opt", &self.through_clang(program)?)?],
            Measure::Size => [own_size("-Os")?, self.code_size(program, &|| rv32::compiler("-Os"))?],
            Measure::Growth => [own_size("-O2")?, own_size("-Os")?],
            Measure::Speed => self.run_times(program, None, RUNS)?,
            Measure::Start => self.run_times(program, Some(1), SHORT_RUNS)?,
            Measure::Slowdown => self.slowdown(program)?,
            Measure::Rate => self.rate(program, self.mode)?,
            Measure::Simavr => {
                let [millions, seconds] = self.rate(program, Mode::Interpreter)?;
                [millions / seconds, simavr::rate(program, self.scratch.path())?]
            }
            Measure::Compile => [
                self.compile_time(program, &|| rv32::compiler("-O2"))?,
                self.compile_time(program, &|| self.compiler("-O2"))?,
            ],
        })
    }

    fn compiler(&self, level: &str) -> Command {
        let mut command = Command::new(&self.zsim);
        command.args(["cc", "-w", level, "--machine", &self.machine]);
        command
    }

    fn build(&self, flags: &str, arguments: &[OsString]) -> Result<PathBuf> {
        let executable = self.scratch.path().join("a.elf");
        output(self.compiler("-O2").args(flags.split_whitespace()).args(arguments).arg("-o").arg(&executable))?;
        Ok(executable)
    }

    fn cycles(&self, program: &Program, executable: &Path, rounds: u32) -> Result<f64> {
        let (printed, cycles) = self.statistic(executable, rounds, "cycles")?;
        let expected = output(&mut rv32::qemu(&rv32::build_whole(program)?, rounds))?;
        ensure!(printed == expected, "{} printed {printed:?}, and gcc's build {expected:?}", program.name);
        Ok(cycles)
    }

    /// What a run prints, and one of its counts.
    fn statistic(&self, executable: &Path, rounds: u32, name: &str) -> Result<(String, f64)> {
        let stats = self.scratch.path().join("stats.json");
        let mut run = Command::new(&self.zsim);
        let printed =
            output(run.args(["run", "--stats-json"]).arg(&stats).arg(executable).args(["--", &rounds.to_string()]))?;
        let stats: serde_json::Value = serde_json::from_slice(&std::fs::read(stats)?)?;
        Ok((printed, stats[name].as_f64().with_context(|| format!("the statistics have no {name}"))?))
    }

    /// The program as LLVM IR files.
    fn through_clang(&self, program: &Program) -> Result<Vec<OsString>> {
        install(&["clang-19"])?;
        let headers = output(self.compiler("-O2").arg("-print-file-name=include"))?;
        let translate = |(index, source)| {
            let ir = self.scratch.path().join(format!("{index}.ll"));
            let mut clang = Command::new("clang-19");
            clang.args(CLANG_FLAGS.split_whitespace()).args(["-isystem", headers.trim()]).args(&program.flags);
            output(clang.arg(source).arg("-o").arg(&ir)).map(|_| ir.into())
        };
        program.sources.iter().enumerate().map(translate).collect()
    }

    fn object(&self) -> PathBuf {
        self.scratch.path().join("unit.o")
    }

    fn compile_one(&self, mut compiler: Command, program: &Program, source: &Path) -> Command {
        compiler.args(&program.flags).arg("-c").arg(source).arg("-o").arg(self.object());
        compiler
    }

    fn code_size(&self, program: &Program, compiler: &dyn Fn() -> Command) -> Result<f64> {
        let mut bytes = 0.0;
        for source in &program.sources {
            output(&mut self.compile_one(compiler(), program, source))?;
            let sections = output(Command::new("riscv64-unknown-elf-size").arg("-A").arg(self.object()))?;
            for line in sections.lines().filter(|line| line.starts_with(".text")) {
                bytes += line.split_whitespace().nth(1).unwrap_or_default().parse::<f64>()?;
            }
        }
        Ok(bytes)
    }

    fn compile_time(&self, program: &Program, compiler: &dyn Fn() -> Command) -> Result<f64> {
        program.sources.iter().map(|source| median_cpu_time(&self.compile_one(compiler(), program, source))).sum()
    }

    /// Of qemu and of `zsim run`.
    fn run_times(&self, program: &Program, rounds: Option<u32>, runs: usize) -> Result<[f64; 2]> {
        let (peer, executable) = (rv32::build(program)?, self.build("", &program.arguments())?);
        let rounds = rounds.map_or_else(|| rounds_to_fill(self.seconds, |rounds| rv32::qemu(&peer, rounds)), Ok)?;
        self.cycles(program, &executable, rounds)?;
        median_times([rv32::qemu(&peer, rounds), Mode::Plain.command(&self.zsim, &executable, rounds)], runs)
    }

    /// A command that runs a program in some mode, and the millions of instructions or cycles that it takes.
    fn trial(&self, program: &Program, mode: Mode) -> Result<(Command, f64)> {
        let executable = self.scratch.path().join(format!("{mode:?}.elf"));
        let mut compiler = Command::new(&self.zsim);
        output(
            compiler
                .args(["cc", "-w", "-O2"])
                .args(mode.build_flags())
                .args(program.arguments())
                .arg("-o")
                .arg(&executable),
        )?;
        let command = |mode: Mode, rounds| mode.command(&self.zsim, &executable, rounds);
        let rounds = rounds_to_fill(self.seconds, |rounds| command(mode.pace(), rounds))?.min(mode.most_rounds());
        let count = self.statistic(&executable, rounds, mode.unit())?.1;
        Ok((command(mode, rounds), count / 1e6))
    }

    /// Millions of instructions or cycles, and the seconds that they took.
    fn rate(&self, program: &Program, mode: Mode) -> Result<[f64; 2]> {
        let (command, count) = self.trial(program, mode)?;
        Ok([count, median_times([command], RUNS)?[0]])
    }

    /// Picoseconds for an instruction in a mode, and in a plain run.
    fn slowdown(&self, program: &Program) -> Result<[f64; 2]> {
        let ((command, count), (plain, plain_count)) =
            (self.trial(program, self.mode)?, self.trial(program, Mode::Plain)?);
        let [time, plain_time] = median_times([command, plain], RUNS)?;
        Ok([1e6 * time / count, 1e6 * plain_time / plain_count])
    }
}
