//! The debugger under a timer that keeps interrupting.

use std::sync::Arc;

use zsim_asm::Executable;
use zsim_debug::{Direction, Location, Motion, Reach, Stride};

use super::{Built, debug, expect, session};
use crate::support::Sandbox;

const TICKING: &str = "#include <zsim.h>
#define TIMER ((volatile unsigned *)__Z_DEVICE_TICK)
volatile int ticks, sink, *volatile pointer = &sink;
__attribute__((noinline)) void count(int by) {
    ticks += by;
    *pointer += 1;
}
__attribute__((interrupt(0))) void tick(void) {
    count(TIMER[4 / sizeof *TIMER]);
    TIMER[0] = PERIOD;
}
__attribute__((noinline)) int work(int n) {
    int total = 100;
    while (sink < n) total += sink > n;
    return total;
}
int main(void) {
    TIMER[0] = PERIOD;
    zsim_enable_interrupts();
    int first = work(30);
    sink = 0;
    int second = work(2);
    if (FAULTS) pointer = 0;
    work(1000 * FAULTS);
    return first + second != 200;
}
";

fn built(base: &str, interrupts: &str, flags: &str) -> Built {
    let machine = format!(
        "extends = '{base}'\ninterrupts = {{ lines = 1, entry = 2{interrupts} }}
         devices.tick = {{ kind = 'timer', origin = 8, line = 0 }}"
    );
    let sandbox = Sandbox::with("main.c", TICKING);
    sandbox.write("m.toml", machine).zsim(&format!("cc --machine m.toml {flags} main.c -o main.elf")).succeeds();
    (Arc::new(Executable::load(sandbox.read_bytes("main.elf")).unwrap()), sandbox)
}

const BUILDS: [(&str, &str, &str); 4] =
    [("z32", "", "-O0"), ("z32", ", bank = 3", "-O2"), ("z16", "", "-O2"), ("zdsp", "", "-O2")];

#[test]
fn a_backtrace_goes_through_a_handler() {
    for (base, bank, level) in BUILDS {
        debug(&built(base, bank, &format!("{level} -g -DPERIOD=400 -DFAULTS=0")), |debugger| {
            expect(
                debugger,
                &[
                    ("break count", ""),
                    ("run", "count (by=1)"),
                    (
                        "backtrace",
                        "#1  tick () at main.c:9\n#2  work (n=30) at main.c:14 [interrupted]\n#3  main () at main.c:20\n",
                    ),
                    ("up 2", "work"),
                    ("print n", "= 30"),
                    ("frame 1", "tick"),
                    ("finish", "work (n=30)"),
                    ("print ticks", "= 1"),
                    ("reverse-continue", "count (by=1)"),
                    ("up", "tick"),
                    ("reverse-finish", "work (n=30)"),
                    ("print ticks", "= 0"),
                    ("print *(unsigned *) 12", "= 0"),
                    ("stepi", "tick ()"),
                    ("print *(unsigned *) 12", "= 1"),
                    ("pipeline", "for line 0"),
                    ("continue", "count (by=1)"),
                ],
            );
        });
    }
}

#[test]
fn a_faults_backtrace_goes_through_a_handler_even_without_debugging_information() {
    for (base, bank, level) in BUILDS {
        let (_, sandbox) = built(base, bank, &format!("{level} -DPERIOD=400 -DFAULTS=1"));
        let trace = "in count\n  called from tick\n  which interrupted work\n  called from main\n";
        let outcome = sandbox.zsim("run main.elf").exits(139);
        let lines = outcome.stderr.lines().map(|line| line.split(" at main.c").next().unwrap().to_owned() + "\n");
        assert!(String::from_iter(lines).contains(trace), "{base} {level}: {}", outcome.stderr);
    }
}

#[test]
fn steps_pass_over_handlers_in_both_directions() {
    for (base, bank, level, period) in [("z32", "", "-O0", 150), ("z32", ", bank = 3", "-O2", 120)] {
        let built = built(base, bank, &format!("{level} -g -DPERIOD={period} -DFAULTS=0"));
        for motion in [Motion::Line(Stride::Into), Motion::Line(Stride::Over), Motion::Instruction(Stride::Over)] {
            let mut session = session(&built);
            session.run_to(&Location::line("main.c", 20), Reach::AnyCall).unwrap();
            if let Motion::Instruction(_) = motion {
                session.run_to(&Location::function("work"), Reach::AnyCall).unwrap();
            }
            let start = session.clock();
            let steps = if let Motion::Instruction(_) = motion { 150 } else { 3 };
            for direction in [Direction::Forwards, Direction::Backwards] {
                for _ in 0..steps {
                    session.go(motion, direction, 1);
                    let names: Vec<String> = session.frames().map(|frame| frame.name.to_string()).collect();
                    assert!(!names.contains(&"tick".to_owned()), "{level} {motion:?} {direction:?}: {names:?}");
                }
                let ticks = session.simulator().interrupt_stats().lines[0].count;
                assert!(direction == Direction::Backwards || ticks > 0, "{level} {motion:?}");
            }
            assert_eq!(session.clock(), start, "{level} {motion:?}");
        }
    }
}
