//! `zsim profile` on bundles, caches, interrupts and tasks. The cycles are worked out from the timing rules.
//!
//! A taken jump, call, return or `reti` takes 3 cycles here, and any other instruction 1.

use serde_json::{Value, json};

use crate::profile::{figures, function, number, profile_of};
use crate::stack::assembly;
use crate::support::Sandbox;

const INTERRUPTS: &str = "extends = 'z32'\ninterrupts = { lines = 2, entry = 5 }";

fn assert_adds_up(profile: &Value) {
    let sum = |list: &str, pointer: &str| {
        profile[list].as_array().unwrap().iter().map(|row| number(row, pointer)).sum::<u64>()
    };
    assert_eq!([sum("functions", "/self/cycles"), sum("tree", "/cycles")], [number(profile, "/cycles"); 2]);
}

/// So many instructions of one cycle each.
fn filler(count: usize) -> String {
    "mov r1, 1\n".repeat(count)
}

#[test]
fn a_handlers_time_is_left_out_of_the_call_that_it_interrupts() {
    let handlers = format!("function __interrupt_0\n{}reti\nfunction __interrupt_1\n{}reti", filler(2), filler(4));
    let sandbox = assembly(
        INTERRUPTS,
        &format!("ei\n call work\n mov r0, 0\n halt\nfunction work\n{}ret\n{handlers}", filler(40)),
    );
    let profile = profile_of(&sandbox, "a.elf --irq 0@20 --irq 1@21 --irq 0@50");
    assert_adds_up(&profile);
    assert_eq!(figures(&profile, "work"), [43, 43, 1, 43, 43]);
    assert_eq!(figures(&profile, "__interrupt_0"), [20, 20, 2, 10, 10]);
    assert_eq!(figures(&profile, "__interrupt_1"), [12, 12, 1, 12, 12]);
    assert_eq!(figures(&profile, "_start")[1], number(&profile, "/cycles") - 32);

    // Line 1 waits for the first handler, which ends at cycle 30, and then for its own entry.
    let lines = &profile["interrupts"]["lines"];
    let of_line = |line: usize| ["/count", "/worst_latency"].map(|field| number(&lines[line], field));
    assert_eq!([of_line(0), of_line(1)], [[2, 5], [1, 30 + 5 - 21]]);
    sandbox
        .zsim("profile a.elf --irq 0@20 --budget work=43 --budget __interrupt_0=10")
        .succeeds()
        .stdout_has("worst latency");
}

#[test]
fn idle_time_and_the_longest_stretch_without_interrupts_are_reported() {
    let body = format!(
        "ei\n call guarded\n wait\n mov r0, 0\n halt\nfunction guarded\n di\n{}ei\n ret\nfunction __interrupt_0\n reti",
        filler(30)
    );
    let sandbox = assembly(INTERRUPTS, &body);
    let profile = profile_of(&sandbox, "a.elf --irq 0@1000");
    assert_adds_up(&profile);
    let stretch = &profile["interrupts"]["longest_disabled"];
    assert_eq!(stretch["cycles"], 31);
    assert!(stretch["from"].as_str().unwrap().contains("in guarded at a.s:"), "{stretch}");
    assert!(number(&profile, "/stalls/idle") > 950);
    sandbox.zsim("profile a.elf --irq 0@1000").succeeds().stdout_has("interrupts disabled for at most 31 cycles");
}

/// Two tasks that take turns by a call. `switch` takes the other task's `sp` from `r2`, and leaves its own there.
const BY_CALL: &str = "
    mov i0, stack + 252\n mov i1, second\n st i1, [i0]\n mov r2, i0
    call first\n mov r0, 0\n halt
    function first
    add sp, -16\n st lr, [sp]\n call switch\n call switch\n call switch\n ld lr, [sp]\n add sp, 16\n ret
    function second
    add sp, -32
    1: call deep\n jmp 1b
    function deep
    add sp, -48\n st lr, [sp]\n call switch\n ld lr, [sp]\n add sp, 48\n ret
    function switch
    add sp, -4\n st lr, [sp]\n mov i0, r2\n mov r2, sp\n mov sp, i0\n ld lr, [sp]\n add sp, 4\n ret
    .bss
    .balign 16
    .type stack, @object
    stack: .zero 256
    .size stack, 256";

#[test]
fn tasks_that_switch_by_a_call_are_kept_apart() {
    let sandbox = assembly("extends = 'z32'", BY_CALL);
    let profile = profile_of(&sandbox, "a.elf");
    assert_adds_up(&profile);
    let [own, _, calls, least, most] = figures(&profile, "switch");
    assert_eq!((calls, least), (6, most), "no call of it holds the other task's time");
    assert_eq!(figures(&profile, "first")[1], figures(&profile, "first")[0] + own / 2);
    assert_eq!(figures(&profile, "deep")[2], 3);

    let tasks = profile["tasks"].as_array().unwrap();
    let described = tasks.iter().map(|task| {
        let name = &profile["functions"][number(task, "/function") as usize]["name"];
        json!([name, task["stack"], task["turns"], task["peak_stack"]])
    });
    assert_eq!(Value::from_iter(described), json!([["_start", null, 4, 20], ["second", "stack", 3, 32 + 48 + 4]]));
    assert_eq!(tasks.iter().map(|task| number(task, "/cost/cycles")).sum::<u64>(), number(&profile, "/cycles"));
}

#[test]
fn tasks_that_a_handler_switches_are_kept_apart() {
    // The handler exchanges `sp` and `epc` with `r2` and `r3`.
    let body = format!(
        "mov r2, 0x8000\n mov r3, second\n ei\n call work\n mov r0, 0\n halt
         function second
         1: call work\n jmp 1b
         function work
         {}ret
         function __interrupt_0
         mov r4, sp\n mov sp, r2\n mov r2, r4\n mov r4, epc\n mov epc, r3\n mov r3, r4\n mov r4, lr\n mov lr, r5\n mov r5, r4\n reti",
        filler(100)
    );
    let sandbox = assembly(INTERRUPTS, &body);
    let profile = profile_of(&sandbox, "a.elf --irq 0@50 --irq 0@250 --irq 0@280 --irq 0@500");
    assert_adds_up(&profile);
    assert_eq!(function(&profile, "work")["most"], 103);
    assert_eq!(function(&profile, "__interrupt_0")["calls"], 4);
    let turns: Vec<u64> = profile["tasks"].as_array().unwrap().iter().map(|task| number(task, "/turns")).collect();
    assert_eq!(turns, [3, 2]);
}

#[test]
fn a_longjmp_out_of_a_handler_ends_it() {
    let source = "#include <setjmp.h>
        #include <zsim.h>
        static jmp_buf escape;
        volatile int sink;
        __attribute__((interrupt(0))) void handler(void) { longjmp(escape, 1); }
        __attribute__((noinline)) void endless(void) { for (;;) sink++; }
        __attribute__((noinline)) void after(void) { for (int i = 0; i < 1000; i++) sink++; }
        int main(void) { if (!setjmp(escape)) { zsim_enable_interrupts(); endless(); } after(); }";
    let sandbox = Sandbox::with("a.c", source);
    let profile = profile_of(sandbox.write("m.toml", INTERRUPTS), "a.c --machine m.toml --irq 0@5000");
    assert_adds_up(&profile);
    let handler = profile["interrupts"]["lines"][0]["handler"].as_str().unwrap();
    assert_eq!(handler, "handler");
    assert!(figures(&profile, handler)[1] < 500 && figures(&profile, "endless")[1] < 5000);
    assert!(figures(&profile, "main")[1] > figures(&profile, "endless")[1] + figures(&profile, "after")[1]);
}

#[test]
fn a_bundle_is_one_row_and_misses_are_counted_by_instruction() {
    let machine = "extends = 'zdsp'
        cache.code = { bytes = 256, line = 256, ways = 1, miss = 7 }
        cache.data = { bytes = 64, line = 16, ways = 1, miss = 9 }
        memory.data.cached = true";
    let body = "mov i0, items\n loop 16, 1f\n ld r1, [i0], 4 || add r2, 1\n1: mov r0, 0\n halt\n.bss\n.balign 16\nitems: .zero 64";
    let sandbox = assembly(machine, body);
    let profile = profile_of(&sandbox, "a.elf");
    assert_eq!(number(&profile, "/operations") - number(&profile, "/instructions"), 16);
    assert_eq!(profile["misses"], json!({"code": 1, "data": 4}));
    let bundle =
        profile["code"].as_array().unwrap().iter().find(|row| row["text"] == "ld r1, [i0], 4 || add r2, 1").unwrap();
    assert_eq!([number(bundle, "/cost/instructions"), number(bundle, "/misses/data")], [16, 4]);
    sandbox.zsim("profile a.elf --by instruction --html p.html").succeeds().stdout_has("cache misses: code 1, data 4");
}
