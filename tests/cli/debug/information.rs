//! What `-g` writes: it changes no code, unwinds everywhere, and is never wrong.

use std::collections::BTreeMap;

use zsim_isa::Action;

use super::{Built, TOUR, build, debug, expect};
use crate::support::PRESETS;

const OPTIMISED: &str = include_str!("optimised.c");

#[test]
fn g_never_changes_the_code_or_the_data() {
    let image = |(executable, _): Built| {
        (
            executable.code.clone(),
            executable.segments.iter().map(|it| (it.address, it.bytes.clone())).collect::<Vec<_>>(),
        )
    };
    for (level, preset) in
        ["-O0", "-O1", "-O2", "-O3", "-Os", "-O2", "-O2"].into_iter().zip(PRESETS.into_iter().cycle())
    {
        for source in [TOUR, OPTIMISED] {
            let [plain, described] =
                ["", "-g"].map(|flag| image(build(source, &format!("{flag} {level} --machine {preset}"))));
            assert!(plain == described, "{level} on {preset}");
        }
    }
}

/// The depth comes from counting calls and returns.
#[test]
fn every_instruction_unwinds_to_main() {
    let source = TOUR.replace("!setjmp(out)", "total < 0");
    for (preset, level) in PRESETS.into_iter().flat_map(|preset| [(preset, "-O0"), (preset, "-O2")]) {
        let built = build(&source, &format!("-g {level} --machine {preset}"));
        let (machine, main) = (&built.0.machine, built.0.symbol("main").unwrap().address);
        debug(&built, |debugger| {
            expect(debugger, &[(&format!("until *{main:#x}"), "main")]);
            let mut depth = 1;
            while depth > 0 {
                let trace = debugger.execute("bt 99").unwrap();
                let frames = trace.lines().filter(|line| !line.ends_with("[inlined]"));
                assert!(
                    frames.count() == depth && trace.contains(" main ("),
                    "{level} on {preset}, {depth} deep:\n{trace}"
                );
                let pc = debugger.simulator().pc();
                let (instruction, length) = machine.decode(&built.0.code, pc).unwrap();
                debugger.execute("stepi").unwrap();
                let is_taken = instruction.guard.is_none() || debugger.simulator().pc() != pc + length;
                match machine.form(instruction.form).action {
                    Action::Call if is_taken => depth += 1,
                    Action::Return if is_taken => depth -= 1,
                    _ => {}
                }
            }
        });
    }
}

/// At each call of `probe`, every scalar in every frame, by frame number and name.
fn probed(built: &Built) -> Vec<BTreeMap<String, String>> {
    debug(built, |debugger| {
        let mut stops = Vec::new();
        expect(debugger, &[("break probe", "")]);
        while debugger.execute("continue").unwrap().contains("Breakpoint") {
            let mut values = BTreeMap::new();
            while let Ok(frame) = debugger.execute("up") {
                let function = frame.split_whitespace().nth(1).unwrap();
                let listed = debugger.execute("info args").unwrap() + &debugger.execute("info locals").unwrap();
                for (name, value) in listed.lines().filter_map(|line| line.split_once(" = ")) {
                    let parts = value.trim_matches(['{', '}']).split(", ").enumerate();
                    values.extend(parts.map(|(index, part)| (format!("{function} {name} {index}"), part.to_owned())));
                }
            }
            stops.push(values);
        }
        stops
    })
}

#[test]
fn an_optimised_variable_is_right_or_optimised_out() {
    for preset in PRESETS {
        let [plain, optimised] =
            ["-O0", "-O2"].map(|level| probed(&build(OPTIMISED, &format!("-g {level} --machine {preset}"))));
        assert_eq!((plain.len(), optimised.len()), (15, 15));
        let mut known = 0;
        for (stop, (plain, optimised)) in plain.iter().zip(&optimised).enumerate() {
            for (name, value) in optimised.iter().filter(|(_, value)| !value.contains("optimised out")) {
                assert_eq!(value, &plain[name], "{name} at stop {stop} on {preset}");
                known += 1;
            }
        }
        assert!(known > 60, "only {known} values are known on {preset}");
    }
}
