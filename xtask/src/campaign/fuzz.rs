//! `cargo xtask fuzz`: runs `zsim fuzz` a batch at a time, so that even a crash of the process loses little.

use std::process::Command;

use anyhow::{Result, ensure};

use super::Share;
use crate::workspace::store;

const BATCH: u64 = 1000;

#[derive(clap::Args)]
pub struct Args {
    /// How many cases, over all shards. An item is a batch of 1,000
    #[arg(long, default_value_t = 300_000)]
    cases: u64,
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    share: Share,
}

pub fn run(args: &Args) -> Result<()> {
    let failures = store("fuzz-failures")?;
    args.share.run(&format!("fuzz-{}-{}", args.seed, args.cases), args.cases.div_ceil(BATCH), |zsim, batch| {
        let numbers = [("seed", args.seed), ("first", batch * BATCH), ("cases", BATCH.min(args.cases - batch * BATCH))];
        let mut command = Command::new(zsim);
        command.args(["fuzz", "--jobs=1"]).args(numbers.map(|(flag, number)| format!("--{flag}={number}")));
        let done = command.arg("--out").arg(&failures).output()?;
        let printed = String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).trim_end().to_owned();
        // Status 1 with no failing case is an error of the computer's, and so is an allocation that fails.
        let is_error = done.status.code() == Some(1) && !printed.contains(" fails: ");
        ensure!(!is_error && !printed.contains("memory allocation of"), "batch {batch} could not be run:\n{printed}");
        if done.status.success() {
            println!("batch {batch}: {printed}");
        }
        Ok((!done.status.success()).then(|| format!("{command:?} failed with {}:\n{printed}", done.status)))
    })
}
