//! `cargo xtask bench`: zsim beside its peers, on the same C.

mod clock;
mod measures;
mod modes;
mod rv32;
mod rv32_timing;
mod simavr;

use std::path::PathBuf;

use anyhow::Result;

use crate::programs::{self, Program};
use crate::workspace::ZsimArgs;
use measures::{Bench, Measure};
use modes::Mode;

/// The programs that the compiler and the simulator were tuned on. The others show how far that carries.
const WORKLOADS: [&str; 8] = ["arx", "fft", "fir", "json", "orbit", "png", "script", "xxhash"];

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Set {
    /// The eight programs that zsim was tuned on
    Workloads,
    /// All the others
    Others,
    All,
}

#[derive(clap::Args)]
pub struct Args {
    measure: Measure,
    /// Names from `programs/benchmarks` and `programs/libraries`, or C files, in place of a set
    programs: Vec<String>,
    #[arg(long, value_enum, default_value_t = Set::Workloads)]
    set: Set,
    /// The machine that zsim builds for
    #[arg(long, short, default_value = "z32")]
    machine: String,
    /// How zsim runs the programs, for `slowdown` and `rate`
    #[arg(long, value_enum, default_value_t = Mode::Plain)]
    mode: Mode,
    /// How long each timed run takes: qemu's, for `speed`
    #[arg(long, default_value_t = 1.0)]
    seconds: f64,
    #[command(flatten)]
    zsim: ZsimArgs,
}

impl Args {
    fn programs(&self) -> Result<Vec<Program>> {
        let in_set = |name: &str| self.set == Set::All || WORKLOADS.contains(&name) == (self.set == Set::Workloads);
        let is_named = |name: &str| self.programs.iter().any(|wanted| wanted == name);
        let mut chosen = programs::select(|name| if self.programs.is_empty() { in_set(name) } else { is_named(name) })?;
        for wanted in &self.programs {
            if chosen.iter().all(|program| program.name != *wanted) {
                let path = PathBuf::from(wanted);
                anyhow::ensure!(path.is_file(), "{wanted} is neither a program's name nor a file");
                chosen.push(Program::new(path.file_stem().unwrap_or_default().display().to_string(), path)?);
            }
        }
        chosen.retain(|program| !(program.has_library && self.mode.is_narrow()));
        Ok(chosen)
    }
}

pub fn run(args: &Args) -> Result<()> {
    let bench = Bench::new(args.zsim.locate()?, &args.machine, args.seconds, args.mode)?;
    let [above_name, below_name] = args.measure.columns();
    println!("{:12}{above_name:>16}{below_name:>16}{:>8}", "", "ratio");
    let mut ratios = Vec::new();
    for program in args.programs()? {
        let [above, below] = bench.measure(args.measure, &program)?;
        let places = if args.measure.is_speed() { 4 } else { 0 };
        println!("{:12}{above:>16.places$}{below:>16.places$}{:>8.2}", program.name, above / below);
        ratios.push(above / below);
    }
    let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
    let worst = ratios.into_iter().reduce(if args.measure.is_speed() { f64::min } else { f64::max }).unwrap_or(mean);
    println!("geometric mean {mean:.2}, worst {worst:.2}");
    Ok(())
}
