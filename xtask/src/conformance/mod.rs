//! `cargo xtask conformance`: other people's C, built and run by zsim.

mod clang;
mod coverage;
mod library;
mod real_programs;
mod stack;
mod target;
mod torture;

use anyhow::{Result, ensure};
use clap::ValueEnum;

use crate::workspace::ZsimArgs;
use target::{Configuration, Runner};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Suite {
    /// GCC's gcc.c-torture/execute
    Torture,
    /// The benchmarks, Duktape, Lua, SQLite and zlib, against a native gcc build
    Programs,
    /// Arithmetic and conversions against a native build, and math.h against MPFR
    Library,
    /// zsim stack against the peaks, calls and frames of real runs
    Stack,
    /// zsim profile --lcov against gcov, at -O0
    Coverage,
}

#[derive(clap::Args)]
pub struct Args {
    /// What to run [default: everything]
    suites: Vec<Suite>,
    /// Presets or machine files
    #[arg(long, short, value_delimiter = ',', default_value = "z32")]
    machine: Vec<String>,
    /// Optimisation levels [default: 0,2,s; 0 for the interpreter]
    #[arg(long, short = 'O', value_delimiter = ',')]
    level: Vec<String>,
    /// What runs the programs
    #[arg(long, value_enum, default_value_t = Runner::Fast)]
    on: Runner,
    /// Only tests whose names contain one of these
    #[arg(long, short, value_delimiter = ',')]
    filter: Vec<String>,
    /// Only the torture tests that failed the last time with the same machine, level and runner
    #[arg(long)]
    failed: bool,
    /// Also run the torture tests that are listed as left out, and name those that pass
    #[arg(long)]
    left_out: bool,
    /// A part that takes about a minute: every eighth torture test, few samples, and no Duktape or SQLite
    #[arg(long)]
    quick: bool,
    /// Random samples for each of the library's checks [default: 3000]
    #[arg(long)]
    samples: Option<u32>,
    /// More flags for `zsim cc`, such as --flags="--verify -g"
    #[arg(long, allow_hyphen_values = true, default_value = "", hide_default_value = true)]
    flags: String,
    /// Turn the C into LLVM IR first, with clang 19 at this level
    #[arg(long, value_name = "LEVEL")]
    clang: Option<String>,
    /// Tests to run at once [default: one for each core]
    #[arg(long, short)]
    jobs: Option<usize>,
    #[command(flatten)]
    zsim: ZsimArgs,
}

impl Args {
    fn wants(&self, name: &str) -> bool {
        self.filter.is_empty() || self.filter.iter().any(|part| name.contains(part))
    }

    fn targets(&self) -> Result<Vec<Configuration>> {
        let zsim = self.zsim.locate()?;
        let usual: &[&str] = if self.on == Runner::Interp { &["0"] } else { &["0", "2", "s"] };
        let levels =
            if self.level.is_empty() { usual.to_vec() } else { self.level.iter().map(String::as_str).collect() };
        let pairs = self.machine.iter().flat_map(|machine| levels.iter().map(move |level| (machine, level)));
        let target = |(machine, level): (&String, &&str)| Configuration {
            zsim: zsim.clone(),
            machine: machine.clone(),
            level: level.to_string(),
            runner: self.on,
            flags: self.flags.clone(),
            clang: self.clang.clone(),
        };
        Ok(pairs.map(target).collect())
    }
}

pub fn run(args: &Args) -> Result<()> {
    rayon::ThreadPoolBuilder::new().num_threads(args.jobs.unwrap_or(0)).build_global()?;
    if args.clang.is_some() {
        crate::packages::install(&["clang-19"])?;
    }
    let targets = args.targets()?;
    let mut failures = 0;
    for suite in if args.suites.is_empty() { Suite::value_variants() } else { &args.suites } {
        failures += match suite {
            Suite::Torture => torture::run(args, &targets)?,
            Suite::Programs => real_programs::run(args, &targets)?,
            Suite::Library => library::run(args, &targets)?,
            Suite::Stack => stack::run(args, &targets)?,
            Suite::Coverage => coverage::run(args, &targets)?,
        };
    }
    ensure!(failures == 0, "{failures} failed");
    Ok(())
}
