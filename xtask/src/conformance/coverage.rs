//! `zsim profile --lcov` must count what gcov counts in a native build, and `genhtml` must read it.
//!
//! The two compilers divide a statement of several lines differently. So a line's count may differ, but not whether it
//! has run, nor any function's calls.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use rayon::prelude::*;

use super::Args;
use super::target::Configuration;
use crate::packages::install;
use crate::process::output;
use crate::programs::{self, Program};

/// The counts in a tracefile, by file and then by function's name or line's number.
#[derive(Default)]
struct Counts {
    functions: BTreeMap<(String, String), u64>,
    lines: BTreeMap<(String, String), u64>,
}

#[derive(Default)]
struct Agreement {
    shared_lines: usize,
    equal_lines: usize,
    faults: Vec<String>,
}

/// Gives the number of failures.
pub fn run(args: &Args, targets: &[Configuration]) -> Result<usize> {
    install(&["gcc", "libc6-dev", "lcov"])?;
    let mut programs = programs::select(|name| args.wants(name))?;
    // The libraries' own paths depend on the width of a pointer.
    programs.retain(|program| !program.has_library);
    // Each C library's sort makes its own number of comparisons.
    programs.retain(|program| std::fs::read_to_string(&program.sources[0]).is_ok_and(|text| !text.contains("qsort")));
    let mut failures = 0;
    for target in targets.iter().filter(|target| target.level == "0") {
        let all: Vec<Agreement> = programs.par_iter().map(|program| compare(target, program)).collect::<Result<_>>()?;
        for fault in all.iter().flat_map(|agreement| &agreement.faults) {
            println!("{target}: {fault}");
        }
        let agreeing = all.iter().filter(|agreement| agreement.faults.is_empty()).count();
        println!(
            "coverage, {target}: {agreeing} of {} agree with gcov; {} of {} lines have the same count",
            all.len(),
            all.iter().map(|agreement| agreement.equal_lines).sum::<usize>(),
            all.iter().map(|agreement| agreement.shared_lines).sum::<usize>(),
        );
        failures += all.len() - agreeing;
    }
    Ok(failures)
}

fn compare(target: &Configuration, program: &Program) -> Result<Agreement> {
    let scratch = tempfile::tempdir()?;
    let run = |command: &mut Command| output(command.current_dir(scratch.path()));
    let gcc = ["-O0", "-w", "--coverage", "-ffp-contract=off", "-fsigned-char", "-o", "native"];
    run(Command::new("gcc").args(gcc).args(program.arguments()).arg("-lm"))?;
    run(&mut Command::new(scratch.path().join("native")))?;
    run(Command::new("lcov").args(["--quiet", "--capture", "--directory", ".", "--output-file", "gcov.info"]))?;
    output(
        target
            .command("profile")
            .args(program.arguments())
            .args(["--quiet", "--lcov"])
            .arg(scratch.path().join("zsim.info")),
    )?;
    run(Command::new("genhtml").args(["--quiet", "--branch-coverage", "--output-directory", "html", "zsim.info"]))?;

    let (expected, counted) = (read(&scratch.path().join("gcov.info"))?, read(&scratch.path().join("zsim.info"))?);
    let mut agreement = Agreement::default();
    for (key @ (file, name), calls) in &expected.functions {
        let ours = counted.functions.get(key).unwrap_or(&0);
        if ours != calls {
            agreement.faults.push(format!("{file}: {name} has {ours} calls, and for gcov {calls}"));
        }
    }
    for (key @ (file, line), &runs) in &expected.lines {
        let Some(&ours) = counted.lines.get(key) else { continue };
        agreement.shared_lines += 1;
        agreement.equal_lines += usize::from(ours == runs);
        if (ours == 0) != (runs == 0) {
            agreement.faults.push(format!("{file}:{line} has run {ours} times, and for gcov {runs}"));
        }
    }
    Ok(agreement)
}

fn read(tracefile: &Path) -> Result<Counts> {
    let (mut counts, mut file) = (Counts::default(), String::new());
    for record in std::fs::read_to_string(tracefile)?.lines() {
        let Some((kind, fields)) = record.split_once(':') else { continue };
        match (kind, &fields.split(',').collect::<Vec<_>>()[..]) {
            ("SF", _) => file = Path::new(fields).file_name().unwrap_or_default().display().to_string(),
            ("FNDA", &[calls, name]) => _ = counts.functions.insert((file.clone(), name.to_owned()), calls.parse()?),
            ("DA", &[line, runs, ..]) => _ = counts.lines.insert((file.clone(), line.to_owned()), runs.parse()?),
            _ => {}
        }
    }
    Ok(counts)
}
