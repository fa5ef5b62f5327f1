//! Each pass on the files in `passes/PASS`.
//!
//! `CASE.mir` is the input. It goes through the pipeline under the verifier and the checker, with no optional pass but
//! the one under test, or those after `; passes:`. An input that has no virtual register joins the pipeline at the late
//! passes. `CASE.expected` has the code after the first run of the pass that changes anything, and before it too if
//! earlier passes have been at work. A case that the pass must leave alone says `; unchanged`.
//!
//! With `UPDATE_EXPECTED=1` in the environment, the expected files are written instead. Read what has changed.

use std::path::Path;
use std::sync::Mutex;

use zsim_back::PASSES;
use zsim_back::standalone::Standalone;
use zsim_ir::Module;
use zsim_ir::pass::Observer;
use zsim_isa::Machine;

use crate::{cases_in, check_all, folder, machine_for, parse, setting};

struct Recorder<'a> {
    enabled: Vec<&'a str>,
    /// Each pass that has run, with the code after it.
    runs: Mutex<Vec<(String, String)>>,
}

impl Observer for Recorder<'_> {
    fn enabled(&self, pass: &str, _function: &str) -> bool {
        self.enabled.contains(&pass)
    }

    fn after(&self, pass: &str, _function: &str, text: &dyn Fn() -> String) {
        self.runs.lock().unwrap().push((pass.to_owned(), text()));
    }

    fn verify(&self) -> bool {
        true
    }
}

fn check(case: &Path) -> Result<(), String> {
    let pass = case.parent().unwrap().file_name().unwrap().to_str().unwrap();
    let source = std::fs::read_to_string(case).unwrap();
    let machine = machine_for(case, &source);
    let mut module = Module::new(machine.model);
    let function = parse(&source, &machine, &mut module)?;
    let input = function.to_text(&machine, &module);

    let enabled = setting(&source, "passes").unwrap_or(pass).split_whitespace().collect();
    let recorder = Recorder { enabled, runs: Mutex::new(vec![("input".to_owned(), input.clone())]) };
    Standalone::new(&machine, &module).run_passes(function, &recorder).map_err(|report| report.to_string())?;
    let runs = recorder.runs.into_inner().unwrap();
    for (_, text) in &runs {
        check_round_trip(text, &machine)?;
    }

    let own_runs: Vec<_> =
        runs.windows(2).filter(|pair| pair[1].0 == pass).map(|pair| (&pair[0].1, &pair[1].1)).collect();
    let change = own_runs.iter().find(|(before, after)| before != after);
    if change.is_none() != source.lines().any(|line| line == "; unchanged") {
        return Err(format!("`{pass}` should {}have changed\n{input}", if change.is_some() { "not " } else { "" }));
    }
    let &(before, after) = change.or(own_runs.first()).ok_or("the pass did not run")?;
    if *before == input || before == after {
        compare_with_expected(case, after)
    } else {
        compare_with_expected(case, &format!("; before\n{before}\n; after\n{after}"))
    }
}

fn check_round_trip(text: &str, machine: &Machine) -> Result<(), String> {
    let mut module = Module::new(machine.model);
    let again = parse(text, machine, &mut module)?.to_text(machine, &module);
    if again == text { Ok(()) } else { Err(format!("\n{text}\nreads back as\n{again}")) }
}

fn compare_with_expected(case: &Path, actual: &str) -> Result<(), String> {
    let path = case.with_extension("expected");
    if std::env::var_os("UPDATE_EXPECTED").is_some() {
        std::fs::write(&path, actual).unwrap();
    }
    let expected = std::fs::read_to_string(&path).map_err(|error| format!("no expected output: {error}"))?;
    if expected.lines().eq(actual.lines()) {
        Ok(())
    } else {
        Err(format!("it should give\n{expected}\nbut gives\n{actual}"))
    }
}

#[test]
fn every_pass_gives_the_expected_output_for_its_cases() {
    let mut cases = Vec::new();
    for pass in PASSES {
        let own = cases_in(&folder("passes").join(pass));
        assert!(!own.is_empty(), "`{pass}` has no cases");
        cases.extend(own);
    }
    check_all(&cases, check);
}
