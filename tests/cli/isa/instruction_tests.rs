//! Runs `riscv-free-tests/`, whose README explains the comments that are read here.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use zsim_asm::Executable;
use zsim_host::Host;
use zsim_isa::{FormId, Machine, PRESETS};
use zsim_sim::{Engine, Simulator};

use crate::support::{Sandbox, repository};

struct Test {
    path: String,
    text: String,
}

fn tests_in(folder: &str) -> Vec<Test> {
    let entries = std::fs::read_dir(repository(&format!("riscv-free-tests/{folder}"))).unwrap();
    let read = |path: String| Test { text: std::fs::read_to_string(&path).unwrap(), path };
    entries.map(|entry| read(entry.unwrap().path().display().to_string())).collect()
}

impl Test {
    fn comments<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        self.text.lines().filter_map(move |line| line.strip_prefix("; ")?.strip_prefix(key)?.strip_prefix(": "))
    }

    /// The flags of each build.
    fn builds(&self) -> Vec<String> {
        let machines =
            self.comments("machines").flat_map(str::split_whitespace).map(|name| format!("--machine {name}"));
        let builds: Vec<_> = machines.chain(self.comments("also").map(str::to_owned)).collect();
        assert!(!builds.is_empty(), "{} names no machine", self.path);
        builds
    }

    fn build(&self, flags: &str) -> Sandbox {
        let anchored = |word: &str| match word.ends_with(".toml") {
            true => repository(&format!("riscv-free-tests/{word}")),
            false => word.to_owned(),
        };
        let flags: Vec<String> = flags.split_whitespace().map(anchored).collect();
        let mut arguments = vec!["cc", "-nostdlib", &self.path, "-o", "test.elf"];
        arguments.extend(flags.iter().map(String::as_str));
        let sandbox = Sandbox::new();
        sandbox.zsim_args(&arguments).succeeds();
        sandbox
    }
}

/// Runs on both engines, with and without translation, and gives the statistics and messages, which must be the same on each.
fn run(sandbox: &Sandbox, status: i32, title: &str) -> (serde_json::Value, String) {
    let [pipeline, interpreted, translated] =
        ["pipeline", "fast --translate never", "fast --translate always"].map(|engine| {
            let outcome = sandbox.zsim(&format!("run test.elf --quiet --engine {engine} --stats-json stats.json"));
            assert_eq!(outcome.status, status, "{title} on {engine}:\n{}", outcome.stderr);
            (serde_json::from_str(&sandbox.read("stats.json")).unwrap(), outcome.stderr)
        });
    assert_eq!([&interpreted, &translated], [&pipeline; 2], "{title}");
    pipeline
}

/// The forms that a program executes with a true guard, or with none.
fn forms_that_run(executable: &Arc<Executable>) -> BTreeSet<FormId> {
    let host = Host::capturing(["test"], Vec::new());
    let mut simulator = Simulator::new(Arc::clone(executable), host, Engine::Pipeline).unwrap();
    let mut forms = BTreeSet::new();
    loop {
        let (issued, stop) = simulator.step_before(u64::MAX);
        if let Some(issued) = issued.filter(|issued| !issued.suppressed) {
            forms.insert(executable.machine.decode(&executable.code, issued.pc).unwrap().0.form);
        }
        if stop.is_some() {
            return forms;
        }
    }
}

#[test]
fn every_instruction_of_every_preset_has_a_test_that_passes() {
    let forms = |preset| {
        let machine = Machine::preset(preset).unwrap();
        machine.forms.iter().map(|form| (machine.name.clone(), form.signature())).collect::<Vec<_>>()
    };
    let mut untested: BTreeSet<_> = PRESETS.into_iter().flat_map(forms).collect();
    for test in ["integer", "control", "memory", "vector"].into_iter().flat_map(tests_in) {
        for flags in test.builds() {
            let sandbox = test.build(&flags);
            run(&sandbox, 0, &format!("{} {flags}", test.path));
            let executable = Arc::new(Executable::load(sandbox.read_bytes("test.elf")).unwrap());
            let machine = &executable.machine;
            for form in forms_that_run(&executable) {
                untested.remove(&(machine.name.clone(), machine.form(form).signature()));
            }
        }
    }
    assert!(untested.is_empty(), "no test runs {untested:?}");
}

#[test]
fn timing_follows_the_rules() {
    for test in tests_in("timing") {
        for flags in test.builds() {
            let (statistics, _) = run(&test.build(&flags), 0, &format!("{} {flags}", test.path));
            for stall in test.comments("stalls").flat_map(str::split_whitespace) {
                let (name, cycles) = stall.split_once('=').unwrap();
                assert_eq!(statistics["stalls"][name].to_string(), cycles, "{name} in {}", test.path);
            }
        }
    }
}

#[test]
fn faults_name_their_cause_instruction_and_line() {
    for test in tests_in("faults") {
        let file = Path::new(&test.path).file_name().unwrap().display();
        for flags in test.builds() {
            run(&test.build(&flags), 0, &format!("{file} {flags}"));
            for (line, number) in test.text.lines().zip(1..) {
                let Some((instruction, fault)) = line.split_once("; fault ") else { continue };
                let [case, status, cause] = fault.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
                let flags = format!("{flags} -DCASE={}", case.trim_end_matches(':'));
                let (_, message) = run(&test.build(&flags), status.parse().unwrap(), &format!("{file} {flags}"));
                for part in [cause, instruction.split_whitespace().next().unwrap(), &format!("{file}:{number}")] {
                    assert!(message.contains(part), "{file} {flags}: no {part:?} in:\n{message}");
                }
            }
        }
    }
}
