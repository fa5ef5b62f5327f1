//! `cargo xtask machines`: runs the workloads on random 32-bit machines, against native gcc.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::Result;

use super::Share;
use crate::process::{output, run_within};
use crate::programs::{self, Program};
use crate::workspace::{repository, store};

const WORKLOADS: [&str; 8] = ["arx", "fft", "fir", "json", "orbit", "png", "script", "xxhash"];
const ROUNDS: u32 = 1;
const TIME: Duration = Duration::from_secs(600);

#[derive(clap::Args)]
pub struct Args {
    /// How many machines, over all shards. The first is the smallest legal one
    #[arg(long, default_value_t = 50)]
    machines: u64,
    /// Only these workloads
    #[arg(long, short, value_delimiter = ',', default_values = WORKLOADS, value_parser = WORKLOADS)]
    filter: Vec<String>,
    /// Interrupt them at random short intervals, and compare the statistics of the two engines
    #[arg(long)]
    interrupts: bool,
    #[command(flatten)]
    share: Share,
}

/// Writes the machine of this number to a file.
fn random_machine(zsim: &Path, number: u64, has_timer: bool) -> Result<PathBuf> {
    let mut text = output(Command::new(zsim).args(["fuzz", "--print-machine", &number.to_string()]))?;
    if has_timer {
        text += &format!("interrupts = {{ lines = 1, entry = {} }}\n", number % 5);
        text += "devices.tick = { kind = \"timer\", origin = 256, line = 0 }\n";
    }
    let path = store("machines")?.join(format!("{}-{number}.toml", if has_timer { "timer" } else { "random" }));
    std::fs::write(&path, text)?;
    Ok(path)
}

fn check(zsim: &Path, number: u64, workloads: &[(Program, String)], has_timer: bool) -> Result<Option<String>> {
    let machine = random_machine(zsim, number, has_timer)?;
    let engines = if has_timer { &["fast", "pipeline"][..] } else { &["fast"] };
    let mut complaints = Vec::new();
    for (program, expected) in workloads {
        let title = format!("{} on {}", program.name, machine.display());
        let mut statistics = Vec::new();
        for engine in engines {
            let json = tempfile::NamedTempFile::new()?;
            let mut command = Command::new(zsim);
            command.env("ZSIM_CACHE", store("machines/cache")?).args(["run", "-q", "-w", "-O2", "--engine", engine]);
            command.arg("--machine").arg(&machine).arg("--stats-json").arg(json.path()).args(program.arguments());
            if has_timer {
                command.arg(repository("xtask/c/random_timer.c"));
            }
            let run = run_within(command.args(["--", &ROUNDS.to_string()]), TIME)?;
            if run.status != Some(0) || run.stdout != *expected {
                complaints.push(format!("{title} differs from gcc: {}", run.complaint()));
            }
            statistics.push(std::fs::read(json.path())?);
        }
        if statistics.iter().any(|other| *other != statistics[0]) {
            complaints.push(format!("{title}: the engines' statistics differ"));
        }
    }
    Ok((!complaints.is_empty()).then(|| complaints.join("\n")))
}

pub fn run(args: &Args) -> Result<()> {
    let mut workloads = Vec::new();
    for program in programs::select(|name| args.filter.iter().any(|wanted| wanted == name))? {
        let expected = program.native_output(ROUNDS)?;
        workloads.push((program, expected));
    }
    let name = format!("{}-{}", if args.interrupts { "interrupts" } else { "machines" }, args.filter.join("-"));
    args.share.run(&name, args.machines, |zsim, number| check(zsim, number, &workloads, args.interrupts))
}
