//! What a run of the fuzzer came to, and the JSON files through which shards are added up.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use zsim_driver::write_atomically;
use zsim_shard::Shard;

const FORMAT: u64 = 1;

#[derive(Default)]
pub struct Tally {
    /// What all the shards of one campaign share.
    pub campaign: Value,
    /// Counting from 1, and the number of shards.
    pub shard: (u64, u64),
    /// How many cases the shard has.
    pub size: u64,
    pub passed: u64,
    pub skipped: u64,
    pub failures: Vec<Value>,
}

impl Tally {
    pub fn done(&self) -> u64 {
        self.passed + self.skipped + self.failures.len() as u64
    }

    /// Prints the counts, writes any JSON file, and gives the exit status.
    pub fn finish(&self, json: Option<&Path>) -> anyhow::Result<ExitCode> {
        let Tally { campaign, shard, size, passed, skipped, failures } = self;
        writeln!(
            std::io::stdout(),
            "{passed} passed, {} failed, {skipped} did not fit their machines",
            failures.len()
        )?;
        if let Some(path) = json {
            let record = json!({
                "format": FORMAT, "campaign": campaign, "shard": shard, "size": size,
                "passed": passed, "skipped": skipped, "failures": failures,
            });
            write_atomically(path, format!("{record:#}\n").as_bytes(), false)?;
        }
        Ok(if failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn read(path: &Path) -> anyhow::Result<Tally> {
        let record: Value = serde_json::from_slice(&std::fs::read(path)?)?;
        let count = |value: &Value| value.as_u64().filter(|&count| count <= u32::MAX.into());
        let fields = || {
            Some(Tally {
                campaign: record.get("campaign").filter(|_| record["format"] == FORMAT)?.clone(),
                shard: (count(&record["shard"][0])?, count(&record["shard"][1])?),
                size: count(&record["size"])?,
                passed: count(&record["passed"])?,
                skipped: count(&record["skipped"])?,
                failures: record["failures"].as_array()?.clone(),
            })
        };
        fields().context("it is not a result of zsim fuzz --json")
    }

    /// Adds up a whole campaign. Each shard must be there once, and must have run to its end.
    pub fn merge(paths: &[PathBuf]) -> anyhow::Result<Tally> {
        let (mut total, mut seen, mut shards) = (Tally { shard: (1, 1), ..Tally::default() }, Vec::new(), 0);
        for path in paths {
            let part = Tally::read(path).with_context(|| format!("cannot read {}", path.display()))?;
            let (name, (number, count)) = (path.display(), part.shard);
            if seen.is_empty() {
                (total.campaign, shards) = (part.campaign.clone(), count);
            }
            ensure!(
                part.campaign == total.campaign && count == shards,
                "{name} is from another campaign than {}",
                paths[0].display()
            );
            ensure!(!seen.contains(&number), "{name} repeats shard {number}/{count}");
            ensure!(part.done() == part.size, "{name} stopped after {} of its {} cases", part.done(), part.size);
            seen.push(number);
            (total.size, total.passed, total.skipped) =
                (total.size + part.size, total.passed + part.passed, total.skipped + part.skipped);
            total.failures.extend(part.failures);
        }
        let missing = (1..=shards).filter(|number| !seen.contains(number));
        Shard::require_none(missing.map(|number| Shard { number, count: shards })).map_err(anyhow::Error::msg)?;
        total.failures.sort_by_key(|failure| failure["case"].as_u64());
        Ok(total)
    }
}
