//! Each measure is a ratio of two figures for one program. Every run's output is checked against gcc's build.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;

use super::{rv32, rv32_timing};
use crate::packages::install;
use crate::process::output;
use crate::programs::Program;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Measure {
    /// Cycles, over those of gcc -O2's RV32IMFD code on the same pipeline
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
            Measure::Speed => ["qemu s", "zsim s"],
            Measure::Compile => ["gcc s", "zsim s"],
        }
    }

    /// Ratios of times are better when higher, and the others when lower.
    pub fn is_time(self) -> bool {
        matches!(self, Measure::Speed | Measure::Compile)
    }
}

const ONE_BANK: &str = "--set banks.count=1 --set banks.registers=32 --set banks.memory_registers=16";
const CLANG_FLAGS: &str = "--target=riscv32-unknown-elf -march=rv32imfd -mabi=ilp32d -O2 -ffp-contract=off \
                           -fsigned-char -w -nostdinc -S -emit-llvm";

pub struct Bench {
    zsim: PathBuf,
    machine: String,
    seconds: f64,
    scratch: TempDir,
}

impl Bench {
    pub fn new(zsim: PathBuf, machine: &str, seconds: f64) -> Result<Bench> {
        install(&rv32::PACKAGES)?;
        Ok(Bench { zsim, machine: machine.into(), seconds, scratch: tempfile::tempdir()? })
    }

    pub fn measure(&self, measure: Measure, program: &Program) -> Result<[f64; 2]> {
        let cycles = |flags: &str, arguments: &[OsString]| self.cycles(program, &self.build(flags, arguments)?, 1);
        let own_cycles = || cycles("", &program.arguments());
        let own_size = |level| self.code_size(program, &|| self.compiler(level));
        Ok(match measure {
            Measure::Cycles => [own_cycles()?, rv32_timing::cycles(&rv32::build(program)?)? as f64],
            Measure::Banks => [own_cycles()?, cycles(ONE_BANK, &program.arguments())?],
            Measure::Llvm => [own_cycles()?, cycles("-fno-ir-opt", &self.through_clang(program)?)?],
            Measure::Size => [own_size("-Os")?, self.code_size(program, &|| rv32::compiler("-Os"))?],
            Measure::Growth => [own_size("-O2")?, own_size("-Os")?],
            Measure::Speed => self.run_times(program)?,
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
        let stats = self.scratch.path().join("stats.json");
        let mut run = Command::new(&self.zsim);
        let printed =
            output(run.args(["run", "--stats-json"]).arg(&stats).arg(executable).args(["--", &rounds.to_string()]))?;
        let expected = output(&mut rv32::qemu(&rv32::build(program)?, rounds))?;
        ensure!(printed == expected, "{} printed {printed:?}, and gcc's build {expected:?}", program.name);
        let stats: serde_json::Value = serde_json::from_slice(&std::fs::read(stats)?)?;
        stats["cycles"].as_f64().context("the statistics have no cycles")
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
        program.sources.iter().map(|source| cpu_time(&self.compile_one(compiler(), program, source))).sum()
    }

    /// The medians of three runs each, taken in turn.
    fn run_times(&self, program: &Program) -> Result<[f64; 2]> {
        let (peer, executable) = (rv32::build(program)?, self.build("", &program.arguments())?);
        let rounds = self.rounds_to_fill_the_time(&peer)?;
        self.cycles(program, &executable, rounds)?;
        let mut times = [[0.0; 3]; 2];
        for turn in 0..3 {
            let mut own = Command::new(&self.zsim);
            own.arg("run").arg(&executable).args(["--", &rounds.to_string()]);
            for (side, mut command) in times.iter_mut().zip([rv32::qemu(&peer, rounds), own]) {
                side[turn] = wall_time(&mut command)?;
            }
        }
        Ok(times.map(|mut side| {
            side.sort_by(f64::total_cmp);
            side[1]
        }))
    }

    fn rounds_to_fill_the_time(&self, peer: &Path) -> Result<u32> {
        for rounds in (0..12).map(|power| 4u32.pow(power)) {
            let took = wall_time(&mut rv32::qemu(peer, rounds))?;
            if took > self.seconds / 4.0 {
                return Ok((f64::from(rounds) * self.seconds / took).round().max(1.0) as u32);
            }
        }
        bail!("the run time of {} does not grow with its first argument", peer.display())
    }
}

fn wall_time(command: &mut Command) -> Result<f64> {
    let start = Instant::now();
    output(command)?;
    Ok(start.elapsed().as_secs_f64())
}

/// User and system time, children included.
fn cpu_time(command: &Command) -> Result<f64> {
    let mut shell = Command::new("bash");
    shell.args(["-c", r#"TIMEFORMAT='%3U %3S'; { time "$@" >/dev/null 2>&3; } 3>&2 2>&1"#, "bash"]).env("LC_ALL", "C");
    let times = output(shell.arg(command.get_program()).args(command.get_args()))?;
    times.split_whitespace().map(|seconds| Ok(seconds.parse::<f64>()?)).sum()
}
