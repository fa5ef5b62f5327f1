//! `cargo xtask features`: what each optional feature of a core saves, and that none makes a program slower.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use crate::process::output;
use crate::programs::{self, Program};
use crate::workspace::{ZsimArgs, repository};

/// The most cycles that a program may take with a feature, over those without it.
const MOST_SLOWDOWN: f64 = 1.02;

#[derive(clap::Args)]
pub struct Args {
    /// Machine files, each with something that the base lacks [default: programs/machines/features/*.toml]
    machines: Vec<PathBuf>,
    /// The machine to compare with
    #[arg(long, default_value = "z32")]
    base: PathBuf,
    /// Only these programs
    #[arg(long, short, value_delimiter = ',')]
    filter: Vec<String>,
    #[command(flatten)]
    zsim: ZsimArgs,
}

/// The cycles of one round, which must print what gcc's build does.
fn cycles(zsim: &Path, machine: &Path, program: &Program, expected: &str) -> Result<f64> {
    let stats = tempfile::NamedTempFile::new()?;
    let mut run = Command::new(zsim);
    run.args(["run", "-q", "-w", "-O2", "-g0", "--machine"]).arg(machine).arg("--stats-json").arg(stats.path());
    let printed = output(run.args(program.arguments()).args(["--", "1"]))?;
    ensure!(printed == expected, "{} on {} printed {printed:?}, and not {expected:?}", program.name, machine.display());
    let stats: serde_json::Value = serde_json::from_slice(&std::fs::read(stats.path())?)?;
    stats["cycles"].as_f64().context("the statistics have no cycles")
}

fn print_row(title: &str, cells: impl Iterator<Item = String>) {
    println!("{title:<14}{}", cells.map(|cell| format!("{cell:>10}")).collect::<String>());
}

pub fn run(args: &Args) -> Result<()> {
    let zsim = args.zsim.locate()?;
    let mut machines = args.machines.clone();
    if machines.is_empty() {
        for entry in std::fs::read_dir(repository("programs/machines/features"))? {
            machines.push(entry?.path());
        }
        machines.sort();
    }
    let names: Vec<String> =
        machines.iter().map(|path| path.file_stem().unwrap_or_default().display().to_string()).collect();
    print_row("program", names.iter().cloned());

    let programs = programs::select(|name| args.filter.is_empty() || args.filter.iter().any(|wanted| wanted == name))?;
    let (mut logarithms, mut slower) = (vec![0.0; machines.len()], Vec::new());
    for program in &programs {
        let expected = program.native_output(1)?;
        let all = [&args.base].into_par_iter().chain(&machines);
        let counts: Vec<f64> = all.map(|machine| cycles(&zsim, machine, program, &expected)).collect::<Result<_>>()?;
        let ratios: Vec<f64> = counts[1..].iter().map(|count| count / counts[0]).collect();
        print_row(&program.name, ratios.iter().map(|ratio| format!("{ratio:.3}")));
        for ((ratio, name), logarithm) in ratios.iter().zip(&names).zip(&mut logarithms) {
            *logarithm += ratio.ln();
            if *ratio > MOST_SLOWDOWN {
                slower.push(format!("{} with {name}", program.name));
            }
        }
    }
    print_row("mean", logarithms.iter().map(|sum| format!("{:.3}", (sum / programs.len() as f64).exp())));
    ensure!(slower.is_empty(), "these take over {MOST_SLOWDOWN} times the cycles: {}", slower.join(", "));
    Ok(())
}
