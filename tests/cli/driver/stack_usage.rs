//! `-fstack-usage`, `-Wstack-usage=` and `-Wframe-larger-than=`.

use crate::support::Sandbox;

/// On z32, `buffered` holds 1,000 bytes and `lr`, which the stack's alignment of 16 rounds up to 1,008.
const SOURCE: &str = "void use(char *);
int leaf(int x) { return x + 1; }
void buffered(void) { char buffer[1000]; use(buffer); }
void sized(int n) { char buffer[n]; use(buffer); }
";

#[test]
fn each_function_has_a_line_in_gccs_format() {
    let sandbox = Sandbox::with("a.c", SOURCE);
    sandbox.zsim("cc -O2 -fstack-usage -c a.c -o b.o").succeeds();
    let text = sandbox.read("b.su");
    let line = |name: &str| text.lines().find(|line| line.contains(name)).unwrap();
    assert_eq!(line(":leaf"), "a.c:2:5:leaf\t0\tstatic");
    assert_eq!(line(":buffered"), "a.c:3:6:buffered\t1008\tstatic");
    assert!(line("a.c:4:6:sized\t").ends_with("\tdynamic"), "{text}");
    assert_eq!(text.lines().count(), 3);
}

#[test]
fn a_link_lists_the_programs_own_functions() {
    let sandbox = Sandbox::with("a.c", "#include <stdio.h>\nint main(void) { return puts(\"a\"); }");
    sandbox.zsim("cc -O2 -fstack-usage a.c -o a.elf").succeeds();
    let text = sandbox.read("a.su");
    assert!(text.starts_with("a.c:2:5:main\t") && text.lines().count() == 1, "{text}");
    sandbox.zsim("run -fstack-usage a.c").stderr_has("only 'zsim cc' takes");
}

#[test]
fn a_frame_past_a_limit_draws_a_warning() {
    let sandbox = Sandbox::with("a.c", SOURCE);
    let compile = |flags: &str| sandbox.zsim(&format!("cc -O2 -c {flags} a.c"));
    assert_eq!(compile("-Wframe-larger-than=1008").succeeds().stderr, "");
    assert_eq!(compile("-Wframe-larger-than=1KiB").succeeds().stderr, "");
    assert_eq!(compile("-Wstack-usage=8 -Wno-stack-usage").succeeds().stderr, "");
    compile("-Wframe-larger-than=1007").succeeds().stderr_has("a.c:3:6: warning: the frame size of 1008 bytes");
    compile("-Wstack-usage=0").succeeds().stderr_has("'buffered' is 1008 bytes");
    compile("-Wstack-usage=9999").succeeds().stderr_has("a.c:4:6: warning: stack usage of 'sized' might be unbounded");
    compile("-Werror=frame-larger-than=1kB").exits(1);
    compile("-Werror -Wstack-usage=100").exits(1);
    compile("-Wstack-usage=lots").exits(1).stderr_has("needs a size");
}

#[test]
fn the_warnings_reach_a_program_that_is_built_to_run() {
    let source = "int main(void) { volatile char buffer[400]; buffer[9] = 0; return buffer[9]; }";
    Sandbox::with("a.c", source)
        .zsim("run -Wstack-usage=100 a.c")
        .succeeds()
        .stderr_has("stack usage of 'main' is 400");
}
