//! Hardware loops and jumps with conditions, from C: the results stay right, and the cycles fall.

use crate::support::Sandbox;

const LOOPS: &str = include_str!("loops.c");
const BRANCHES: &str = include_str!("branches.c");

fn loop_instruction(depth: u32, count: &str) -> String {
    format!("loops.depth = {depth}\n[instructions.repeat]\naction = \"loop\"\noperands = \"n: {count}, end: label\"\n")
}

fn jump(name: &str, operands: &str, when: &str) -> String {
    format!("[instructions.{name}]\naction = \"jump\"\noperands = \"{operands}, to: label\"\nwhen = \"{when}\"\n")
}

fn counting_jump(when: &str) -> String {
    jump("count", "n: r", when) + "meaning = \"n = sub(n, 1)\"\n"
}

/// A folder with a program, and a machine that adds `features` to a preset.
fn sandbox(source: &str, preset: &str, features: &str) -> Sandbox {
    let sandbox = Sandbox::with("main.c", source);
    sandbox.write("core.toml", format!("extends = \"{preset}\"\n{features}"));
    sandbox
}

/// The cycles of a program that must exit with 0.
fn cycles(sandbox: &Sandbox, flags: &str) -> u64 {
    sandbox.zsim(&format!("cc {flags} --verify --machine core.toml main.c -o main.elf")).succeeds();
    let summary = sandbox.zsim("run main.elf").succeeds().stderr;
    summary
        .split_whitespace()
        .nth(1)
        .and_then(|number| number.parse().ok())
        .expect("the summary starts with the cycles")
}

fn count_in_code(sandbox: &Sandbox, flags: &str, mnemonic: &str) -> usize {
    let text = sandbox.zsim(&format!("cc {flags} --verify --machine core.toml -S -o - main.c")).succeeds().stdout;
    text.lines().filter(|line| line.split_whitespace().any(|word| word == mnemonic)).count()
}

#[test]
fn counted_loops_are_right_on_every_kind_of_loop_instruction() {
    let machines = [("z32", 2, "r|imm"), ("z32", 1, "r"), ("z32", 8, "0..255"), ("z16", 3, "r|imm"), ("z24", 2, "r")];
    for (preset, depth, count) in machines {
        let sandbox = sandbox(LOOPS, preset, &loop_instruction(depth, count));
        for flags in ["-O2 -g", "-Os"] {
            cycles(&sandbox, flags);
        }
    }
}

#[test]
fn counted_loops_are_right_with_every_kind_of_decrement_and_branch() {
    for when in ["ne(n, 1)", "ne(n, 0)", "ne(sub(n, 1), 0)", "sgt(sub(n, 1), 0)"] {
        let sandbox = sandbox(LOOPS, "z32", &counting_jump(when));
        cycles(&sandbox, "-O2");
        assert!(count_in_code(&sandbox, "-O2", "count") > 0, "{when}");
    }
}

#[test]
fn a_trip_of_a_hardware_loop_takes_only_the_cycles_of_its_body() {
    let program = |trips: u32| {
        format!(
            "volatile int port, trips = {trips};
             int main(void) {{ for (int i = 0, n = trips; i < n; i++) port = 1; return 0; }}"
        )
    };
    let [short, long] =
        [100, 1100].map(|trips| cycles(&sandbox(&program(trips), "z32", &loop_instruction(1, "r")), "-O2"));
    assert_eq!(long - short, 1000, "each trip is one store");
}

#[test]
fn a_loop_that_breaks_the_rules_stays_ordinary() {
    let loops_in = |body: &str| {
        let source =
            format!("int g(int); void f(volatile int *p, int n) {{ for (int i = 0; i < n; i++) {{ {body} }} }}");
        count_in_code(&sandbox(&source, "z32", &loop_instruction(2, "r|imm")), "-O2", "repeat")
    };
    assert_eq!(loops_in("*p = i;"), 1);
    assert_eq!(loops_in(r#"int x = *p; __asm__("neg %0" : "+r"(x)); *p = x;"#), 1);
    for body in [
        "g(i);",
        "if (*p) break;",
        "*p = ((long long)*p << 32) / (i + 1);",
        r#"__asm__ volatile("call g");"#,
        r#"__asm__ volatile(".short 0");"#,
        r#"__asm__ volatile("mov lc0, r0");"#,
    ] {
        assert_eq!(loops_in(body), 0, "{body}");
    }
}

#[test]
fn the_loop_instruction_makes_the_test_for_no_trips() {
    let source = "int f(const int *p, unsigned n) { int sum = 0; while (n--) sum += *p++; return sum; }";
    let sandbox = sandbox(source, "z32", &loop_instruction(1, "r"));
    let flags = "-O2 --disable-pass software-pipeline";
    assert_eq!((count_in_code(&sandbox, flags, "repeat"), count_in_code(&sandbox, flags, "jmp")), (1, 0));
}

#[test]
fn each_form_of_conditional_jump_is_used_and_goes_the_right_way() {
    let plain = cycles(&sandbox(BRANCHES, "z32", ""), "-O2");
    for (operands, when) in [
        ("a: r, b: r|imm", "slt(a, b)"),
        ("a: r, b: r", "ule(a, b)"),
        ("a: r", "eq(a, 0)"),
        ("a: r", "sge(a, 0)"),
        ("a: r, b: r|imm", "ne(and(a, b), 0)"),
        ("a: r, n: 0..31", "ne(and(a, shl(1, n)), 0)"),
        ("a: r, b: r", "slt(xor(a, b), 0)"),
    ] {
        let sandbox = sandbox(BRANCHES, "z32", &jump("branch", operands, when));
        assert!(cycles(&sandbox, "-O2 -g") < plain, "{when}");
        assert!(count_in_code(&sandbox, "-O2", "branch") > 0, "{when}");
    }
}

#[test]
fn a_guard_wins_where_it_is_cheaper_than_a_branch() {
    let source = "void f(int x, volatile int *p) { if (x < 3) *p = x; *p = x; }";
    let branches = |taken: u32| {
        let features = format!("{}taken = {taken}\n", jump("branch", "a: r, b: r|imm", "sge(a, b)"));
        count_in_code(&sandbox(source, "z32", &features), "-O2", "branch")
    };
    assert_eq!((branches(0), branches(4)), (1, 0));
}

#[test]
fn a_small_code_cache_holds_back_unrolling() {
    let kernel = |n: u32| format!("for (int i = 0; i < size; i++) data[i] = data[i] * {} + {n};", 2 * n + 3);
    let source = format!(
        "int data[16]; volatile int length = 12;
         int main(void) {{ for (int round = 0; round < 200; round++) {{ int size = length; {} }} return 0; }}",
        (0..8).map(kernel).collect::<String>()
    );
    let cache = "[cache.code]\nbytes = 512\nline = 16\nways = 2\nmiss = 8\n";
    let sandbox = sandbox(&source, "z32", cache);
    let aware = cycles(&sandbox, "-O2");

    // The code for a machine without the cache, run on the one with it.
    sandbox.zsim("cc -O2 -S main.c -o unaware.s").succeeds();
    sandbox.zsim("cc --machine core.toml unaware.s -o unaware.elf").succeeds();
    let summary = sandbox.zsim("run unaware.elf").succeeds().stderr;
    let unaware: u64 = summary.split_whitespace().nth(1).unwrap().parse().unwrap();
    assert!(aware * 100 < unaware * 95, "{aware} against {unaware}");
}
