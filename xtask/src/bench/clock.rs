//! Timing of commands.

use std::process::Command;
use std::time::Instant;

use anyhow::{Result, bail};

use crate::process::output;

pub fn wall_time(command: &mut Command) -> Result<f64> {
    let start = Instant::now();
    output(command)?;
    Ok(start.elapsed().as_secs_f64())
}

/// The median wall time of each command, over runs that are taken in turn.
pub fn median_times<const N: usize>(mut commands: [Command; N], runs: usize) -> Result<[f64; N]> {
    let mut times = [const { Vec::new() }; N];
    for _ in 0..runs {
        for (times, command) in times.iter_mut().zip(&mut commands) {
            times.push(wall_time(command)?);
        }
    }
    Ok(times.map(median))
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// The number of rounds for which a command takes about this long.
pub fn rounds_to_fill(seconds: f64, command: impl Fn(u32) -> Command) -> Result<u32> {
    for rounds in (0..12).map(|power| 4u32.pow(power)) {
        let took = wall_time(&mut command(rounds))?;
        if took > seconds / 4.0 {
            return Ok((f64::from(rounds) * seconds / took).round().max(1.0) as u32);
        }
    }
    bail!("the run time of {:?} does not grow with its rounds", command(1))
}

/// The median of up to nine runs, as many as fit in a second.
pub fn median_cpu_time(command: &Command) -> Result<f64> {
    let mut times = Vec::new();
    while times.len() < 9 && times.iter().sum::<f64>() < 1.0 {
        times.push(cpu_time(command)?);
    }
    Ok(median(times))
}

/// User and system time, children included.
fn cpu_time(command: &Command) -> Result<f64> {
    let mut shell = Command::new("bash");
    shell.args(["-c", r#"TIMEFORMAT='%3U %3S'; { time "$@" >/dev/null 2>&3; } 3>&2 2>&1"#, "bash"]).env("LC_ALL", "C");
    let times = output(shell.arg(command.get_program()).args(command.get_args()))?;
    times.split_whitespace().map(|seconds| Ok(seconds.parse::<f64>()?)).sum()
}
