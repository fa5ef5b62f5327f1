//! Tests on small files of machine IR.
//!
//! A file may start with `; machine: NAME KEY=VALUE ...`, where the name is a preset or a file beside it. The default
//! is `z32`.

mod checker;
mod passes;

use std::path::{Path, PathBuf};

use zsim_ir::Module;
use zsim_isa::Machine;
use zsim_mir::Function;

fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/machine_ir").join(name)
}

/// The `.mir` files of a folder, in order.
fn cases_in(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|ending| ending == "mir"));
    paths.sort();
    paths
}

/// Runs `check` on each case, and fails with all that it finds wrong.
fn check_all(cases: &[PathBuf], check: fn(&Path) -> Result<(), String>) {
    assert!(!cases.is_empty());
    let failure = |case: &PathBuf| check(case).err().map(|failure| format!("{}: {failure}", case.display()));
    let failures: Vec<String> = cases.iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// What follows the comment `; KEY:`.
fn setting<'a>(source: &'a str, key: &str) -> Option<&'a str> {
    source.lines().find_map(|line| line.strip_prefix(&format!("; {key}:"))).map(str::trim)
}

fn machine_for(case: &Path, source: &str) -> Machine {
    let mut words = setting(source, "machine").unwrap_or("z32").split_whitespace().map(str::to_owned);
    let mut name = words.next().unwrap();
    if name.ends_with(".toml") {
        name = case.with_file_name(name).to_str().unwrap().to_owned();
    }
    Machine::load(&name, &words.collect::<Vec<_>>()).unwrap()
}

fn parse(text: &str, machine: &Machine, module: &mut Module) -> Result<Function, String> {
    zsim_mir::parse(text, machine, module).map_err(|report| report.to_string())
}
