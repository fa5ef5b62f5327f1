//! The long differential campaigns. Each is a list of numbered items, which can be split into shards. The items
//! that a build of zsim has passed are recorded, so that an interrupted campaign goes on where it stopped.

pub mod csmith;
pub mod fuzz;
pub mod machines;

use std::collections::HashSet;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::Path;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use zsim_shard::Shard;

use crate::workspace::{ZsimArgs, store};

#[derive(clap::Args)]
pub struct Share {
    /// Run only the Kth of N equal shares, counting from 1
    #[arg(long, value_name = "K/N", default_value_t = Shard::WHOLE)]
    shard: Shard,
    /// Items to run at once [default: one for each core]
    #[arg(long, short)]
    jobs: Option<usize>,
    #[command(flatten)]
    zsim: ZsimArgs,
}

impl Share {
    /// Runs this share of the items. `check` gets the binary and an item's number, and gives any complaint.
    fn run(&self, name: &str, items: u64, check: impl Fn(&Path, u64) -> Result<Option<String>> + Sync) -> Result<()> {
        rayon::ThreadPoolBuilder::new().num_threads(self.jobs.unwrap_or(0)).build_global()?;
        let (zsim, mut build) = (self.zsim.locate()?, DefaultHasher::new());
        fs::read(&zsim)?.hash(&mut build);
        let list = store("campaigns")?.join(format!("{name}-{:016x}.txt", build.finish()));
        let log = File::options().create(true).append(true).open(&list)?;
        let passed: HashSet<u64> =
            fs::read_to_string(&list)?.lines().filter_map(|line| line.strip_suffix(" passed")?.parse().ok()).collect();
        let numbers: Vec<u64> = self.shard.share(0..items).collect();
        let failures = |&number: &u64| -> Result<usize> {
            let complaint = check(&zsim, number)?;
            match &complaint {
                Some(complaint) => println!("{complaint}"),
                None => (&log).write_all(format!("{number} passed\n").as_bytes())?,
            }
            Ok(complaint.is_some().into())
        };
        let waiting = numbers.iter().filter(|number| !passed.contains(number));
        let failed = waiting.par_bridge().map(failures).try_reduce(|| 0, |first, second| Ok(first + second))?;
        println!("{name}: {} of {} items passed", numbers.len() - failed, numbers.len());
        ensure!(failed == 0, "{failed} failed");
        Ok(())
    }
}
