//! The C library on seeded samples: arithmetic and conversions against a native build, and math.h against MPFR.

use std::process::Command;

use anyhow::Result;

use super::Args;
use super::target::{Configuration, Job};
use crate::packages::install;
use crate::process::run_within;
use crate::programs::Program;
use crate::workspace::repository;

/// Gives the number of failures.
pub fn run(args: &Args, targets: &[Configuration]) -> Result<usize> {
    let samples = args.samples.unwrap_or(if args.quick { 200 } else { 3000 });
    let mut failures = 0;
    for name in ["arithmetic", "conversions"].into_iter().filter(|name| args.wants(name)) {
        let program = checker(name)?;
        let expected = program.native_output(samples)?;
        for target in targets {
            let agrees = target.prints(&program, samples, &expected)?;
            println!(
                "{name}, {target}: {samples} samples {} gcc's build",
                if agrees { "agree with" } else { "DIFFER FROM" }
            );
            failures += usize::from(!agrees);
        }
    }
    if args.wants("math") {
        for target in targets {
            failures += usize::from(!math_is_accurate(target, samples)?);
        }
    }
    Ok(failures)
}

fn checker(name: &str) -> Result<Program> {
    Program::new(name.into(), repository(&format!("xtask/c/{name}.c")))
}

fn math_is_accurate(target: &Configuration, samples: u32) -> Result<bool> {
    install(&["gcc", "libc6-dev", "libmpfr-dev"])?;
    let judge = checker("math_judge")?.built_by(Command::new("gcc").args(["-O1", "-Wl,--no-as-needed", "-lmpfr"]))?;
    let job = Job::of(&checker("math_samples")?, samples);
    let results = tempfile::NamedTempFile::new()?;
    match target.run(&job)? {
        Ok(printed) => std::fs::write(&results, printed)?,
        Err(failure) => {
            println!("math, {target}: {failure}");
            return Ok(false);
        }
    }
    let verdict = run_within(Command::new(judge).arg(results.path()), job.time_limit)?;
    print!("math, {target}: {}", verdict.stdout);
    Ok(verdict.status == Some(0))
}
