//! Bundles, hardware loops, further registers and caches in the debugger.

use std::sync::Arc;

use zsim_asm::Executable;
use zsim_debug::{Direction, Motion, Stride};

use super::{Built, build, debug, expect, session};
use crate::support::Sandbox;

const SUM: &str = ".globl _start
_start: mov i0, items
    mov r2, 3
    loop 4, done
    ld r1, [i0], 4 ||
        add r3, 1
    mac a0, r1, r2
done: blt r3, 4, _start
    mov r0, 0
    halt
.data
items: .long 1, 2, 3, 4
";

fn assembled(machine: &str) -> Built {
    let sandbox = Sandbox::with("a.s", SUM);
    sandbox.write("m.toml", machine).zsim("cc --machine m.toml -nostdlib a.s -o a.elf").succeeds();
    (Arc::new(Executable::load(sandbox.read_bytes("a.elf")).unwrap()), sandbox)
}

#[test]
fn a_bundle_is_one_instruction_with_a_line_for_each_part() {
    let built = assembled("extends = 'zdsp'");
    let listing = built.1.zsim_args(&["debug", "a.elf", "--batch", "-ex", "disassemble /s _start"]);
    listing.succeeds().stdout_has("5\t    ld r1, [i0], 4 ||\n6\t        add r3, 1\n   0x");
    debug(&built, |debugger| {
        expect(
            debugger,
            &[
                ("break a.s:6", "Breakpoint 1"),
                ("run", "Breakpoint 1"),
                ("info registers", "with 4 to run"),
                ("stepi", "mac a0, r1, r2"),
                ("print $r1 + $r3", "= 2"),
                ("pipeline", "ld r1, [i0], 4 || add r3, 1"),
                ("continue", "Breakpoint 1"),
                ("print $lc0", "= 3"),
                ("reverse-stepi", "mac a0, r1, r2"),
                ("print $lc0", "= 4"),
                ("delete 1", ""),
                ("until", "<done>"),
                ("print $a0", "= 30"),
                ("info cycles", "15  operations"),
            ],
        );
    });
}

#[test]
fn a_register_of_any_file_is_printed_set_and_watched() {
    debug(&assembled("extends = 'zdsp'"), |debugger| {
        expect(
            debugger,
            &[
                ("watch $a0", "Watchpoint 1"),
                ("rwatch $a0", "error: a register can only be watched for changes"),
                ("continue", "Old value = 0\nNew value = 3"),
                ("continue", "Old value = 3\nNew value = 9"),
                ("reverse-continue", "The next instruction makes it 9"),
                ("set $a0 = -5000000000", ""),
                ("set $lc0 = 1", ""),
                ("info registers", "a0 fffffffed5fa0e00"),
                ("continue", "New value = -4999999994"),
                ("print $a7", "error: '$a7' is not a register"),
            ],
        );
    });
}

#[test]
fn misses_are_shown_and_come_again_after_going_back() {
    let built = assembled(
        "extends = 'zdsp'
         cache.code = { bytes = 16, line = 8, ways = 1, miss = 100 }
         cache.data = { bytes = 16, line = 8, ways = 1, miss = 3 }
         memory.data.cached = true",
    );
    debug(&built, |debugger| {
        expect(debugger, &[("tick", "Cycle 0: fetch stall of mov i0"), ("stepi", ""), ("pipeline", "cccc~cccc")]);
    });

    let mut session = session(&built);
    let mut step = |direction| {
        session.go(Motion::Instruction(Stride::Into), direction, 1);
        (session.clock(), session.simulator().stats())
    };
    let forwards: Vec<_> = (0..12).map(|_| step(Direction::Forwards)).collect();
    let backwards: Vec<_> = (0..11).map(|_| step(Direction::Backwards)).collect();
    assert!(backwards.iter().eq(forwards[..11].iter().rev()));
    assert!(forwards[1..].iter().all(|moment| *moment == step(Direction::Forwards)));
}

const DOT: &str = "short a[40], b[40];
__attribute__((noinline)) long long dot(int n) {
    long long sum = 0;
    for (int i = 0; i < n; i++)
        sum += (long long)a[i] * b[i];
    return sum;
}
volatile int count = 40;
int main(void) {
    for (int i = 0; i < count; i++) a[i] = i, b[i] = 2;
    return dot(count) != 1560;
}
";

#[test]
fn a_compiled_loop_stops_once_for_each_trip() {
    debug(&build(DOT, "-O2 -g --machine zdsp"), |debugger| {
        expect(
            debugger,
            &[
                ("break 5", "Breakpoint 1"),
                ("run", "dot (n=40)"),
                ("continue 10", "Breakpoint 1"),
                ("print sum", "= 90"),
                ("reverse-continue", "Breakpoint 1"),
                ("print sum", "= 72"),
                ("backtrace", "#1  main () at main.c:11"),
                ("delete 1", ""),
                ("finish", "= 1560"),
                ("break 5", ""),
                ("ignore 2 1000", ""),
                ("run", "exited with status 0"),
                ("info breakpoints", "   40  "),
            ],
        );
    });
}
