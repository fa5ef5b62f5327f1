//! The shape of the back end's code: addressing, guards, banks, frames and the calling convention.

use crate::support::{PRESETS, Sandbox};

/// The instructions of the function `f`, one to a line.
fn code(source: &str, flags: &str) -> Vec<String> {
    let text = Sandbox::with("f.c", source).zsim(&format!("cc -O2 --verify -S -o - {flags} f.c")).succeeds().stdout;
    let body =
        text.lines().map(str::trim).skip_while(|line| *line != "f:").take_while(|line| !line.starts_with(".size"));
    body.filter(|line| !line.starts_with('.') && !line.ends_with(':')).map(str::to_owned).collect()
}

fn count(code: &[String], part: &str) -> usize {
    code.iter().filter(|line| line.contains(part)).count()
}

/// The cycles of a program that must exit with 0.
fn cycles(source: &str, flags: &str) -> u64 {
    let sandbox = Sandbox::with("main.c", source);
    sandbox.zsim(&format!("cc -O2 --verify {flags} main.c -o main.elf")).succeeds();
    let summary = sandbox.zsim("run main.elf").succeeds().stderr;
    summary
        .split_whitespace()
        .nth(1)
        .and_then(|number| number.parse().ok())
        .expect("the summary starts with the cycles")
}

#[test]
fn an_array_walk_is_bare_pre_increments() {
    let code = code("int f(int *p) { int sum = 0; while (*p) sum += *p++; return sum; }", "-fno-unroll-loops");
    assert_eq!(count(&code, "add i"), 0, "{code:#?}");
    assert!(count(&code, "+= m") > 0, "{code:#?}");
}

#[test]
fn neighbouring_fields_share_one_step() {
    let code = code("struct s { int a, b, c, d; }; int f(struct s *p) { return p->a ^ p->c ^ p->b ^ p->d; }", "");
    assert_eq!((count(&code, "mov m"), count(&code, "add i"), count(&code, "ld ")), (1, 0, 4), "{code:#?}");
}

#[test]
fn the_branch_penalty_decides_between_a_guard_and_a_jump() {
    let source = "void f(int x, volatile int *p) { if (x & 1) { *p = x; *p = x; *p = x; *p = x; *p = x; *p = x; *p = x; } *p = x; }";
    assert_eq!(count(&code(source, "--set penalty.taken_branch=9"), ") st "), 7);
    assert_eq!(count(&code(source, "--set penalty.taken_branch=0"), ") st "), 0);
}

#[test]
fn an_early_exit_skips_the_prologue() {
    let code = code("int g(int); int f(int x) { return x == 0 ? 0 : g(x) * g(x + 1); }", "");
    let first = |part: &str| code.iter().position(|line| line.contains(part));
    assert!(first("cmp.").unwrap() < first("sp").unwrap(), "{code:#?}");
}

#[test]
fn a_caller_keeps_values_in_the_registers_that_its_callee_spares() {
    let source =
        "__attribute__((noinline)) static int g(int x) { return x * 3; } int f(int a, int b) { return g(a) - b; }";
    assert_eq!(count(&code(source, ""), "st "), 1, "only lr is saved");
}

#[test]
fn idle_banks_are_used_before_the_stack() {
    let each = |text: fn(usize) -> String| (0..18).map(text).collect::<String>();
    let source = format!(
        "void f(volatile int *p) {{ {} {} }}",
        each(|n| format!("int v{n} = *p;")),
        each(|n| format!("*p = v{n};"))
    );
    assert_eq!(count(&code(&source, ""), "sp"), 0);
}

/// Two rings of seven words. Each word is overwritten in every round, and the rings meet only once.
const TWO_RINGS: &str = "
#define STEP(x, y) x += y; x = x << 5 | x >> 27; x ^= y;
#define RING(v) STEP(v[0], v[1]) STEP(v[1], v[2]) STEP(v[2], v[3]) STEP(v[3], v[4]) STEP(v[4], v[5]) STEP(v[5], v[6]) STEP(v[6], v[0])
#define EACH(m) m(0) m(1) m(2) m(3) m(4) m(5) m(6)
#define GET(n) a[n] = p[n]; b[n] = p[7 + n];
#define PUT(n) p[n] = a[n]; p[7 + n] = b[n];
__attribute__((noinline)) void f(unsigned *p, int rounds) {
    unsigned a[7], b[7];
    EACH(GET)
    do { RING(a) RING(b) a[0] ^= b[0]; } while (--rounds);
    EACH(PUT)
}
int main(void) {
    unsigned got[14] = {1, 2, 3, 4, 5, 6, 7, 8, 9}; volatile unsigned a[7] = {1, 2, 3, 4, 5, 6, 7}, b[7] = {8, 9};
    volatile int rounds = 500;
    f(got, rounds);
    while (rounds--) { RING(a) RING(b) a[0] ^= b[0]; }
    for (int n = 0; n < 7; n++) if (got[n] != a[n] || got[7 + n] != b[n]) return 1;
}";

#[test]
fn a_crowded_loop_switches_banks_only_while_that_pays() {
    assert!(count(&code(TWO_RINGS, "-fno-unroll-loops"), "bank ") >= 2);
    assert_eq!(count(&code(TWO_RINGS, "-fno-unroll-loops --set banks.switch_penalty=40"), "bank "), 0);
    assert!(cycles(TWO_RINGS, "-fno-unroll-loops") < cycles(TWO_RINGS, "-fno-unroll-loops --disable-pass banks"));
}

#[test]
fn assembly_and_c_meet_as_the_manual_says() {
    let c = "int mix(int a, int *p, int b); int call_back(void);
             int weigh(int a, int *p, int b) { return a * 100 + *p * 10 + b; }
             int three = 3;
             int main(void) { return mix(9, &three, 2) != 9 + 3 - 2 || call_back() != 537; }";
    let assembly = ".globl mix, call_back
        mix: ld r2, [i0]\n add r0, r2\n sub r0, r1\n ret
        call_back: mov m0, -16\n st lr, [sp += m0]\n mov r0, 5\n mov i0, three\n mov r1, 7\n call weigh\n ld lr, [sp]\n add sp, 16\n ret\n";
    for machine in PRESETS {
        Sandbox::with("main.c", c)
            .write("mix.s", assembly)
            .zsim(&format!("run --machine {machine} main.c mix.s"))
            .succeeds();
    }
}

#[test]
fn the_smallest_machine_passes_pointers_on_the_stack_beside_a_variable_length_array() {
    let source = "__attribute__((noinline)) int add(long long a, int *p, int *q, int *r) { return a + *p + *q + *r; }
                  int main(int argc, char **argv) { int v[argc + 2]; v[0] = 1; v[1] = 2; v[2] = 3; return add(4, v, v + 1, v + 2) != 10; }";
    let smallest = "--set banks.count=1 --set banks.registers=4 --set banks.memory_registers=2 --set registers.index=3 --set registers.modify=1";
    assert!(cycles(source, smallest) > 0);
}

#[test]
fn locals_survive_a_longjmp_beside_a_variable_length_array() {
    let source = "#include <setjmp.h>
        static jmp_buf back;
        __attribute__((noinline)) static void leave(int *p) { *p = 7; longjmp(back, 1); }
        int main(int argc, char **argv) { int kept = argc * 5, v[argc]; if (!setjmp(back)) leave(v); return kept + *(volatile int *)v != 12; }";
    for machine in PRESETS {
        assert!(cycles(source, &format!("--machine {machine}")) > 0);
    }
}

#[test]
fn spills_in_a_crowded_loop_stay_in_memory_registers() {
    let source = "typedef unsigned long long wide __attribute__((vector_size(16)));
        typedef unsigned long four __attribute__((vector_size(16)));
        wide index;
        four table[1], step = {1, 2, 3, 4};
        int main(void) {
            four by = step, *to = table;
            for (int n = 0; n < 50; n++) to[index[1] % 21u] = to[0] + by;
            return table[0][3] != 200;
        }";
    for machine in PRESETS {
        assert!(cycles(source, &format!("--machine {machine}")) > 0);
    }
}

#[test]
fn an_address_below_zero_wraps_at_the_pointer_s_width() {
    let source = "typedef double double_x2 __attribute__((vector_size(16)));
        unsigned long g3 = 2147483649ul;
        double_x2 g4[23];
        void f20() {
            for (long i25 = 0; i25 < (4 * 2); i25 += 2) for (int i26 = 0; i26 < 15; i26 += 4) g4[(6 - i25)] = g4[0];
        }
        int main(void) {
            f20();
        }";
    let machine = "--set word_bits=24 --set pointer_bits=16 --set registers.index=3 --set registers.vector=0";
    Sandbox::with("main.c", source).zsim(&format!("diff {machine} -O1 --translate never --bare main.c")).succeeds();
}

#[test]
fn a_prologue_keeps_a_carrier_when_pointers_are_narrower_than_words() {
    let source = "struct s1 { signed char m0[0]; unsigned short m1[0]; };
        unsigned hash;
        struct s1 g5;
        unsigned g7[0];
        short f15(unsigned a17, struct s1 a18, short a19, unsigned char a20, short *a22, unsigned *a24) {
            g7[0] = a20;
            a19 |= 1;
            if ((((a24[0] == g5.m1[0]) ? g7 : 0)[0] & 16)) {
            }
            else { a22[0] = a19; }
            hash = (hash * 5) + a17;
            hash = (hash * 5) + a18.m0[7];
            hash = hash + a20;
            return g5.m1[1];
        }
        __typeof__(f15) *f28 = f15;
        int main(void) {
        }";
    let machine = "--set pointer_bits=16 --set banks.count=1 --set banks.memory_registers=3";
    Sandbox::with("main.c", source).zsim(&format!("cc {machine} -O2 -c main.c")).succeeds();
}

/// The moves out of a banked loop pass through the frame's cursor, and two reloads follow them.
#[test]
fn a_copy_is_not_read_from_the_cursor_after_a_slot_is_reached() {
    let source = "
        unsigned hash;
        unsigned long long table[9];
        long long mix() {
            for (int i = -3; i > -6; i--) {
                long long a = 1;
                int b = i, c = a, d = b;
                long e = a;
                int f = e, g = table[i * 3 + 17];
                for (int j = 0; j < 4 - f; j++) { a -= c; b += d; c *= f; d |= e; e += 1ul; f &= e; g -= b; }
                hash += a ^ a >> 32; hash += b; hash += d; hash += e; hash += f; hash += g;
            }
            return 0;
        }
        int main(void) { mix(); }";
    let machine = r#"
        extends = "z32"
        banks = { count = 3, registers = 6, memory_registers = 2, far_penalty = 2 }
        registers.index = 3
        penalty.taken_branch = 0
        latency.alu = 3
        instructions.add3 = { operands = "d: r, a: r, b: r|imm", meaning = "d = add(a, b)", latency = "alu" }"#;
    Sandbox::with("main.c", source).write("m.toml", machine).zsim("diff -O2 --bare --machine m.toml main.c").succeeds();
}

#[test]
fn the_checker_follows_a_users_pointer_sum_that_becomes_an_immediate_one() {
    let source = "
        struct s { char m[4]; } a[9];
        long long b[9];
        int main(void) {
            struct s *p = a;
            long long *q = b + 8;
            for (int i = 0; i < 7; i++) { p++; *p = a[0]; p--; *--q = 1; }
        }";
    let machine = r#"
        extends = "z32"
        immediate_bits = 1
        banks.registers = 4
        instructions.index = { operands = "d: i, s: r", meaning = "d = add(d, resize(s))", latency = "alu" }"#;
    Sandbox::with("main.c", source)
        .write("m.toml", machine)
        .zsim("diff --bare -fno-ir-opt --machine m.toml main.c")
        .succeeds();
}
