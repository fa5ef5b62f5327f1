//! One of several equal shares of some numbered work, as `--shard K/N` names it.

#![forbid(unsafe_code)]

use std::fmt;
use std::str::FromStr;

use zsim_diag::{Context, Report, Result, ensure};

/// A message names at most this many missing shards.
const MOST_NAMED: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    /// From 1 to `count`.
    pub number: u64,
    pub count: u64,
}

impl Shard {
    pub const WHOLE: Shard = Shard { number: 1, count: 1 };

    /// The one of `count` shards that takes an item. Items count from 0.
    pub fn holding(item: u64, count: u64) -> Shard {
        Shard { number: item % count + 1, count }
    }

    /// Its items among these.
    pub fn share(self, items: std::ops::Range<u64>) -> impl Iterator<Item = u64> {
        let skipped = (self.number - 1 + self.count - items.start % self.count) % self.count;
        (items.start + skipped..items.end).step_by(self.count as usize)
    }

    /// An error that names the shards that a merge lacks, if there are any.
    pub fn require_none(missing: impl IntoIterator<Item = Shard>) -> Result<()> {
        let mut names = missing.into_iter().map(|shard| shard.to_string());
        let named = names.by_ref().take(MOST_NAMED).collect::<Vec<_>>().join(", ");
        let more = if names.next().is_some() { " and more" } else { "" };
        ensure!(named.is_empty(), "shards are missing: {named}{more}");
        Ok(())
    }
}

impl FromStr for Shard {
    type Err = Report;

    fn from_str(text: &str) -> Result<Shard> {
        let read = |number: &str| number.parse::<u32>().ok().map(u64::from);
        let shard = text.split_once('/').and_then(|(k, n)| Some(Shard { number: read(k)?, count: read(n)? }));
        shard.filter(|shard| (1..=shard.count).contains(&shard.number)).context("expected K/N, with K from 1 to N")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}
