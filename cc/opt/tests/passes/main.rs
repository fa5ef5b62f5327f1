//! Each pass on small files of IR, in a folder named after it.
//!
//! `CASE.zir` is the input, and `CASE.expected` is what the passes must make of it. If the input defines
//! `@f(i32, i32) -> i32`, the interpreter also runs that before and after, and must see no difference. Comments at
//! the top of the input can change how it is treated:
//!
//! | Comment | Meaning | Default |
//! |---|---|---|
//! | `; passes: rotate unroll` | The passes to run, or `all` for `optimise` at `-O2` | The folder's name |
//! | `; arguments: 0 1 2` | Each pair of these is given to `@f` | Numbers near the edges of every width |
//! | `; machine: z16 latency.load=5` | A preset, and keys to set | `z32` |
//!
//! With `UPDATE_EXPECTED=1` in the environment, the expected files are written instead. Read what has changed.

mod behaviour;

use std::path::{Path, PathBuf};

use behaviour::{EDGE_ARGUMENTS, assert_same_behaviour};
use zsim_ir::pass::Verifying;
use zsim_ir::{Module, text};
use zsim_isa::Machine;
use zsim_opt::{Level, Options};

/// The entries of a folder that `is_wanted` picks out, in order.
fn entries(folder: &Path, is_wanted: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| is_wanted(path));
    paths.sort();
    paths
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes")
}

/// The words of the comment `; KEY: ...`.
fn setting<'a>(source: &'a str, key: &str) -> Option<Vec<&'a str>> {
    let prefix = format!("; {key}:");
    source.lines().find_map(|line| line.strip_prefix(&prefix)).map(|words| words.split_whitespace().collect())
}

fn read(name: &str, source: &str, machine: &Machine) -> Module {
    text::read(name, source.as_bytes(), machine.model).unwrap_or_else(|report| panic!("{report}"))
}

fn optimised(mut module: Module, machine: &Machine, passes: &[&str]) -> Module {
    let options = Options { whole_program: true, ..Options::new(Level::O2) };
    if passes == ["all"] {
        zsim_opt::optimise(&mut module, machine, &options, &Verifying);
    } else {
        zsim_opt::run_passes(&mut module, machine, &options, &Verifying, passes);
    }
    module
}

/// Runs one case, and says what is wrong with its output.
fn check(input: &Path) -> Result<(), String> {
    let name = input.strip_prefix(root()).unwrap().to_str().unwrap();
    let folder = input.parent().unwrap().file_name().unwrap().to_str().unwrap();
    let source = std::fs::read_to_string(input).unwrap();
    let machine = match setting(&source, "machine") {
        Some(words) => Machine::load(words[0], &Vec::from_iter(words[1..].iter().map(ToString::to_string))).unwrap(),
        None => Machine::preset("z32").unwrap(),
    };

    let before = read(name, &source, &machine);
    let after = optimised(before.clone(), &machine, &setting(&source, "passes").unwrap_or(vec![folder]));
    if before.find("f").is_some() {
        let arguments = match setting(&source, "arguments") {
            Some(words) => words.iter().map(|word| word.parse().unwrap()).collect(),
            None => EDGE_ARGUMENTS.to_vec(),
        };
        assert_same_behaviour(name, &machine, before, after.clone(), &arguments);
    }

    let actual = if after.debug.variables.is_empty() { text::print_code(&after) } else { text::print(&after) };
    let expected = input.with_extension("expected");
    if std::env::var_os("UPDATE_EXPECTED").is_some() {
        std::fs::write(&expected, &actual).unwrap();
    }
    match std::fs::read_to_string(&expected) {
        Ok(text) if text.lines().eq(actual.lines()) => Ok(()),
        Ok(text) => Err(format!("{name} should give\n{text}\nbut gives\n{actual}")),
        Err(error) => Err(format!("{}: {error}", expected.display())),
    }
}

fn cases_in(folder: &Path) -> Vec<PathBuf> {
    entries(folder, |path| path.extension().is_some_and(|ending| ending == "zir"))
}

#[test]
fn every_case_gives_its_expected_output() {
    let cases = entries(&root(), Path::is_dir).into_iter().flat_map(|folder| cases_in(&folder));
    let failures: Vec<String> = cases.filter_map(|case| check(&case).err()).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_pass_has_cases() {
    for pass in zsim_opt::PASSES {
        let folder = root().join(pass);
        assert!(folder.is_dir() && !cases_in(&folder).is_empty(), "`{pass}` has no cases");
    }
}

/// Each divisor has its own multiplier and shifts, so more are tried here than are worth a file each.
#[test]
fn division_by_constants_is_exact() {
    let machine = Machine::preset("z32").unwrap();
    for op in ["udiv", "urem", "sdiv", "srem"] {
        let narrow = [2, 3, 7, 8, 10, 14, 641, 0x7fff_ffff, -7, -8, -0x8000_0000i64].map(|divisor| (32, divisor));
        for (bits, divisor) in narrow.into_iter().chain([(64, 1_000_000_007)]) {
            let source = format!(
                "data @g used size 8 align 8
                function @f(i32 %a, i32 %b) -> i32 used {{
                    %low = zext i32 %a to i128
                    %high = zext i32 %b to i128
                    %spread = mul i128 %high, 0x100010001
                    %mixed = xor i128 %spread, %low
                    %dividend = trunc i128 %mixed to i{bits}
                    %result = {op} i{bits} %dividend, {divisor}
                    store i{bits} %result, @g
                    ret 0
                }}"
            );
            let name = format!("{op} i{bits} by {divisor}");
            let before = read(&name, &source, &machine);
            let after = optimised(before.clone(), &machine, &["division"]);
            assert!(!text::print_code(&after).contains(op), "{name} stays");
            assert_same_behaviour(&name, &machine, before, after, &EDGE_ARGUMENTS);
        }
    }
}
