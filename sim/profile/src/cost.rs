//! Counts as they are stored and shown.

use std::collections::BTreeMap;
use std::iter::Sum;

use serde::{Deserialize, Serialize};
use zsim_sim::{Stall, Stats};

/// [`Stats`], with the JSON form of `zsim run --stats-json`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "Stored", try_from = "Stored")]
pub struct Cost(pub Stats);

impl Cost {
    pub fn cycles(&self) -> u64 {
        self.0.cycles()
    }

    /// The instructions, then each stall in the order of [`Stall::ALL`].
    pub fn parts(&self) -> Vec<u64> {
        [self.0.instructions].into_iter().chain(self.0.stalls).collect()
    }

    /// The names of [`Cost::parts`].
    pub fn part_names() -> Vec<&'static str> {
        ["instructions"].into_iter().chain(Stall::ALL.map(Stall::name)).collect()
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Cost>>(costs: I) -> Cost {
        Cost(costs.fold(Stats::default(), |sum, cost| sum + cost.0))
    }
}

#[derive(Serialize, Deserialize)]
struct Stored {
    cycles: u64,
    instructions: u64,
    /// A profile from before there were bundles has none.
    operations: Option<u64>,
    stalls: BTreeMap<String, u64>,
}

impl From<Cost> for Stored {
    fn from(Cost(stats): Cost) -> Stored {
        let stalls = Stall::ALL.map(|stall| (stall.name().to_owned(), stats[stall])).into();
        Stored { cycles: stats.cycles(), instructions: stats.instructions, operations: Some(stats.operations), stalls }
    }
}

impl TryFrom<Stored> for Cost {
    type Error = &'static str;

    fn try_from(Stored { cycles, instructions, operations, stalls }: Stored) -> Result<Cost, Self::Error> {
        let stalls = Stall::ALL.map(|stall| stalls.get(stall.name()).copied().unwrap_or(0));
        let adds_up = stalls.into_iter().try_fold(instructions, u64::checked_add) == Some(cycles);
        let stats = Stats { instructions, operations: operations.unwrap_or(instructions), stalls };
        adds_up.then_some(Cost(stats)).ok_or("instructions and stalls do not add up to cycles")
    }
}
