//! The counter of a loop whose trips overlap is that of the trip at which the debugger has stopped.

use zsim_debug::{Direction, Format, Location, Motion, StopReason, VariableKind};

use super::{build, session};

const MOST_TRIPS: i32 = 12;

/// `body` takes lines 4 and 5. The loop runs for each count from 1 up.
fn program(body: &str) -> String {
    format!(
        "int samples[24], total; short scaled[24]; volatile int gain = 5, most = {MOST_TRIPS};\n\
         __attribute__((noinline)) int scale(short *to, const int *from, int count, int gain) {{ int sum = 0;\n\
         for (int i = 0; i < count; i++) {{\n{body}\n}}\nreturn sum;\n}}\n\
         int main(void) {{\nfor (int k = 0; k < 24; k++) samples[k] = k + 100;\n\
         for (int count = 1; count <= most; count++) total += scale(scaled, samples, count, gain);\n}}\n"
    )
}

/// What a local variable is at each stop on a line. `None` is optimised out.
fn values_at(source: &str, preset: &str, line: u32, name: &str) -> Vec<Option<i32>> {
    let built = build(source, &format!("-g -O2 --machine {preset}"));
    let mut session = session(&built);
    session.add_breakpoint(&Location::line("main.c", line), None, false).unwrap();
    let mut values = Vec::new();
    while let StopReason::Breakpoint { .. } = session.go(Motion::Continue, Direction::Forwards, 1) {
        let inspector = session.inspector();
        let value = inspector.variables(VariableKind::Local).into_iter().find(|it| it.name == name).unwrap().value;
        values.push((!value.is_optimised_out()).then(|| inspector.format(&value, Format::Natural).parse().unwrap()));
    }
    values
}

fn counters() -> Vec<Option<i32>> {
    (1..=MOST_TRIPS).flat_map(|count| 0..count).map(Some).collect()
}

const SCALING: &str = "int product = from[i] * gain;\nto[i] = product >> 1;";

#[test]
fn every_trip_shows_its_own_counter() {
    for preset in ["z32", "zdsp"] {
        for line in [4, 5] {
            assert_eq!(values_at(&program(SCALING), preset, line, "i"), counters(), "{preset}, line {line}");
        }
    }
}

#[track_caller]
fn assert_right_or_unknown(shown: &[Option<i32>], right: &[Option<i32>], place: &str) {
    assert_eq!(shown.len(), right.len(), "{place}");
    assert!(shown.iter().zip(right).all(|(shown, right)| shown.is_none() || shown == right), "{place}: {shown:?}");
}

#[test]
fn no_trip_shows_the_values_of_another() {
    let bodies = [
        "int product = from[i] * gain;\nsum += product >> 1;",
        "int product = from[2 * i] * from[2 * i + 1];\nto[count - i] = product >> 1;",
        "int product = from[i] * gain;\nto[i] = product > 520 ? 520 : product;",
    ];
    let products: Vec<_> = counters().into_iter().map(|i| Some((i? + 100) * 5)).collect();
    for preset in ["z32", "zdsp"] {
        assert_right_or_unknown(&values_at(&program(SCALING), preset, 5, "product"), &products, preset);
        for body in bodies {
            let shown = values_at(&program(body), preset, 5, "i");
            assert_right_or_unknown(&shown, &counters(), &format!("{preset}, {body}"));
        }
    }
}
