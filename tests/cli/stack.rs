//! `zsim stack`. The depths of the assembly programs are read off their text, and C is held to measured peaks.

use serde_json::Value;

use crate::support::{PRESETS, Sandbox, repository};

fn report_of(sandbox: &Sandbox, command: &str, arguments: &str) -> Value {
    sandbox.zsim(&format!("{command} -q --json report.json {arguments}")).succeeds();
    serde_json::from_str(&sandbox.read("report.json")).unwrap()
}

/// What the entry point's stack needs, if that has a bound.
fn bound(sandbox: &Sandbox, arguments: &str) -> Option<u64> {
    report_of(sandbox, "stack", arguments)["entries"][0]["total"].as_u64()
}

fn peak(sandbox: &Sandbox, arguments: &str) -> u64 {
    report_of(sandbox, "profile", arguments)["peak_stack"].as_u64().unwrap()
}

/// `body` follows the entry point's setting of `sp`. A line `function NAME` starts a typed function.
pub fn assembly(machine: &str, body: &str) -> Sandbox {
    let lines = body.lines().map(|line| match line.trim().strip_prefix("function ") {
        Some(name) => format!(".globl {name}\n.type {name}, @function\n{name}:\n"),
        None => format!("{line}\n"),
    });
    let sandbox =
        Sandbox::with("a.s", format!(".globl _start\n_start: mov sp, __stack_top\n{}", String::from_iter(lines)));
    sandbox.write("m.toml", machine).zsim("cc --machine m.toml -nostdlib a.s -o a.elf").succeeds();
    sandbox
}

#[test]
fn a_tail_call_reuses_its_callers_stack() {
    let sandbox = assembly(
        "extends = 'z32'",
        "call outer\n mov r0, 0\n halt
         function outer
         mov m0, -48\n st lr, [sp += m0]\n call small\n ld lr, [sp]\n add sp, 48\n jmp large
         function small
         add sp, -16\n add sp, 16\n ret
         function large
         add sp, -80\n add sp, 80\n ret",
    );
    assert_eq!([bound(&sandbox, "a.elf"), Some(peak(&sandbox, "a.elf"))], [Some(80); 2]);
    sandbox.zsim("stack a.elf").succeeds().stdout_has("    0      0  outer\n   80     80  large\n");
    sandbox.zsim("stack a.elf --limit 80").succeeds().stderr_has("within its limit");
    sandbox.zsim("stack a.elf --limit 79").exits(1).stderr_has("it may need 80");
}

#[test]
fn guarded_frames_and_steps_kept_across_calls_are_followed() {
    let sandbox = assembly(
        "extends = 'z32'",
        "mov m1, -32\n call leaf\n st lr, [sp += m1]\n call sometimes\n halt
         function leaf
         ret
         function sometimes
         cmp.eq p1, r0, 0\n (p1) mov m0, -16\n add r1, 1\n (p1) st lr, [sp += m0]\n (p1) call more
         (p1) ld lr, [sp]\n (p1) add sp, 16\n ret
         function more
         add sp, -8\n add sp, 8\n ret",
    );
    assert_eq!(bound(&sandbox, "a.elf"), Some(32 + 16 + 8));
}

#[test]
fn any_addressing_mode_and_any_part_of_a_bundle_may_move_sp() {
    let sandbox = assembly(
        "extends = 'zdsp'",
        "add r0, 1 || st r1, [sp], -24\n st r1, [sp + -100]\n call inner\n halt
         function inner
         ld r2, [i0] || st r1, [sp], -8\n ld r1, [sp], 8 || ret",
    );
    assert_eq!(bound(&sandbox, "a.elf"), Some(32));
}

#[test]
fn a_loop_that_pushes_has_no_bound() {
    for (machine, pushes) in
        [("z32", "1: add sp, -4\n (p0) jmp 1b"), ("zdsp", "loop r0, 1f\n add sp, -4\n1: add r0, 1")]
    {
        let sandbox = assembly(&format!("extends = '{machine}'"), &format!("{pushes}\n halt"));
        sandbox.zsim("stack a.elf --limit 100000").exits(1).stderr_has("allocates at run time");
    }
}

#[test]
fn handlers_add_to_every_stack_and_those_that_nest_add_up() {
    let handler = |line: u32, bytes: u32, work: &str| {
        format!("function __interrupt_{line}\n add sp, -{bytes}\n {work}\n add sp, {bytes}\n reti\n")
    };
    let handlers =
        handler(0, 16, "") + &handler(1, 24, "") + &handler(2, 100, "ei\n di") + &handler(3, 200, "call opens");
    let sandbox = assembly(
        "extends = 'z32'\ninterrupts = { lines = 4, entry = 1 }",
        &format!(
            "add sp, -4\n mov i0, task\n halt\n{handlers}function opens\n ei\n ret\nfunction task\n add sp, -40\n1: jmp 1b"
        ),
    );
    sandbox.zsim("stack a.elf --limit 99999").exits(1).stderr_has("its own line can interrupt it");
    let once = "--recursion __interrupt_2=1 --recursion __interrupt_3=1";
    assert_eq!(bound(&sandbox, "a.elf --recursion __interrupt_2=3 --recursion __interrupt_3=1"), Some(4 + 324 + 200));
    let report = report_of(&sandbox, "stack", &format!("a.elf --task task {once}"));
    let totals: Vec<_> =
        report["entries"].as_array().unwrap().iter().map(|entry| entry["total"].as_u64().unwrap()).collect();
    assert_eq!(totals, [4 + 324, 16, 24, 100, 200, 40 + 324]);
    sandbox
        .zsim(&format!("stack a.elf --task task=364 --limit 328 {once}"))
        .succeeds()
        .stdout_has("line 3, which can be interrupted");
    sandbox.zsim(&format!("stack a.elf --task task=363 {once}")).exits(1).stderr_has("'task' is over its limit");
}

#[test]
fn an_endless_function_may_be_called_through_a_pointer_unless_it_is_named_as_a_task() {
    let sandbox = assembly(
        "extends = 'z32'",
        "add sp, -16\n mov i1, fatal\n call switches\n ld i0, [i2]\n call i0\n halt
         function switches
         ld sp, [i0]\n ret
         function fatal
         add sp, -400\n halt",
    );
    assert_eq!([bound(&sandbox, "a.elf"), bound(&sandbox, "a.elf --task fatal")], [Some(416), Some(16)]);
}

const RECURSIVE: &str = r#"
#define APART __attribute__((noinline))
volatile int sink;
APART void leaf(void) { volatile char room[200]; room[0] = 1; }
void pong(int depth);
APART void ping(int depth) { if (depth > 1) pong(depth); else leaf(); sink++; }
APART void pong(int depth) { volatile char room[40]; room[0] = 1; ping(depth - 1); sink++; }
int main(void) { ping(7 + sink); return 0; }
"#;

#[test]
fn recursion_is_named_and_fails_a_limit_until_it_is_bounded() {
    let sandbox = Sandbox::with("a.c", RECURSIVE);
    sandbox.zsim("stack a.c").succeeds().stdout_has("unbounded").stdout_has("recursion, ping > pong > ping");
    sandbox.zsim("stack a.c --limit 1000000").exits(1).stderr_has("has no bound").stderr_has("--recursion ping=");
    assert_eq!(bound(&sandbox, "a.c --recursion ping=7"), Some(peak(&sandbox, "a.c")));
    assert_eq!(bound(&sandbox, "a.c --recursion pong=6"), Some(peak(&sandbox, "a.c")));
    sandbox.zsim("stack a.c --recursion pign=7").exits(1).stderr_has("did you mean 'ping'");
    sandbox.zsim("stack a.c --recursion ping=0").exits(1).stderr_has("at least 1");
    sandbox.zsim("stack a.c --recursion ping=many").exits(2).stderr_has("not a whole number");
}

#[test]
fn allocation_at_run_time_is_named_and_can_be_bounded() {
    let source = "volatile int size = 1000;
        __attribute__((noinline)) int sized(void) { volatile char room[size]; room[0] = 0; return room[0]; }
        int main(void) { return sized(); }";
    let sandbox = Sandbox::with("a.c", source);
    for preset in PRESETS {
        let program = format!("a.c --machine {preset}");
        sandbox
            .zsim(&format!("stack {program} --limit 9999"))
            .exits(1)
            .stderr_has("sized allocates at run time, at a.c:2");
        let excess = bound(&sandbox, &format!("{program} --allocates sized=1008")).unwrap() - peak(&sandbox, &program);
        assert!(excess <= 16, "{preset}: {excess}");
    }
}

const POINTERS: &str = r#"
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#define APART __attribute__((noinline))
volatile int sink;
static jmp_buf escape;
APART int small(int n) { return printf("%d %f\n", n + atoi("1"), strtod("2.5", 0)); }
APART int large(int n) { volatile char room[1500]; room[n] = 1; longjmp(escape, room[n]); }
static int (*const commands[])(int) = {small, large};
APART int dispatch(int n) { return commands[n](n); }
APART int choose(int n) {
    switch (n) {
    case 0: return sink; case 1: return sink + 3; case 2: return sink * 5; case 3: return sink ^ 7; case 4: return -sink;
    case 5: return dispatch(sink); case 6: return dispatch(sink + 1); case 7: return sink / 3; case 8: return sink << 2;
    }
    return 0;
}
__attribute__((constructor)) static void early(void) { sink = 0; }
int main(void) {
    if (!setjmp(escape)) for (int i = 0; i < 9; i++) choose(i + sink);
    return 0;
}
"#;

#[test]
fn a_pointer_reaches_every_function_whose_address_is_taken() {
    let sandbox = Sandbox::with("a.c", POINTERS);
    for flags in ["-O0", "-O2", "-Os --machine z16", "-O2 --machine z24"] {
        sandbox.zsim(&format!("cc {flags} a.c -o a.elf")).succeeds();
        let (bound, peak) = (bound(&sandbox, "a.elf -- one two"), peak(&sandbox, "a.elf -- one two"));
        assert!(bound >= Some(peak), "{flags}: {bound:?} against {peak}");
        sandbox.zsim("stack a.elf").succeeds().stdout_has("from dispatch\n    to early, large, small\n");
    }
    sandbox.zsim("stack a.elf --calls dispatch=").succeeds();
    assert!(bound(&sandbox, "a.elf --calls dispatch=") < Some(1500));

    sandbox.zsim("strip --strip-debug a.elf").succeeds();
    sandbox.zsim("stack a.elf --limit 99999").exits(1).stderr_has("has no bound");
    sandbox.zsim("strip a.elf").succeeds();
    sandbox.zsim("stack a.elf").exits(1).stderr_has("stripped");
}

#[test]
fn the_arguments_are_counted_however_the_stack_is_aligned() {
    let sandbox = Sandbox::with("a.c", "int main(void) { return 0; }");
    for machine in ["z32", "z16", "zdsp"] {
        let program = format!("a.c --machine {machine} -- 1 two-and-a-half 3");
        assert!(bound(&sandbox, &program) >= Some(peak(&sandbox, &program)), "{machine}");
    }
}

#[test]
fn the_librarys_sort_has_a_bound() {
    let source = "#include <stdlib.h>
        static int items[500];
        static int order(const void *a, const void *b) { volatile char room[300]; room[0] = 0; return *(int *)a - *(int *)b; }
        int main(void) { for (int i = 0; i < 500; i++) items[i] = i * 7919 % 501; qsort(items, 500, sizeof *items, order); }";
    let sandbox = Sandbox::with("a.c", source);
    assert!(bound(&sandbox, "a.c") >= Some(peak(&sandbox, "a.c")));
}

#[test]
fn no_benchmark_goes_deeper_than_its_bound() {
    let sandbox = Sandbox::new();
    for (name, preset) in [("fir", "z16"), ("fft", "z24"), ("records", "z32"), ("orbit", "zv"), ("waves", "zdsp")] {
        let source = repository(&format!("programs/benchmarks/{name}.c"));
        sandbox.zsim_args(&["cc", "-O2", "--machine", preset, &source, "-o", "a.elf"]).succeeds();
        let (bound, peak) = (bound(&sandbox, "a.elf"), peak(&sandbox, "a.elf"));
        assert!(bound >= Some(peak), "{name} on {preset}: {bound:?} against {peak}");
    }
}
