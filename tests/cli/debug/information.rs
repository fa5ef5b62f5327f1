//! What `-g` writes: it changes no code, unwinds everywhere, and is never wrong.

use std::collections::BTreeMap;

use zsim_isa::TransferKind;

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
                let pc = debugger.session().simulator().pc();
                let (bundle, length) = machine.decode_bundle(&built.0.code, pc).unwrap();
                debugger.execute("stepi").unwrap();
                for part in &bundle.parts {
                    let is_taken = part.guard.is_none() || debugger.session().simulator().pc() != pc + length;
                    match machine.form(part.form).effects.transfer_kind() {
                        Some(TransferKind::Call) if is_taken => depth += 1,
                        Some(TransferKind::Return) if is_taken => depth -= 1,
                        _ => {}
                    }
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
                let up_to_date = listed.lines().filter(|line| !line.ends_with("<a store may be pending>"));
                for (name, value) in up_to_date.filter_map(|line| line.split_once(" = ")) {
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

#[test]
fn variable_length_arrays_have_their_lengths() {
    let source = "__attribute__((noinline)) int last(int n, int m, short table[n][m]) {\nreturn table[n - 1][m - 1];\n}\n\
                  int main(int one) {\nshort grid[one + 1][one + 2];\n\
                  for (int i = 0; i < 6; i++) grid[i / 3][i % 3] = i;\nreturn last(2, 3, grid);\n}\n";
    for preset in PRESETS {
        debug(&build(source, &format!("-g --machine {preset}")), |debugger| {
            expect(debugger, &[("b 2", ""), ("r", ""), ("p table[1]", "= {3, 4, 5}"), ("up", "")]);
            expect(debugger, &[("p grid[1][2]", "= 5"), ("p sizeof grid", "= 12"), ("whatis grid", "short [2][3]")]);
            assert_eq!(debugger.execute("info locals").unwrap(), "grid = {{0, 1, 2}, {3, 4, 5}}\n");
        });
    }
    debug(&build(source, "-g -O2 -flto"), |debugger| {
        expect(debugger, &[("b last", ""), ("r", "")]);
        let answer = debugger.execute("p table[1][1]").unwrap_or_else(|error| error.summary().to_owned());
        assert!(["= 4\n", "is not known here", "optimised out"].iter().any(|it| answer.ends_with(it)), "{answer}");
    });
}

#[test]
fn a_stored_pointer_is_followed_in_its_own_space() {
    let source = "#define FAR __attribute__((address_space(3)))\n\
                  FAR int far[2] = {7, 8}; FAR int *cursor = far + 1; FAR int (*whole)[2] = &far;\nint main(void) {}\n";
    let flags =
        "-g -Wl,--no-gc-sections --set memory.far.space=3 --set memory.far.origin=4096 --set memory.far.bytes=4096";
    debug(&build(source, flags), |debugger| expect(debugger, &[("p *cursor", "= 8"), ("p *whole", "= {7, 8}")]));
}

#[test]
fn a_breakpoint_on_an_inlined_function_is_hit_once_a_call() {
    for (preset, level) in PRESETS.into_iter().flat_map(|preset| [(preset, "-O2"), (preset, "-Os")]) {
        debug(&build(include_str!("cold_call.c"), &format!("-g {level} --machine {preset}")), |debugger| {
            expect(debugger, &[("b grow", ""), ("r", "Breakpoint 1, grow"), ("c", "exited")]);
        });
    }
}
