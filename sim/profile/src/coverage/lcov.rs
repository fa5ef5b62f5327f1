//! lcov's tracefile, as the manual of `geninfo` defines it, and the totals as text.

use std::fmt::{self, Write};

use zsim_report::{count, percent, printable};

use super::{Coverage, FileCoverage};

/// How many of some things have run, and how many there are.
#[derive(Clone, Copy)]
struct Share {
    hit: u64,
    found: u64,
}

impl Share {
    fn of(counts: impl Iterator<Item = u64>) -> Share {
        counts.fold(Share { hit: 0, found: 0 }, |sum, runs| Share {
            hit: sum.hit + u64::from(runs > 0),
            found: sum.found + 1,
        })
    }
}

impl FileCoverage {
    fn function_counts(&self) -> impl Iterator<Item = u64> {
        self.functions.values().map(|&(_, calls)| calls)
    }

    fn line_counts(&self) -> impl Iterator<Item = u64> {
        self.lines.values().copied()
    }

    fn branch_counts(&self) -> impl Iterator<Item = u64> {
        self.branches.values().flatten().flatten().copied()
    }

    fn write(&self, out: &mut String) -> fmt::Result {
        // A comma would end a name.
        let functions = || self.functions.iter().map(|(name, &figures)| (printable(name).replace(',', " "), figures));
        for (name, (line, _)) in functions() {
            writeln!(out, "FN:{line},{name}")?;
        }
        for (name, (_, calls)) in functions() {
            writeln!(out, "FNDA:{calls},{name}")?;
        }
        let Share { hit, found } = Share::of(self.function_counts());
        writeln!(out, "FNF:{found}\nFNH:{hit}")?;

        for (line, choices) in &self.branches {
            for (block, ways) in choices.iter().enumerate() {
                let is_reached = ways.iter().any(|&times| times > 0);
                for (branch, times) in ways.iter().enumerate() {
                    let taken = if is_reached { times.to_string() } else { "-".to_owned() };
                    writeln!(out, "BRDA:{line},{block},{branch},{taken}")?;
                }
            }
        }
        let Share { hit, found } = Share::of(self.branch_counts());
        writeln!(out, "BRF:{found}\nBRH:{hit}")?;

        for (line, runs) in &self.lines {
            writeln!(out, "DA:{line},{runs}")?;
        }
        let Share { hit, found } = Share::of(self.line_counts());
        writeln!(out, "LF:{found}\nLH:{hit}\nend_of_record")
    }
}

impl Coverage {
    pub fn to_lcov(&self) -> String {
        let mut out = String::new();
        for (path, file) in &self.0 {
            out += &format!("TN:\nSF:{}\n", printable(&path.to_string_lossy()));
            file.write(&mut out).expect("a string takes any text");
        }
        out
    }

    /// A line with the shares that have run.
    pub fn summary(&self) -> String {
        let files = || self.0.values();
        let shares = [
            ("lines", Share::of(files().flat_map(FileCoverage::line_counts))),
            ("functions", Share::of(files().flat_map(FileCoverage::function_counts))),
            ("branches", Share::of(files().flat_map(FileCoverage::branch_counts))),
        ];
        let shown = shares.into_iter().filter(|(_, share)| share.found > 0).map(|(what, Share { hit, found })| {
            format!("{} of {} {what} ({})", count(hit), count(found), percent(hit, found))
        });
        format!("coverage: {}\n", shown.collect::<Vec<_>>().join(", "))
    }
}
