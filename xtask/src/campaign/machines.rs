//! `cargo xtask machines`: runs the workloads on random 32-bit machines, against native gcc.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;

use super::Share;
use crate::process::{output, run_within};
use crate::programs::{self, Program};
use crate::workspace::store;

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
    #[command(flatten)]
    share: Share,
}

fn check(zsim: &Path, number: u64, workloads: &[(Program, String)]) -> Result<Option<String>> {
    let machine = store("machines")?.join(format!("random-{number}.toml"));
    std::fs::write(&machine, output(Command::new(zsim).args(["fuzz", "--print-machine", &number.to_string()]))?)?;
    let mut complaints = Vec::new();
    for (program, expected) in workloads {
        let mut command = Command::new(zsim);
        command.env("ZSIM_CACHE", store("machines/cache")?).args(["run", "-q", "-w", "-O2", "--machine"]).arg(&machine);
        let run =
            run_within(command.args(&program.flags).args(&program.sources).args(["--", &ROUNDS.to_string()]), TIME)?;
        if run.status != Some(0) || run.stdout != *expected {
            complaints.push(format!("{} on {} differs from gcc: {}", program.name, machine.display(), run.complaint()));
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
    let name = format!("machines-{}", args.filter.join("-"));
    args.share.run(&name, args.machines, |zsim, number| check(zsim, number, &workloads))
}
