//! Attributes and pragmas do what gcc's do, or are reported.

use super::features::output;
use crate::support::{Sandbox, run_c};

#[test]
fn noipa_hides_a_function_from_its_callers() {
    let source = "__attribute__((noipa)) static int one(void) { return 1; } int f(void) { return one() + one(); }";
    assert_eq!(output(source, "-O2 --emit ir").matches("call").count(), 2);
}

#[test]
fn retain_keeps_what_nothing_uses() {
    let source = "__attribute__((used, retain)) static const int kept = 1; __attribute__((used)) static int lost = 2;
        int main(void) { return 0; }";
    let map = output(source, "-O2 -Wl,-Map=-");
    assert!(map.contains("kept") && !map.contains(" lost"), "{map}");
}

#[test]
fn flatten_inlines_what_would_stay_a_call() {
    let source = "int g(int); int big(int x) { return g(g(g(g(g(g(g(g(x)))))))); }
        FLAT int f(int x) { return big(x) + 1; }";
    let calls = |flat: &str| output(source, &format!("-Os -DFLAT={flat} --emit ir")).matches("@big").count();
    assert_eq!((calls(""), calls("__attribute__((flatten))")), (2, 1));
}

#[test]
fn one_function_can_be_left_unoptimised() {
    let delay = "void delay(void) { for (int i = 0; i < 1000; i++); }\n";
    let keeps_loop = |source: String| output(&source, "-O2 --emit ir").matches("1000").count();
    assert_eq!(keeps_loop(delay.to_owned()), 0);
    assert_eq!(keeps_loop(format!("__attribute__((optimize(\"O0\"))) {delay}")), 1);
    let other = delay.replace("delay", "other");
    let pragmas = "#pragma GCC push_options\n#pragma GCC optimize (\"O0\")\n";
    assert_eq!(keeps_loop(format!("{pragmas}{delay}#pragma GCC pop_options\n{other}")), 1);
}

#[test]
fn a_loop_is_unrolled_as_the_pragma_says() {
    let source = "volatile int sink;
        int sum(int n) {
            int total = 0;
            _Pragma(\"GCC unroll 3\") for (int i = 0; i < n; i++) {
                sink = i;
                switch (i % 4) { case 1: continue; case 2: total += 10; break; default: total++; }
                if (i == 6) goto done;
            }
            done: _Pragma(\"GCC unroll 2\") do total += 2; while (total < 27);
            return total;
        }
        int main(void) { return sum(100) + sum(2); }";
    // 1 + 10 + 1 + 1 + 10 is 23, which goes on to 27. 1 goes on to 27 too.
    run_c(source, "-O2").exits(54);
    let first = output(source, "-O1 -fno-inline --emit ir");
    assert_eq!(first.matches("volatile").count(), 3, "{first}");
}

#[test]
fn what_cannot_be_obeyed_is_reported() {
    let check = |source: &str| Sandbox::with("a.c", source).zsim("cc -c -Wall a.c");
    check("__attribute__((target(\"avx\"))) void f(void) {}").exits(1).stderr_has("'target' is not supported");
    check("__attribute__((optimize(\"trapv\"))) void f(void) {}").exits(1).stderr_has("'-ftrapv' is not supported");
    check("#pragma GCC target (\"avx\")\n").exits(1).stderr_has("is not supported");
    check("#pragma GCC novelty\n").succeeds().stderr_has("unknown pragma 'GCC novelty'");
    check("int x __attribute__((packed));").succeeds().stderr_has("'packed' is ignored here");
    check("void f(void) { int x __attribute__((section(\"s\"))); }").exits(1).stderr_has("can have a section");
    check("void f(void) __attribute__((unavailable)); void g(void) { f(); }").exits(1).stderr_has("is unavailable");
    let deprecated = "typedef int old __attribute__((deprecated)); enum { OLD __attribute__((deprecated)) };
        struct __attribute__((deprecated)) tag { int member __attribute__((deprecated)); };
        old f(struct tag *p) { return p->member + OLD; }";
    assert_eq!(check(deprecated).succeeds().stderr.matches("is deprecated").count(), 4);
}

#[test]
fn a_function_can_be_aligned() {
    let source = "void before(void) {} __attribute__((aligned(64))) void handler(void) {}
        void (*volatile table[])(void) = { before, handler };
        int main(void) { return (unsigned)table[1] % 64; }";
    run_c(source, "-O2").exits(0);
}
