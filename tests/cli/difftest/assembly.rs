//! Inline `asm` in the reference run: what is interpreted, and what is left to the `-O0` build.
//!
//! The expected values are worked out from the instructions' descriptions in `docs/machine.md`.

use crate::support::{Outcome, Sandbox};

const AGAINST_ASSEMBLY: &str = "the reference is its -O0 build";

fn diff(flags: &str, body: &str) -> Outcome {
    Sandbox::with("main.c", format!("int main(void) {{ {body} }}")).zsim(&format!("diff -O2 --bare {flags} main.c"))
}

fn is_interpreted(flags: &str, body: &str, status: u8) {
    let outcome = diff(flags, body).succeeds().stdout_has(&format!("exits with status {status}."));
    assert!(!outcome.stdout.contains(AGAINST_ASSEMBLY), "{body}");
}

#[test]
fn arithmetic_on_operands_is_interpreted() {
    let tied = r#"int a = 6, r; asm("shl %0, %2\n sub %0, %3" : "=r"(r) : "0"(a), "i"(2), "r"(a)); return r;"#;
    is_interpreted("", tied, 18);
    let carry = r#"unsigned low = -1, high = 4;
        asm("addc %0, 2\n adc %1, 0" : "+r"(low), "+r"(high) : : "cc"); return high * 10 + low;"#;
    is_interpreted("--machine z24", carry, 51);
    let guarded = r#"int x = 3, y = 3;
        asm("cmp.lt p1, %0, 5\n (p1) add %0, 4\n (!p1) add %1, 9" : "+r"(x), "+r"(y) : : "p1"); return x * 10 + y;"#;
    is_interpreted("", guarded, 73);
    let signs = r#"float r; asm("fsub.f32.x2 %0, %1, -|%2|" : "=v"(r) : "v"(1.5f), "v"(-4.0f)); return r;"#;
    is_interpreted("", signs, 11);
}

#[test]
fn loads_and_stores_are_interpreted_and_checked() {
    let walk = |step: u32| {
        format!(
            r#"short a[3] = {{1, -2, 3}}, *p = a; int v;
            asm("ld.h %0, [%1 += %2]" : "=l"(v), "+a"(p) : "k"({step}) : "memory");
            asm("st.h %1, %0" : "=m"(a[0]) : "l"(v + 9)); return a[0] * 10 + (p - a);"#
        )
    };
    is_interpreted("", &walk(2), 71);
    diff("", &walk(6)).exits(3).stdout_has("out-of-bounds read");
}

#[test]
fn what_a_statement_has_not_declared_is_not_interpreted() {
    for statement in [
        r#"asm("mov %0, sp\n and %0, 0" : "=r"(x))"#,
        r#"asm("addc %0, 0" : "+r"(x))"#,
        r#"asm("jmp 1f\n1: add %0, 0" : "+r"(x))"#,
    ] {
        diff("", &format!("int x = 0; {statement}; return x;")).succeeds().stdout_has(AGAINST_ASSEMBLY);
    }
}

#[test]
fn a_value_outlives_two_operands_that_start_from_it() {
    let source = r#"
        __attribute__((noipa)) int spread(int kept) {
            int other = kept;
            register int fixed asm("r0") = kept;
            asm("add r0, 1\n add %1, 2" : "+r"(fixed), "+r"(other));
            return (kept << 4) + (fixed ^ other);
        }
        int main(void) { return spread(5); }"#;
    let sandbox = Sandbox::with("main.c", source);
    for machine in ["z32", "z16"] {
        sandbox.zsim(&format!("diff --bare --machine {machine} main.c")).succeeds().stdout_has("with status 81.");
    }
}

#[test]
fn a_statement_that_cannot_be_assembled_is_no_mismatch() {
    diff("", r#"int x; asm volatile("add %0, 0x1ffffffffff" : "=r"(x) : "0"(1)); return 0;"#).exits(125);
}
