//! Users' files: no input is overwritten, no output is lost, and no stale result is trusted.

mod cluster;
mod edited_sources;
mod journal;
mod outputs;
mod overwriting;
mod prerequisites;
mod tools;

use crate::support::{Outcome, Sandbox, ZSIM};

const EMPTY_MAIN: &str = "int main(void) { return 0; }\n";

/// Runs a line of shell, in which `$ZSIM` is the binary.
fn shell(sandbox: &Sandbox, line: &str) -> Outcome {
    Outcome::of(sandbox.command("sh").args(["-c", line]).env("ZSIM", ZSIM), b"")
}

fn names_in(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let entries = std::fs::read_dir(sandbox.path(folder)).unwrap();
    let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}
