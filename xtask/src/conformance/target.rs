//! One way to build and run C with zsim, and what came of it.

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::process::{output, run_within};
use crate::programs::Program;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Runner {
    Fast,
    Pipeline,
    /// The IR interpreter
    Interp,
}

pub struct Configuration {
    pub zsim: PathBuf,
    pub machine: String,
    pub level: String,
    pub runner: Runner,
    pub flags: String,
    /// The level at which clang makes IR of the sources, if it does.
    pub clang: Option<String>,
}

/// A program to build and run.
pub struct Job {
    /// Sources and flags.
    pub build: Vec<OsString>,
    pub arguments: Vec<String>,
    /// For the build, and again for the run.
    pub time_limit: Duration,
}

impl Job {
    pub fn of(program: &Program, rounds: u32) -> Job {
        Job { build: program.arguments(), arguments: vec![rounds.to_string()], time_limit: Duration::from_secs(900) }
    }
}

pub enum Failure {
    /// The compiler or the linker gave an error.
    Refused(String),
    /// The compiler panicked or hung.
    Crashed(String),
    RanWrongly(String),
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Failure::Refused(why) => write!(f, "refused, {why}"),
            Failure::Crashed(why) => write!(f, "CRASHED THE COMPILER, {why}"),
            Failure::RanWrongly(why) => write!(f, "RAN WRONGLY, {why}"),
        }
    }
}

impl Configuration {
    /// The output of the program, if it builds and exits with 0.
    pub fn run(&self, job: &Job) -> Result<Result<String, Failure>> {
        let scratch = tempfile::tempdir()?;
        let translated = self.clang.as_ref().map(|level| super::clang::translate(self, level, job, scratch.path()));
        let build = match translated.transpose()?.unwrap_or_else(|| Ok(job.build.clone())) {
            Ok(build) => build,
            Err(failure) => return Ok(Err(failure)),
        };
        let mut run = if self.runner == Runner::Interp {
            let mut interpret = self.command("interp");
            interpret.args(&build);
            interpret
        } else {
            let built = scratch.path().join("a.elf");
            let compiled = run_within(self.command("cc").args(&build).arg("-o").arg(&built), job.time_limit)?;
            match compiled.status {
                Some(0) => {}
                Some(1) => return Ok(Err(Failure::Refused(compiled.complaint()))),
                _ => return Ok(Err(Failure::Crashed(compiled.complaint()))),
            }
            let mut simulate = Command::new(&self.zsim);
            simulate.args(["run", "--quiet", "--engine", self.runner_name()]).arg(&built);
            simulate
        };
        let ran = run_within(run.arg("--dir").arg(scratch.path()).arg("--").args(&job.arguments), job.time_limit)?;
        Ok(match ran.status {
            Some(0) => Ok(ran.stdout),
            Some(CANNOT_LOAD) => Err(Failure::Refused(ran.complaint())),
            _ => Err(Failure::RanWrongly(ran.complaint())),
        })
    }

    /// Whether the program prints what it should. If not, this says how it failed.
    pub fn prints(&self, program: &Program, rounds: u32, expected: &str) -> Result<bool> {
        let failure = match self.run(&Job::of(program, rounds))? {
            Ok(printed) if printed == expected => return Ok(true),
            Ok(printed) => {
                let mut pairs = printed.split('\n').zip(expected.split('\n'));
                let (printed, expected) = pairs.find(|(a, b)| a != b).unwrap_or(("other lines", "these"));
                Failure::RanWrongly(format!("printed {printed:?} and not {expected:?}"))
            }
            Err(failure) => failure,
        };
        println!("{self}: {}: {failure}", program.name);
        Ok(false)
    }

    pub fn command(&self, name: &str) -> Command {
        let mut command = Command::new(&self.zsim);
        command.args([name, "--machine", &self.machine, &format!("-O{}", self.level), "-w"]);
        command.args(self.flags.split_whitespace());
        command
    }

    /// Whether a list of exceptions means this target: by `z16`, or by `z16+clang` only if clang is its front end.
    pub fn is_named(&self, entry: &str) -> bool {
        entry.strip_suffix("+clang").filter(|_| self.clang.is_some()).unwrap_or(entry) == self.machine
    }

    fn runner_name(&self) -> &'static str {
        match self.runner {
            Runner::Fast => "fast",
            Runner::Pipeline => "pipeline",
            Runner::Interp => "interp",
        }
    }

    /// Whether pointers have 32 bits, and so words too.
    pub fn is_32_bit(&self) -> Result<bool> {
        let macros = output(self.command("cc").args(["-E", "-dM", "-x", "c", "-"]))?;
        ensure!(macros.contains("__Z_POINTER_BITS "), "zsim does not say how wide a pointer is");
        Ok(macros.contains("__Z_POINTER_BITS 32"))
    }
}

/// The status with which `zsim` says that it could not build or load a program.
const CANNOT_LOAD: i32 = 125;

impl fmt::Display for Configuration {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let machine = Path::new(&self.machine).file_stem().unwrap_or_default().display();
        write!(f, "{machine} -O{} {}", self.level, self.runner_name())?;
        self.clang.iter().try_for_each(|level| write!(f, " from clang -O{level}"))
    }
}
