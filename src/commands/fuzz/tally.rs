//! What a run of the fuzzer came to, and the JSON files through which shards are added up.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use zsim_files::{MAX_FILE_BYTES, Output};
use zsim_shard::Shard;

use crate::outputs::write_results;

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
    pub fn finish(&self, json: Option<Output>) -> anyhow::Result<ExitCode> {
        let Tally { campaign, shard, size, passed, skipped, failures } = self;
        let counts = format!("{passed} passed, {} failed, {skipped} did not fit their machines\n", failures.len());
        let record = json!({
            "format": FORMAT, "campaign": campaign, "shard": shard, "size": size,
            "passed": passed, "skipped": skipped, "failures": failures,
        });
        write_results(false, &|| counts.clone(), [(json, &|| format!("{record:#}\n"))])?;
        Ok(if failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn read(path: &Path) -> anyhow::Result<Tally> {
        let record: Value = serde_json::from_slice(&zsim_files::read_at_most(path, MAX_FILE_BYTES)?)?;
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

    /// Fails unless a file holds what this tally would come to: the same shard of the same campaign, run to its end.
    pub fn require_finished_in(&self, path: &Path) -> anyhow::Result<()> {
        let name = path.display();
        let saved = Tally::read(path).with_context(|| format!("cannot read {name}"))?;
        let is_same = saved.campaign == self.campaign && saved.shard == self.shard;
        ensure!(is_same, "{name} is from another campaign, shard or build of zsim");
        ensure!(saved.done() == saved.size, "{name} stopped after {} of its {} cases", saved.done(), saved.size);
        Ok(())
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
                "{name} is from another campaign or build of zsim than {}",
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
        Shard::require_none(missing.map(|number| Shard { number, count: shards }))?;
        total.failures.sort_by_key(|failure| failure["case"].as_u64());
        Ok(total)
    }
}
