//! Optimised code stops where unoptimised code does, as often and in the same order, and shows the same values.

use std::collections::BTreeMap;

use zsim_debug::{Direction, Format, Location, Motion, Session, StopReason, Stride, VariableKind};

use super::{build, debug, expect, session};

const STATEMENTS: &str = include_str!("statements.c");

/// The line that a session is at, and the numbers that its innermost frame holds. `None` is optimised out.
#[derive(Debug, PartialEq)]
struct Stop {
    line: u32,
    values: BTreeMap<String, Option<String>>,
}

fn present_stop(session: &Session) -> Stop {
    let inspector = session.inspector();
    let mut values = BTreeMap::new();
    for variable in
        [VariableKind::Parameter, VariableKind::Local].into_iter().flat_map(|kind| inspector.variables(kind))
    {
        if variable.value.ty().pointee().is_none() {
            let text = (!variable.value.is_optimised_out()).then(|| inspector.format(&variable.value, Format::Natural));
            values.insert(variable.name, text);
        }
    }
    Stop { line: inspector.frame().line.as_ref().unwrap().number, values }
}

/// With a breakpoint on each line that holds a statement.
fn session_at_every_line(flags: &str) -> Session {
    let mut session = session(&build(STATEMENTS, flags));
    for (text, number) in STATEMENTS.lines().zip(1..) {
        // Without optimisation, the `break` of a `case` may have no instruction to stop at.
        if text.starts_with(' ') && (text.contains(';') || text.contains(" (")) && text != "        break;" {
            session.add_breakpoint(&Location::line("main.c", number), None, false).unwrap();
        }
    }
    session
}

fn stops(session: &mut Session, direction: Direction) -> Vec<Stop> {
    let mut stops = Vec::new();
    while let StopReason::Breakpoint { .. } = session.go(Motion::Continue, direction, 1) {
        stops.push(present_stop(session));
    }
    stops
}

fn lines(stops: &[Stop]) -> Vec<u32> {
    stops.iter().map(|stop| stop.line).collect()
}

fn compare_with_unoptimised(level: &str, preset: &str) {
    let plain = stops(&mut session_at_every_line(&format!("-g -O0 --machine {preset}")), Direction::Forwards);
    let mut session = session_at_every_line(&format!("-g {level} --machine {preset}"));
    let optimised = stops(&mut session, Direction::Forwards);
    assert_eq!(lines(&optimised), lines(&plain));

    let (mut known, mut all) = (0, 0);
    for (number, (plain, optimised)) in plain.iter().zip(&optimised).enumerate() {
        for (name, value) in &optimised.values {
            all += 1;
            known += usize::from(value.is_some());
            assert!(
                value.is_none() || *value == plain.values[name],
                "{name} at stop {number}: {optimised:?}, {plain:?}"
            );
        }
    }
    // A variable has no value at the line that gives it its first, which accounts for a tenth of them here.
    assert!(known * 4 > all * 3, "only {known} of {all} values are known");

    let mut backwards = stops(&mut session, Direction::Backwards);
    backwards.reverse();
    assert_eq!(backwards, optimised);
}

#[test]
fn every_line_stops_once_for_each_time_that_it_runs() {
    compare_with_unoptimised("-O2", "z32");
}

#[test]
fn so_does_small_code_on_a_narrow_machine() {
    compare_with_unoptimised("-Os", "z16");
}

#[test]
fn so_does_much_unrolled_code() {
    compare_with_unoptimised("-O3", "z24");
}

#[test]
fn a_counter_that_became_a_pointer_can_be_printed_and_tested() {
    // A pipelined trip stops at its store, and by then the shift has overwritten the product.
    for (flags, product) in [("-g -O2", "<optimised out>"), ("-g -O2 -fno-modulo-sched", "= 15\n")] {
        debug(&build(STATEMENTS, flags), |debugger| {
            expect(
                debugger,
                &[("break 28 if i == 9", ""), ("run", "reduced ("), ("p i", "= 9\n"), ("p product", product)],
            );
            expect(debugger, &[("p from[i]", "= 3\n"), ("p count", "= 11\n"), ("up", ""), ("p five", "= 5\n")]);
        });
    }
}

#[test]
fn a_function_stops_once_for_each_call_however_it_was_compiled() {
    for (function, calls) in [("clamp", 11), ("divisor", 4), ("report", 5)] {
        let mut session = session(&build(STATEMENTS, "-g -O2"));
        session.add_breakpoint(&Location::function(function), None, false).unwrap();
        assert_eq!(stops(&mut session, Direction::Forwards).len(), calls, "{function}");
    }
}

#[test]
fn steps_follow_the_source_and_reverse_steps_retrace_them() {
    let mut session = session(&build(STATEMENTS, "-g -O2"));
    session.run_to(&Location::function("inlined"), zsim_debug::Reach::AnyCall).unwrap();
    let mut step = |stride, direction| {
        session.go(Motion::Line(stride), direction, 1);
        present_stop(&session).line
    };
    // The first sample is 3, which `clamp` leaves alone.
    assert_eq!([(); 8].map(|()| step(Stride::Into, Direction::Forwards)), [44, 45, 34, 36, 38, 46, 44, 45]);
    assert_eq!([(); 3].map(|()| step(Stride::Over, Direction::Forwards)), [46, 44, 45]);
    assert_eq!([(); 3].map(|()| step(Stride::Over, Direction::Backwards)), [44, 46, 45]);
    assert_eq!([(); 8].map(|()| step(Stride::Into, Direction::Backwards)), [44, 46, 38, 36, 34, 45, 44, 43]);
}

#[test]
fn memory_can_always_be_printed_and_watched() {
    let source = "int total, steady = 7;\nvolatile int count = 4, port;\n\
                  __attribute__((noinline)) void add(int n) {\n\
                  for (int i = 0; i < n; i++) {\ntotal += port + i;\n}\n}\n\
                  static inline int sum(int at) {\nint cells[3] = {5, 6, count};\nreturn cells[at];\n}\n\
                  int *volatile both[] = {&total, &steady};\n\
                  int main(void) {\nadd(count);\nreturn sum(port) + !both[0];\n}\n";
    debug(&build(source, "-g -O2"), |debugger| {
        expect(
            debugger,
            &[("tbreak 5 if i == 3", ""), ("run", "add ("), ("p steady", "= 7\n"), ("p &total", "<total>")],
        );
        expect(debugger, &[("p total", " <a store may be pending>\n"), ("watch total", ""), ("c", "New value = 6\n")]);
        expect(debugger, &[("tbreak 10", ""), ("c", "sum ("), ("p total", "= 6\n"), ("p cells", "= {5, 6, 4}\n")]);
    });
}
