//! The attributes `error` and `warning` report the calls that survive optimisation, as in gcc 12.

use crate::support::Sandbox;

fn checked(rest: &str) -> Sandbox {
    let header = "void too_big(void) __attribute__((error(\"over 4\")));
        void rather_big(void) __attribute__((warning(\"over 2\")));
        static inline void check(int n) {
            if (n > 4) too_big();
            if (n > 2) rather_big();
        }\n";
    Sandbox::with("a.c", format!("{header}{rest}"))
}

#[test]
fn a_call_that_inlining_leaves_is_reported() {
    let sandbox = checked("int main(void) { check(1); check(9); }");
    for flags in ["-O0", "-O1", "-O2 -g", "-Os", "-O2 -flto"] {
        sandbox.zsim(&format!("cc -c {flags} a.c")).exits(1).stderr_has("a.c:4:").stderr_has("'too_big': over 4");
    }
    for command in ["run", "diff", "interp"] {
        sandbox.zsim(&format!("{command} a.c")).exits(125).stderr_has("'too_big': over 4");
    }
}

#[test]
fn a_warning_obeys_its_flag() {
    let sandbox = checked("void f(void) { check(3); }");
    sandbox.zsim("cc -c -O2 a.c").succeeds().stderr_has("a.c:5:").stderr_has("'rather_big': over 2");
    sandbox.zsim("cc -c -O2 -Werror a.c").exits(1);
    assert_eq!(sandbox.zsim("cc -c -O2 -Wno-attribute-warning a.c").succeeds().stderr, "");
}

#[test]
fn a_call_that_the_optimiser_removes_is_not_reported() {
    let sandbox = checked("int main(void) { int n = 3; if (n > 4) too_big(); check(1); }");
    assert_eq!(sandbox.zsim("cc -O2 a.c").succeeds().stderr, "");
    sandbox.zsim("run a.c").succeeds();
}

#[test]
fn only_the_call_that_is_left_is_named() {
    let sandbox = checked("void f(void) { check(1); }\nvoid g(void) { too_big(); }");
    let output = sandbox.zsim("cc -c -O2 a.c");
    assert!(!output.stderr.contains("a.c:4:"), "{}", output.stderr);
    output.exits(1).stderr_has("a.c:8:");
}
