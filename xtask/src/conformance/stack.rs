//! `zsim stack` must never be below what a run measures.
//!
//! A program with recursion has no bound to compare. So each function that ran must also have at least the frame that
//! the compiler says, and each call that was made must be one that the analysis allows for.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde_json::Value;

use super::Args;
use super::target::Configuration;
use crate::process::output;
use crate::programs::{self, Program};

/// Gives the number of failures.
pub fn run(args: &Args, targets: &[Configuration]) -> Result<usize> {
    let programs = programs::select(|name| args.wants(name))?;
    let mut failures = 0;
    for target in targets {
        let has_libraries = target.is_32_bit()? && !args.quick;
        let due: Vec<&Program> = programs.iter().filter(|program| has_libraries || !program.has_library).collect();
        let findings: Vec<Finding> = due.par_iter().map(|program| check(target, program)).collect::<Result<_>>()?;
        for (program, finding) in due.iter().zip(&findings) {
            for fault in &finding.faults {
                println!("{target}: {}: {fault}", program.name);
            }
        }
        let sound = findings.iter().filter(|finding| finding.faults.is_empty()).count();
        let excesses: Vec<u64> = findings.iter().filter_map(|finding| finding.excess).collect();
        println!(
            "stack, {target}: {sound} of {} are not below the run; {} have a bound, at most {} bytes above it",
            due.len(),
            excesses.len(),
            excesses.iter().max().unwrap_or(&0)
        );
        failures += due.len() - sound;
    }
    Ok(failures)
}

struct Finding {
    /// How far the bound is above the measured peak, if there is a bound.
    excess: Option<u64>,
    faults: Vec<String>,
}

fn check(target: &Configuration, program: &Program) -> Result<Finding> {
    let scratch = tempfile::tempdir()?;
    let (built, report) = (scratch.path().join("a.elf"), scratch.path().join("report.json"));
    output(target.command("cc").args(program.arguments()).args(["-fstack-usage", "-o"]).arg(&built))?;
    let report_of = |command: &str| -> Result<Value> {
        output(
            Command::new(&target.zsim).args([command, "--quiet", "--json"]).args([&report, &built]).args(["--", "1"]),
        )?;
        Ok(serde_json::from_slice(&std::fs::read(&report)?)?)
    };
    let (analysis, profile) = (report_of("stack")?, report_of("profile")?);

    let mut faults = missed_calls(&analysis, &profile);
    faults.extend(small_frames(&analysis, &std::fs::read_to_string(built.with_extension("su"))?));
    let peak = profile["peak_stack"].as_u64().context("the profile has no peak")?;
    let bound = analysis["entries"][0]["total"].as_u64();
    if let Some(bound) = bound.filter(|&bound| bound < peak) {
        faults.push(format!("the bound is {bound}, and the run took {peak}"));
    }
    Ok(Finding { excess: bound.map(|bound| bound.saturating_sub(peak)), faults })
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn missed_calls(analysis: &Value, profile: &Value) -> Vec<String> {
    let analysed: BTreeMap<_, _> = items(&analysis["functions"]).map(|it| (it["address"].as_u64(), it)).collect();
    let element = |list: &str, index: &Value| &profile[list][index.as_u64().unwrap_or(0) as usize];
    let has = |list: &Value, item: &Value| items(list).any(|other| other == item);
    let mut faults = Vec::new();
    for call in items(&profile["calls"]) {
        let caller = element("functions", &element("code", &call["instruction"])["function"]);
        let callee = element("functions", &call["callee"]);
        let is_allowed = match [caller, callee].map(|function| analysed.get(&function["address"].as_u64())) {
            [Some(caller), Some(callee)] => {
                let by_pointer =
                    |calls: &Value| has(&calls["callers"], &caller["name"]) && has(&calls["targets"], &callee["name"]);
                has(&caller["callees"], &callee["address"]) || items(&analysis["pointer_calls"]).any(by_pointer)
            }
            _ => false,
        };
        if !is_allowed {
            faults.push(format!("{} called {}, which the analysis missed", caller["name"], callee["name"]));
        }
    }
    faults
}

fn small_frames(analysis: &Value, usage: &str) -> Vec<String> {
    let mut stated: BTreeMap<&str, BTreeSet<u64>> = BTreeMap::new();
    for line in usage.lines() {
        if let [place, bytes, _] = line.split('\t').collect::<Vec<_>>()[..] {
            stated.entry(place.rsplit(':').next().unwrap_or(place)).or_default().extend(bytes.parse::<u64>());
        }
    }
    let mut faults = Vec::new();
    for function in items(&analysis["functions"]) {
        let (name, frame) = (function["name"].as_str().unwrap_or(""), function["frame"].as_u64().unwrap_or(0));
        // Static functions may share a name.
        if let Some(least) = stated.get(name).and_then(BTreeSet::first).filter(|&&least| frame < least) {
            faults.push(format!("the frame of {name} is {frame}, and the compiler says {least}"));
        }
    }
    faults
}
