//! Coverage: how often each function, line and branch of the user's own code has run.
//!
//! Most of it follows from the engine's count of each instruction. Where it cannot, as at a guard or a jump table, a
//! probe counts the cases. The program itself is never changed.

mod branches;
mod lcov;
mod lines;
mod probe;
mod routine;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use zsim_asm::LineTable;
use zsim_asm::debug::read::{Dwarf, Line};
use zsim_sim::Simulator;
use zsim_stack::Flow;

use crate::functions::Functions;
use routine::Routine;

/// How the names of the C library's files begin.
const LIBRARY: &str = "<zsim>/";

/// The counts for each source file, by its path.
#[derive(Default)]
pub struct Coverage(BTreeMap<PathBuf, FileCoverage>);

#[derive(Default)]
struct FileCoverage {
    /// Each one's first line and its calls, by name.
    functions: BTreeMap<String, (u32, u64)>,
    lines: BTreeMap<u32, u64>,
    /// By line, each choice there, with how often it has gone each way.
    branches: BTreeMap<u32, Vec<Vec<u64>>>,
}

pub struct CoverageRecorder {
    dwarf: Dwarf,
    line_table: LineTable,
    routines: Vec<Routine>,
}

impl CoverageRecorder {
    /// Sets its probes in a simulator that has not started. Its runs must then go through a [`crate::Profiler`].
    pub fn new(simulator: &mut Simulator) -> CoverageRecorder {
        let executable = Arc::clone(simulator.executable());
        let (dwarf, functions) = (executable.dwarf(), Functions::of(&executable));
        let (line_table, mut flow) = (dwarf.lines(), Flow::new(Arc::clone(&executable)));
        let mut routines = Vec::new();
        for function in 0..functions.count() as u32 {
            let parcels = functions.parcels(function);
            let first_place = parcels.clone().find_map(|parcel| line_table.at(parcel));
            if first_place.is_some_and(|place| !place.file.starts_with(LIBRARY)) {
                let routine = Routine::new(&executable, &dwarf, &mut flow, parcels);
                routine.set_probes(simulator, &dwarf);
                routines.push(routine);
            }
        }
        CoverageRecorder { dwarf, line_table, routines }
    }

    /// Whether any of the program's own code has line numbers.
    pub fn has_lines(&self) -> bool {
        !self.routines.is_empty()
    }

    /// The coverage of the run so far.
    pub fn finish(self, simulator: &mut Simulator) -> Coverage {
        let mut tally = Tally { dwarf: &self.dwarf, line_table: &self.line_table, coverage: Coverage::default() };
        let shares = simulator.profile();
        for routine in &self.routines {
            let counted = routine.counted(simulator, &shares);
            lines::add(&mut tally, &counted);
            branches::add(&mut tally, &counted);
        }
        for (name, line) in self.dwarf.left_out_functions() {
            tally.add_function(&name, &line, 0);
        }
        for line in self.dwarf.left_out_lines() {
            tally.add_line(&line, 0);
        }
        tally.coverage
    }
}

/// Adds up the counts of all the copies of each function and line.
struct Tally<'a> {
    dwarf: &'a Dwarf,
    line_table: &'a LineTable,
    coverage: Coverage,
}

impl Tally<'_> {
    fn file(&mut self, line: &Line) -> Option<&mut FileCoverage> {
        if line.file.starts_with(LIBRARY) {
            return None;
        }
        let path = self.line_table.folder_of(&line.file).join(&*line.file);
        Some(self.coverage.0.entry(path.components().collect()).or_default())
    }

    fn add_function(&mut self, name: &str, line: &Line, calls: u64) {
        if let Some(file) = self.file(line) {
            file.functions.entry(name.to_owned()).or_insert((line.number, 0)).1 += calls;
        }
    }

    fn add_line(&mut self, line: &Line, runs: u64) {
        if let Some(file) = self.file(line) {
            *file.lines.entry(line.number).or_default() += runs;
        }
    }

    /// For a choice that the instruction or part at `pc` makes.
    fn add_branch(&mut self, pc: u32, ways: Vec<u64>) {
        if let Some(line) = self.line_table.line_at(pc)
            && let Some(file) = self.file(&line)
        {
            // Readers take no branch on a line that has no count, as an instruction that has been moved may be.
            file.lines.entry(line.number).or_insert_with(|| ways.iter().sum());
            file.branches.entry(line.number).or_default().push(ways);
        }
    }
}
