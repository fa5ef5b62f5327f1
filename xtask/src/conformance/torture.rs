//! GCC's `gcc.c-torture/execute` tests. One passes by exiting with 0.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use rayon::prelude::*;

use super::Args;
use super::target::{Configuration, Failure, Job};
use crate::packages::debian_file;
use crate::process::output;
use crate::workspace::{repository, store};

const QUICK_STEP: usize = 8;
const TIME_LIMIT: Duration = Duration::from_secs(60);

struct Test {
    path: String,
    flags: String,
    /// The machines on which it is left out.
    left_out: Vec<String>,
}

/// Gives the number of failures.
pub fn run(args: &Args, targets: &[Configuration]) -> Result<usize> {
    let (folder, mut tests) = (unpack()?, read_tests()?);
    let step = if args.quick { QUICK_STEP } else { 1 };
    tests = tests.into_iter().step_by(step).filter(|test| args.wants(&test.path)).collect();
    targets.iter().map(|target| run_on(target, &tests, &folder, args)).sum()
}

fn run_on(target: &Configuration, tests: &[Test], folder: &Path, args: &Args) -> Result<usize> {
    let record = store("failed")?.join(target.to_string().replace(' ', ""));
    let failed_before = if args.failed { std::fs::read_to_string(&record)? } else { String::new() };
    let tests = tests.iter().filter(|test| !args.failed || failed_before.lines().any(|path| path == test.path));
    let (left_out, due): (Vec<&Test>, Vec<&Test>) =
        tests.partition(|test| test.left_out.iter().any(|entry| target.is_named(entry)));
    // Tests that would need much stack shrink their arrays to fit this.
    let stack = (!target.is_32_bit()?).then_some("-DSTACK_SIZE=8192");

    let failure_of = |test: &Test| -> Result<Option<Failure>> {
        let flags = test.flags.split_whitespace().chain(stack).map(Into::into);
        let build = flags.chain([folder.join(&test.path).into()]).collect();
        Ok(target.run(&Job { build, arguments: Vec::new(), time_limit: TIME_LIMIT })?.err())
    };
    let report = |test: &&Test| {
        failure_of(test).map(|failure| {
            let failure = failure?;
            println!("{target}: {}: {}", test.path, failure.to_string().replace(&format!("{}/", folder.display()), ""));
            Some((test.path.clone(), failure))
        })
    };
    let failures: Vec<_> = due.par_iter().filter_map(|test| report(test).transpose()).collect::<Result<_>>()?;
    if args.left_out {
        left_out.par_iter().try_for_each(|test| {
            failure_of(test).map(|failure| match failure {
                None => println!("{target}: {}: left out, but passes", test.path),
                Some(failure) => println!("{target}: {}: left out, {failure}", test.path),
            })
        })?;
    }

    std::fs::write(record, failures.iter().map(|(path, _)| format!("{path}\n")).collect::<String>())?;
    let refused = failures.iter().filter(|(_, failure)| matches!(failure, Failure::Refused(_))).count();
    let wrong = failures.iter().filter(|(_, failure)| matches!(failure, Failure::RanWrongly(_))).count();
    println!(
        "torture, {target}: {} passed, {refused} refused, {} crashed the compiler, {wrong} ran wrongly, {} left out",
        due.len() - failures.len(),
        failures.len() - refused - wrong,
        left_out.len()
    );
    Ok(failures.len())
}

/// The rows of a table in `xtask/data`.
fn read_table(name: &str) -> Result<Vec<Vec<String>>> {
    let text = std::fs::read_to_string(repository("xtask/data").join(name))?;
    let rows = text.lines().filter(|line| !line.starts_with('#') && !line.is_empty());
    Ok(rows.map(|row| row.split('\t').map(String::from).collect()).collect())
}

fn read_tests() -> Result<Vec<Test>> {
    let left_out = read_table("torture-left-out.tsv")?;
    let test = |row: Vec<String>| {
        let machines = left_out.iter().filter(|entry| entry[0] == row[0]).flat_map(|entry| entry[1].split(','));
        let left_out = machines.map(String::from).collect();
        Test { path: row[0].clone(), flags: row.get(1).cloned().unwrap_or_default(), left_out }
    };
    Ok(read_table("torture.tsv")?.into_iter().map(test).collect())
}

/// The folder that holds the tests.
fn unpack() -> Result<PathBuf> {
    let suite = store("")?.join("gcc-testsuite");
    if !suite.exists() {
        let archive = debian_file("gcc-12-source", "dfsg.tar.xz")?;
        eprintln!("unpacking {}", archive.display());
        let unfinished = tempfile::tempdir_in(store("")?)?;
        let mut tar = Command::new("tar");
        tar.args(["--extract", "--strip-components=3", "--wildcards", "--file"]).arg(archive);
        output(tar.arg("--directory").arg(unfinished.path()).arg("*/gcc.c-torture/execute"))?;
        std::fs::rename(unfinished.keep(), &suite)?;
    }
    Ok(suite.join("gcc.c-torture/execute"))
}
