//! Real programs have to print what a native gcc build of them prints.

use anyhow::Result;
use rayon::prelude::*;

use super::Args;
use super::target::Configuration;
use crate::programs;

const ROUNDS: u32 = 3;
const SLOW_TO_BUILD: [&str; 2] = ["script", "sqlite"];

/// Gives the number of failures.
pub fn run(args: &Args, targets: &[Configuration]) -> Result<usize> {
    let programs = programs::select(|name| args.wants(name) && !(args.quick && SLOW_TO_BUILD.contains(&name)))?;
    let expected: Vec<String> = programs.iter().map(|program| program.native_output(ROUNDS)).collect::<Result<_>>()?;
    let mut failures = 0;
    for target in targets {
        // The libraries need more memory than 16-bit pointers reach.
        let is_32_bit = target.is_32_bit()?;
        let due: Vec<_> =
            programs.iter().zip(&expected).filter(|(program, _)| is_32_bit || !program.has_library).collect();
        let passes =
            due.par_iter().map(|(program, expected)| target.prints(program, ROUNDS, expected).map(usize::from));
        let passed = passes.sum::<Result<usize>>()?;
        println!("programs, {target}: {passed} of {} print what gcc's build prints", due.len());
        failures += due.len() - passed;
    }
    Ok(failures)
}
