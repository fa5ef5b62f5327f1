//! Limits on the cycles that any one call of a function may take.

use std::str::FromStr;

use zsim_diag::{Context, Report};
use zsim_report::count;

use crate::Profile;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Budget {
    pub function: String,
    pub cycles: u64,
}

impl FromStr for Budget {
    type Err = Report;

    fn from_str(text: &str) -> Result<Budget, Self::Err> {
        let budget = text.rsplit_once('=').and_then(|(function, cycles)| {
            Some(Budget { function: function.trim().to_owned(), cycles: cycles.trim().replace('_', "").parse().ok()? })
        });
        budget.filter(|budget| !budget.function.is_empty()).context("expected FUNCTION=CYCLES, as in filter=2000")
    }
}

impl Budget {
    /// A line that says how the budget was kept, or why it was not.
    pub fn check(&self, profile: &Profile) -> Result<String, Report> {
        let (name, functions) = (&self.function, profile.measurable(&self.function)?);
        let most = functions.iter().map(|function| function.most).max().unwrap_or(0);
        let calls = count(functions.iter().map(|function| function.calls).sum());
        let longest = format!("its longest call of {calls} took {} cycles", count(most));
        if most > self.cycles {
            return Err(Report::error(format!("'{name}' is over its budget of {}: {longest}", count(self.cycles))));
        }
        Ok(format!("'{name}' is within its budget of {}: {longest}", count(self.cycles)))
    }
}
