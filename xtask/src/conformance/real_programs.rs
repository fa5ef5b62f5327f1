//! Real programs have to print what a native gcc build of them prints.

use std::time::Duration;

use anyhow::Result;
use rayon::prelude::*;

use super::Args;
use super::target::{Failure, Job, Target};
use crate::programs::{self, Program};

const ROUNDS: u32 = 3;
const TIME_LIMIT: Duration = Duration::from_secs(600);
const SLOW_TO_BUILD: [&str; 2] = ["script", "sqlite"];

/// Gives the number of failures.
pub fn run(args: &Args, targets: &[Target]) -> Result<usize> {
    let programs = programs::select(|name| args.wants(name) && !(args.quick && SLOW_TO_BUILD.contains(&name)))?;
    let expected: Vec<String> = programs.iter().map(|program| program.native_output(ROUNDS)).collect::<Result<_>>()?;
    let mut failures = 0;
    for target in targets {
        // The libraries need more memory than 16-bit pointers reach.
        let is_32_bit = target.is_32_bit()?;
        let due: Vec<_> =
            programs.iter().zip(&expected).filter(|(program, _)| is_32_bit || !program.has_library).collect();
        let passes = due.par_iter().map(|(program, expected)| check(program, expected, target).map(usize::from));
        let passed = passes.sum::<Result<usize>>()?;
        println!("programs, {target}: {passed} of {} print what gcc's build prints", due.len());
        failures += due.len() - passed;
    }
    Ok(failures)
}

fn check(program: &Program, expected: &str, target: &Target) -> Result<bool> {
    let build = program.flags.iter().cloned().chain(program.sources.iter().map(Into::into)).collect();
    let failure = match target.run(&Job { build, arguments: vec![ROUNDS.to_string()], time_limit: TIME_LIMIT })? {
        Ok(printed) if printed == expected => return Ok(true),
        Ok(printed) => Failure::RanWrongly(format!("printed {printed:?} and not {expected:?}")),
        Err(failure) => failure,
    };
    println!("{target}: {}: {failure}", program.name);
    Ok(false)
}
