//! What inline assembly is promised about its operands. Each program's value is worked out beside it.

use crate::support::{PRESETS, Sandbox};

const LEVELS: [&str; 3] = ["-O0", "-O2", "-Os"];

/// Runs a program at every level.
#[track_caller]
fn exits(source: &str, flags: &str, status: i32) {
    let sandbox = Sandbox::with("main.c", source);
    for level in LEVELS {
        sandbox.zsim(&format!("cc {level} {flags} main.c -o main.elf")).succeeds();
        sandbox.zsim("run --quiet main.elf").exits(status);
    }
}

#[track_caller]
fn is_refused(body: &str, message: &str) {
    let source = format!("int f(int a, int b) {{ {body} return a; }}");
    Sandbox::with("f.c", source).zsim("cc -O2 -c f.c").exits(1).stderr_has("f.c:1:").stderr_has(message);
}

#[test]
fn an_in_out_operand_keeps_apart_from_an_equal_input_in_every_class() {
    // The text sets the output to 1 before it reads the input, which is 6, so each sum is 1 + 6.
    for class in ["r", "R", "l", "a", "k"] {
        for operands in [r#""+C"(out), "=&r"(sum) : "C"(in)"#, r#""=C"(out), "=&r"(sum) : "C"(in), "0"(in)"#] {
            let source = format!(
                r#"volatile int six = 6;
                int main(void) {{
                    int in = six, out = in, sum;
                    __asm__("mov %0, 1\n mov %1, %2" : {});
                    return out + sum;
                }}"#,
                operands.replace('C', class)
            );
            exits(&source, "", 7);
        }
    }
    let vectors = r#"volatile float six = 6;
        int main(void) {
            float in = six, out = in;
            __asm__("fadd.f32 %0, %0, %0\n fadd.f32 %0, %0, %1" : "+v"(out) : "v"(in));
            return out;
        }"#;
    exits(vectors, "", 18);
}

#[test]
fn operands_can_have_every_modify_register() {
    // Six operands and two clobbers are all eight. The sum is 1 + 2 + 3 + 4, `last` becomes 4, and `kept` stays 9.
    let source = r#"volatile int one = 1;
        int table[4] = {10, 20, 30, 40};
        int main(void) {
            int sum, term, last = 7, kept = 9 * one;
            __asm__("mov %0, %4\n mov %1, %5\n add %0, %1\n mov %1, %6\n add %0, %1\n"
                    "mov %1, %7\n add %0, %1\n mov %2, %1"
                    : "=r"(sum), "=r"(term), "+k"(last), "+k"(kept)
                    : "k"(one), "k"(2), "k"(3 * one), "k"(4)
                    : "m0", "CLOBBER");
            volatile int *pair = table + one;
            return sum + last + kept + pair[0] + pair[1];
        }"#;
    for clobber in ["m1", "m5"] {
        exits(&source.replace("CLOBBER", clobber), "--verify", 10 + 4 + 9 + 20 + 30);
    }
    let crowded = source.replace("CLOBBER", r#"m1", "m2", "m3"#);
    Sandbox::with("f.c", &crowded).zsim("cc -c f.c").exits(1).stderr_has("more registers than the machine has");
}

#[test]
fn equal_constants_and_equal_in_out_operands_keep_apart() {
    // a = 5 + 1 + 5, and b = 5 + 11.
    let source = r#"int main(void) {
        int a = 5, b = 5;
        __asm__("add %0, 1\n add %0, %2\n add %1, %0" : "+r"(a), "+r"(b) : "r"(5));
        return a + b;
    }"#;
    for machine in PRESETS {
        exits(source, &format!("--machine {machine}"), 27);
    }
}

#[test]
fn a_pointer_that_moves_keeps_apart_from_a_memory_operand_at_its_address() {
    let source = r#"int table[2] = {3, 40};
        __attribute__((noinline)) int f(int *p) {
            int first;
            __asm__("add %0, 4\n ld %1, %2" : "+a"(p), "=l"(first) : "m"(*p));
            return first + *p;
        }
        int (*volatile call)(int *) = f;
        int main(void) { return call(table); }"#;
    exits(source, "", 43);
}

#[test]
fn other_operands_leave_the_memory_registers_to_those_that_need_them() {
    let source = r#"__attribute__((noinline)) int f(int a, int b, int c) {
            int sum;
            __asm__("mov %0, %1\n add %0, %2\n add %0, %3" : "=l"(sum) : "r"(a), "r"(b), "l"(c));
            return sum;
        }
        int (*volatile call)(int, int, int) = f;
        int main(void) { return call(1, 20, 100); }"#;
    exits(source, "--set banks.memory_registers=2", 121);
}

#[test]
fn a_register_variable_may_take_a_register_that_compiled_code_relies_on() {
    // The cursor, a standing step, the link register and a far register. The walks around the statement use the
    // standing step, and `local` is reached through the cursor. The sum is (30 + 2) + 2 * (1 + 2 + 3 + 4).
    for register in ["i3", "m4", "lr", "r9"] {
        let source = format!(
            r#"volatile int table[4] = {{1, 2, 3, 4}}, thirty = 30;
            static inline int walk(void) {{ return table[0] + table[1] + table[2] + table[3]; }}
            __attribute__((noinline)) static int f(void) {{
                volatile int local[3] = {{0, thirty, 0}};
                int before = walk(), copy;
                register int x __asm__("{register}") = local[1];
                __asm__ volatile("mov %1, {register}\n add %1, 2\n mov %0, %1" : "+r"(x), "=r"(copy));
                local[2] = x;
                return before + local[2];
            }}
            int main(void) {{ int sum = f(); return sum + walk(); }}"#
        );
        exits(&source, "", 52);
    }
}

#[test]
fn a_predicate_output_is_where_it_is_asked_for_and_outside_the_clobbers() {
    let fixed = r#"volatile int three = 3;
        int main(void) {
            register int is_three __asm__("p2");
            __asm__("cmp.eq p2, %1, 3" : "=c"(is_three) : "r"(three));
            return is_three ? 10 : 20;
        }"#;
    exits(fixed, "", 10);
    let clobbering = r#"volatile int three = 3;
        int main(void) {
            int is_three;
            __asm__("cmp.eq %0, %1, 3\n cmp.ne p0, %1, 3\n cmp.ne p1, %1, 3\n cmp.ne p3, %1, 3"
                    : "=c"(is_three) : "r"(three) : "p0", "p1", "p3");
            return is_three ? 10 : 20;
        }"#;
    exits(clobbering, "", 10);
}

#[test]
fn a_register_variable_may_be_named_twice_and_share_with_an_output() {
    let source = r#"volatile int four = 4;
        int main(void) {
            register int in __asm__("r1") = four;
            register int out __asm__("r1");
            __asm__("mov r2, %1\n add r2, %2\n mov %0, r2" : "=r"(out) : "r"(in), "r"(in) : "r2");
            return out;
        }"#;
    exits(source, "", 8);
}

#[test]
fn an_immediate_wider_than_a_word_is_written_whole() {
    let source = r#"void f(void) { __asm__("; %0 %%0 %1" : : "i"(70000L), "i"(-5000000000LL)); }"#;
    let sandbox = Sandbox::with("f.c", source);
    sandbox.zsim("cc --machine z16 -O2 -S -o - f.c").succeeds().stdout_has("; 70000 %0 -5000000000");
}

#[test]
fn operands_that_cannot_all_be_met_are_refused() {
    let in_r1 = r#"register int x __asm__("r1") = a; register int y __asm__("r1") = b;"#;
    is_refused(&format!(r#"{in_r1} __asm__("" : : "r"(x) : "r1");"#), "cannot be a clobber");
    is_refused(&format!(r#"{in_r1} __asm__("" : "=r"(x) : : "r1");"#), "cannot be a clobber");
    is_refused(&format!(r#"{in_r1} __asm__("" : : "r"(x), "r"(y));"#), "two inputs");
    is_refused(&format!(r#"{in_r1} __asm__("" : "=r"(x) : "0"(a), "r"(y));"#), "two inputs");
    is_refused(&format!(r#"{in_r1} __asm__("" : "=r"(x), "=r"(y));"#), "two outputs");
    is_refused(r#"__asm__("" : "=r"(a) : "0"(a), "0"(b));"#, "cannot share the place");
    is_refused(r#"__asm__("" : "=c"(a) : : "p0", "p1", "p2", "p3");"#, "clobbers every one");
    is_refused(r#"volatile int v[b]; v[0] = 1; __asm__("" : : : "r31");"#, "holds the frame's address");
}
