//! `zsim profile`. The cycle counts of the assembly programs are worked out from the timing rules.

use serde_json::Value;

use crate::support::{PRESETS, Sandbox};

const MIXED: &str = r#"
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#define APART __attribute__((noinline))
static jmp_buf escape;
volatile int sink;
APART void dive(int depth) { if (!depth) longjmp(escape, 1); dive(depth - 1); sink++; }
APART void climb(int depth) { if (depth) { climb(depth - 1); sink++; climb(depth - 1); sink++; } }
APART void spin(void) { for (int i = 0; i < 20000; i++) sink++; }
int main(void) {
    for (volatile int round = 0; round < 3; round++)
        if (!setjmp(escape)) dive(4);
    climb(12); sink = "</script><img src=x onerror=alert(1)>"[sink & 7];
    spin();
    char *volatile block = malloc(3000);
    free(block);
    printf("%d\n", 42);
}
"#;

pub fn profile_of(sandbox: &Sandbox, arguments: &str) -> Value {
    sandbox.zsim(&format!("profile -q --json p.json {arguments}")).succeeds();
    serde_json::from_str(&sandbox.read("p.json")).unwrap()
}

pub fn function<'a>(profile: &'a Value, name: &str) -> &'a Value {
    profile["functions"].as_array().unwrap().iter().find(|function| function["name"] == name).expect(name)
}

pub fn number(value: &Value, pointer: &str) -> u64 {
    value.pointer(pointer).and_then(Value::as_u64).expect(pointer)
}

/// Self, inclusive, calls, least and most.
pub fn figures(profile: &Value, name: &str) -> [u64; 5] {
    ["/self/cycles", "/inclusive/cycles", "/calls", "/least", "/most"].map(|it| number(function(profile, name), it))
}

/// A program in which a taken jump, call or return takes 3 cycles, and any other instruction 1.
fn assembly(body: &str) -> Sandbox {
    let sandbox = Sandbox::with("a.s", format!(".globl _start\n_start:\n{body}"));
    sandbox.zsim("cc -nostdlib a.s -o a.elf").succeeds();
    sandbox
}

#[test]
fn every_breakdown_adds_up_to_the_run() {
    for preset in PRESETS {
        let sandbox = Sandbox::with("mixed.c", MIXED);
        sandbox.zsim(&format!("cc -O2 -g --machine {preset} mixed.c -o a.elf")).succeeds();
        sandbox.zsim("run a.elf --engine pipeline --stats-json run.json").prints("42\n");
        let run: Value = serde_json::from_str(&sandbox.read("run.json")).unwrap();
        let profile = profile_of(&sandbox, "a.elf");
        let sum = |list: &str, pointer: &str| -> u64 {
            profile[list].as_array().unwrap().iter().map(|row| number(row, pointer)).sum()
        };
        let stalls = run["stalls"].as_object().unwrap().keys().map(|name| format!("/stalls/{name}"));
        for count in stalls.chain(["/cycles".to_owned(), "/instructions".to_owned()]) {
            let [own, cost] = ["/self", "/cost"].map(|field| format!("{field}{count}"));
            let sums = [number(&profile, &count), sum("functions", &own), sum("lines", &cost), sum("code", &cost)];
            assert_eq!(sums, [number(&run, &count); 4], "{preset} {count}");
        }
        assert_eq!(sum("tree", "/cycles"), number(&run, "/cycles"));

        let [own, inclusive, calls, _, most] = figures(&profile, "climb");
        assert_eq!((calls, inclusive, most), ((1 << 13) - 1, own, own), "{preset}: recursion counts once");
        let [own, inclusive, calls, ..] = figures(&profile, "dive");
        assert_eq!((calls, inclusive), (15, own + figures(&profile, "longjmp")[0]), "{preset}: longjmp ends calls");
        assert!((3000..3100).contains(&number(&profile, "/peak_heap")), "{preset}: {}", profile["peak_heap"]);
    }
}

#[test]
fn a_tail_call_lasts_within_its_callers_call() {
    let sandbox = assembly(
        "call outer\n call inner\n mov r0, 0\n halt
         .type outer, @function\nouter: mov r1, 1\n jmp inner
         .type inner, @function\ninner: mov r2, 1\n mov r3, 1\n ret\n",
    );
    let profile = profile_of(&sandbox, "a.elf");
    assert_eq!(figures(&profile, "inner"), [10, 10, 2, 5, 5]);
    assert_eq!(figures(&profile, "outer"), [4, 9, 1, 9, 9]);
    assert_eq!(figures(&profile, "_start"), [8, 22, 0, 0, 0]);

    sandbox.zsim("profile a.elf --budget outer=9").succeeds().stderr_has("within its budget");
    sandbox.zsim("profile a.elf --budget outer=8").exits(1).stderr_has("took 9 cycles");
    sandbox.zsim("profile a.elf --budget outre=8").exits(1).stderr_has("did you mean 'outer'");

    sandbox.zsim("profile a.elf --callgrind out").succeeds();
    let callgrind = sandbox.read("out");
    assert!(callgrind.contains("events: cycles instructions data far immediate branch"), "{callgrind}");
    assert!(callgrind.contains("\nsummary: 22 12 0 0 0 10 0 0 0 0 0 0\n"), "{callgrind}");
}

#[test]
fn a_loop_of_tail_calls_times_each_of_them() {
    // A round takes 4 cycles in `ping` and 3 in `pong`. The limit comes after 100,000 whole rounds.
    let sandbox = assembly(
        "call ping\n.type ping, @function\nping: mov r1, 1\n jmp pong\n.type pong, @function\npong: jmp ping\n",
    );
    sandbox.zsim("profile a.elf --max-cycles 700003 --json p.json").exits(124).stdout_has("unfinished");
    let profile: Value = serde_json::from_str(&sandbox.read("p.json")).unwrap();
    assert_eq!(figures(&profile, "pong"), [300_000, 699_996, 100_000, 3, 699_996]);
    assert_eq!(function(&profile, "pong")["mean"], (3.0 + 699_996.0) / 2.0);
}

#[test]
fn plain_labels_that_are_called_are_functions() {
    let sandbox = assembly("call work\n mov r0, 0\n halt\nwork: jmp more\n halt\nmore: ret\n");
    assert_eq!(figures(&profile_of(&sandbox, "a.elf"), "work"), [6, 6, 1, 6, 6]);
}

#[test]
fn the_peak_stack_holds_the_deepest_frame() {
    let source = "int main(void) { volatile char big[SIZE]; big[0] = 0; return big[0]; }";
    let sandbox = Sandbox::with("a.c", source);
    let [small, large] = [1024, 5120].map(|size| profile_of(&sandbox, &format!("a.c -O0 -DSIZE={size}")));
    assert_eq!(number(&large, "/peak_stack") - number(&small, "/peak_stack"), 4096);
    assert_eq!(large["peak_heap"], 0);
}

#[test]
fn a_budget_on_an_inlined_function_suggests_noinline() {
    let source = "volatile int sink;\nstatic void work(void) { sink++; }\nint main(void) { work(); }";
    let sandbox = Sandbox::with("a.c", source);
    sandbox.zsim("profile a.c --budget work=1000").exits(1).stderr_has("inlined away").stderr_has("noinline");
    sandbox.zsim("profile a.c --budget work=1000 -O0").succeeds();
}

#[test]
fn a_budget_misses_no_call() {
    let work = "extern volatile int sink;
        __attribute__((noinline)) static void work(int n) { while (n--) sink++; }\n";
    let main = "volatile int sink; void other(void);
        void small(void) { sink++; }
        void (*volatile pointer)(void) = small;
        int main(void) { work(1); small(); pointer(); other(); }";
    let sandbox = Sandbox::with("a.c", format!("{work}{main}"));
    sandbox.write("b.c", format!("{work}void other(void) {{ work(1000); }}"));
    sandbox.zsim("profile a.c b.c --budget work=999").exits(1).stderr_has("longest call of 2");
    sandbox.zsim("profile a.c b.c --budget small=999").exits(1).stderr_has("some calls of 'small' were inlined");
}

#[test]
fn two_runs_are_compared_by_function() {
    let sandbox = assembly("call work\n mov r0, 0\n halt\nwork: ret\n");
    sandbox.zsim("profile a.elf --json before.json").succeeds();
    sandbox.write("b.s", ".globl _start\n_start: call work\n mov r0, 0\n halt\nwork: mov r1, 1\n ret\n");
    sandbox.zsim("cc -nostdlib b.s -o b.elf").succeeds();
    let live = sandbox.zsim("profile b.elf --compare before.json --json after.json").succeeds();
    let rows: Vec<Vec<&str>> = live.stdout.lines().map(|line| line.split_whitespace().collect()).collect();
    assert!(rows.contains(&vec!["cycles", "8", "9", "+1", "+12.5%"]), "{}", live.stdout);
    assert!(rows.contains(&vec!["3", "4", "+1", "+33.3%", "+1", "+1", "0", "work"]), "{}", live.stdout);
    sandbox.zsim("profile after.json --compare before.json").prints(&live.stdout);
    sandbox.zsim("profile a.elf --html a.elf").exits(125).stderr_has("also an input");
    sandbox.zsim("profile a.elf --compare a.s").exits(1).stderr_has("not a profile");
}

#[test]
fn source_is_shown_and_markup_in_it_stays_text() {
    let sandbox = Sandbox::with("mixed.c", MIXED);
    sandbox.zsim("profile mixed.c --by line --html p.html").succeeds().stdout_has("mixed.c:10  APART void spin");
    let page = sandbox.read("p.html");
    assert!(page.contains(r"\u003cimg src=x") && !page.contains("<img"));
}
