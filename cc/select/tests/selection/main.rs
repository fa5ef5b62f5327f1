//! Each pass on small files of IR, in a folder named after it.
//!
//! `CASE.zir` is the input, and `CASE.expected` is what the pass must make of its function `@f`. Every case is verified
//! after each pass. If `@f` takes two `i32` and returns one, the interpreter also runs it before and after legalising,
//! and must see no difference. A case may start with `; machine: NAME KEY=VALUE ...`, where the name is a preset or a file
//! beside it. The default is `z32`.
//!
//! With `UPDATE_EXPECTED=1` in the environment, the expected files are written instead. Read what has changed.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use zsim_host::Host;
use zsim_ir::interp::{self, Checks};
use zsim_ir::pass::Observer;
use zsim_ir::{Module, Type, text};
use zsim_isa::Machine;
use zsim_select::{Goal, Job, PASSES, Target};

const ARGUMENTS: [i32; 10] = [0, 1, 2, 5, 31, 255, -1, -129, i32::MAX, i32::MIN];

/// Keeps the code after one pass.
struct Recorder<'a> {
    pass: &'a str,
    text: Mutex<String>,
}

impl Observer for Recorder<'_> {
    fn after(&self, pass: &str, _function: &str, text: &dyn Fn() -> String) {
        if pass == self.pass {
            *self.text.lock().unwrap() = text();
        }
    }

    fn verify(&self) -> bool {
        true
    }
}

fn machine_for(case: &Path, source: &str) -> Machine {
    let setting = source.lines().find_map(|line| line.strip_prefix("; machine:")).unwrap_or("z32");
    let mut words = setting.split_whitespace().map(str::to_owned);
    let mut name = words.next().unwrap();
    if name.ends_with(".toml") {
        name = case.with_file_name(name).to_str().unwrap().to_owned();
    }
    Machine::load(&name, &words.collect::<Vec<_>>()).unwrap()
}

/// The bytes of what `@f` gives for each pair of arguments.
fn results(machine: &Machine, module: Module) -> Vec<u8> {
    let mut driver =
        format!("data @results used size {} align 4\nfunction @main() -> i32 {{\n", 4 * ARGUMENTS.len().pow(2));
    for (number, (a, b)) in ARGUMENTS.iter().flat_map(|a| ARGUMENTS.iter().map(move |b| (a, b))).enumerate() {
        writeln!(driver, "%r{number} = call i32 @f(i32 {a}, i32 {b})\nstore i32 %r{number}, @results+{}", 4 * number)
            .unwrap();
    }
    let driver = text::read("driver", (driver + "ret 0\n}").as_bytes(), machine.model).unwrap();
    let linked = zsim_ir::link::link(machine.model, [module, driver]).unwrap();
    let options = interp::Options { entry: "main", checks: Checks::Off, ..Default::default() };
    let outcome = interp::run(&linked, machine, &mut Host::capturing(["test"], Vec::new()), &options);
    assert_eq!(outcome.end, Ok(0));
    outcome.globals.into_iter().find(|global| Some(global.symbol) == linked.find("results")).unwrap().bytes
}

/// A form's number, as in `"adc#56"`, changes whenever the machine gains a form.
fn without_form_numbers(text: &str) -> String {
    text.split('#')
        .enumerate()
        .map(|(index, part)| if index == 0 { part } else { part.trim_start_matches(char::is_numeric) })
        .collect()
}

fn check(pass: &str, case: &Path) -> Result<(), String> {
    let source = std::fs::read_to_string(case).unwrap();
    let machine = machine_for(case, &source);
    let mut module = text::read("case", source.as_bytes(), machine.model).map_err(|report| report.to_string())?;
    zsim_select::declare_support(&mut module);
    let symbol = module.find("f").unwrap();
    let function = module.functions[symbol].as_deref().unwrap();
    let job = Job { target: &Target::new(&machine), module: &module, symbol, goal: Goal::Speed };

    let recorder = Recorder { pass, text: Mutex::default() };
    job.lower(function, &recorder).map_err(|report| report.to_string())?;
    let actual = without_form_numbers(&recorder.text.into_inner().unwrap());

    if function.params.iter().map(|param| param.ty).eq([Type::I32; 2]) && function.results[..] == [Type::I32] {
        let mut legal = module.clone();
        legal.functions[symbol] = Some(job.legalised(function).unwrap().into());
        if results(&machine, legal) != results(&machine, module.clone()) {
            return Err(format!("it behaves differently as\n{actual}"));
        }
    }

    let path = case.with_extension("expected");
    if std::env::var_os("UPDATE_EXPECTED").is_some() {
        std::fs::write(&path, &actual).unwrap();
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
    let mut failures = Vec::new();
    for pass in PASSES {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/selection").join(pass);
        let mut cases: Vec<PathBuf> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
        cases.retain(|path| path.extension().is_some_and(|ending| ending == "zir"));
        cases.sort();
        assert!(!cases.is_empty(), "`{pass}` has no cases");
        for case in cases {
            failures.extend(check(pass, &case).err().map(|failure| format!("{}: {failure}", case.display())));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
