//! `cargo xtask dsp`: real fixed-point libraries, unmodified, on a DSP and on a baseline machine.
//!
//! Each build must print what a native gcc build prints.

mod cmsis;
mod opus;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::packages::install;
use crate::process::output;
use crate::programs::Program;
use crate::workspace::{ZsimArgs, repository, store};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Library {
    /// Sixteen of CMSIS-DSP's q15 and q31 kernels
    Cmsis,
    /// Opus in fixed point, encoding and decoding
    Opus,
}

#[derive(clap::Args)]
pub struct Args {
    library: Library,
    /// The machine that is measured
    #[arg(long, short, default_value = "zdsp")]
    machine: String,
    /// The machine that it is compared with
    #[arg(long, default_value = "z32")]
    baseline_machine: String,
    /// The binary that builds for the baseline machine, such as an earlier release's
    #[arg(long, value_name = "PATH")]
    baseline_zsim: Option<PathBuf>,
    #[command(flatten)]
    zsim: ZsimArgs,
}

/// A compiler and a machine.
struct Side<'a> {
    zsim: PathBuf,
    machine: &'a str,
    /// Names its files, which are kept for `zsim profile` and `zsim objdump`.
    name: &'static str,
}

/// A program as one side has built it.
struct Build<'a> {
    side: &'a Side<'a>,
    executable: PathBuf,
}

/// The cycles of one piece of work: on the machine that is measured, and on the baseline.
struct Row {
    name: String,
    cycles: [u64; 2],
}

pub fn run(args: &Args) -> Result<()> {
    let zsim = args.zsim.locate()?;
    let baseline = args.baseline_zsim.clone().unwrap_or_else(|| zsim.clone());
    let sides = [
        Side { zsim, machine: &args.machine, name: "measured" },
        Side { zsim: baseline, machine: &args.baseline_machine, name: "baseline" },
    ];
    let rows = match args.library {
        Library::Cmsis => cmsis::measure(&sides)?,
        Library::Opus => opus::measure(&sides)?,
    };

    println!("{:24}{:>12}{:>12}{:>8}", "", args.machine, args.baseline_machine, "ratio");
    let mut logarithms = 0.0;
    for Row { name, cycles: [measured, baseline] } in &rows {
        let ratio = *measured as f64 / *baseline as f64;
        println!("{name:24}{measured:>12}{baseline:>12}{ratio:>8.2}");
        logarithms += ratio.ln();
    }
    println!("geometric mean {:.3}; all print what gcc's build prints", (logarithms / rows.len() as f64).exp());
    Ok(())
}

/// A driver in `xtask/c/dsp` with a library's sources, the folders of its headers, and other flags.
fn program(name: &str, driver: &str, library: Vec<PathBuf>, headers: Vec<PathBuf>, flags: &[&str]) -> Program {
    let mut all_flags: Vec<OsString> = flags.iter().map(OsString::from).collect();
    for folder in headers.into_iter().chain([repository("programs/benchmarks")]) {
        all_flags.extend(["-I".into(), folder.into()]);
    }
    let sources = [repository("xtask/c/dsp").join(driver)].into_iter().chain(library).collect();
    Program { name: name.to_owned(), sources, flags: all_flags, has_library: true }
}

fn native(program: &Program, flags: &[OsString]) -> Result<PathBuf> {
    install(&["gcc", "libc6-dev"])?;
    program.built_by(Command::new("gcc").args(["-O0", "-w", "-fsigned-char"]).args(flags))
}

impl Side<'_> {
    fn build(&self, program: &Program, flags: &[&str]) -> Result<Build<'_>> {
        let executable = store("dsp")?.join(format!("{}-{}.elf", program.name, self.name));
        let mut compiler = Command::new(&self.zsim);
        compiler.args(["cc", "-O2", "-w", "--machine", self.machine]).args(flags).args(program.arguments());
        output(compiler.arg("-o").arg(&executable))?;
        Ok(Build { side: self, executable })
    }
}

impl Build<'_> {
    /// The cycles of a run, which must print what the `native` program does.
    fn cycles(&self, native: &Path, arguments: &[&str]) -> Result<u64> {
        let stats = self.executable.with_extension("json");
        let mut run = Command::new(&self.side.zsim);
        let printed =
            output(run.args(["run", "--stats-json"]).arg(&stats).arg(&self.executable).arg("--").args(arguments))?;
        let expected = output(Command::new(native).args(arguments))?;
        ensure!(
            printed == expected,
            "{} {arguments:?} printed {printed:?}, and gcc's build {expected:?}",
            self.executable.display()
        );
        let stats: serde_json::Value = serde_json::from_slice(&std::fs::read(stats)?)?;
        stats["cycles"].as_u64().context("the statistics have no cycles")
    }
}
