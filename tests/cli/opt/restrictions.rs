//! The attributes and flags that hold the optimiser back, also once `-flto` has merged their unit with others.

use crate::support::Sandbox;

/// The disassembly of `a.c` built with these flags: directly, and by way of an object with `-flto`.
fn both_builds(source: &str, flags: &str) -> [String; 2] {
    let sandbox = Sandbox::with("a.c", source);
    sandbox.zsim(&format!("cc -O2 {flags} a.c -o direct")).succeeds();
    sandbox.zsim(&format!("cc -O2 {flags} -c -flto a.c")).succeeds();
    sandbox.zsim("cc -O2 a.o -o merged").succeeds();
    ["direct", "merged"].map(|program| sandbox.zsim(&format!("objdump -d {program}")).succeeds().stdout)
}

#[track_caller]
fn assert_defines(source: &str, flags: &str, function: &str, is_defined: bool) {
    for code in both_builds(source, flags) {
        assert_eq!(code.contains(&format!("\n{function}:")), is_defined, "{function} with '{flags}'");
    }
}

fn ir(source: &str, flags: &str) -> String {
    Sandbox::with("a.c", source).zsim(&format!("cc -O2 {flags} --emit ir a.c")).succeeds().stdout
}

#[test]
fn callers_know_nothing_of_a_noipa_function() {
    let source = "int global;
        __attribute__((noipa)) static int seven(int unused) { return 7; }
        int user(void) { global = 1; seven(3); seven(3); return global; }";
    let text = ir(source, "");
    assert_eq!(text.matches("@seven(3)").count(), 2, "{text}");
    assert!(text.contains("load"), "{text}");
    assert_defines(&format!("{source} int main(void) {{ return user(); }}"), "", "seven", true);
}

#[test]
fn a_noipa_function_may_change_every_scratch_register() {
    let user = |declaration: &str| {
        let source = format!("{declaration} int user(int a, int b) {{ leaf(); return a * b; }}");
        let sandbox = Sandbox::with("a.c", source);
        sandbox.zsim("cc -O2 -c a.c").succeeds();
        let listing = sandbox.zsim("objdump --disassemble=user a.o").succeeds().stdout;
        listing.lines().count()
    };
    let unknown = user("void leaf(void);");
    assert_eq!(
        user("__attribute__((noipa)) static void leaf(void) { __asm__ volatile(\"\" ::: \"memory\"); }"),
        unknown
    );
    assert_eq!(user("volatile int port; __attribute__((noipa)) static void leaf(void) { port = 1; }"), unknown);
    assert!(user("volatile int port; __attribute__((noinline)) static void leaf(void) { port = 1; }") < unknown);
}

const CALLEES: &str = "volatile int port;
    static void tiny(void) { port = 1; }
    static inline void hinted(void) { port = 2; }
    __attribute__((always_inline)) static inline void forced(void) { port = 3; }
    static void medium(int n) { port = n; port = n + 1; port = n + 2; }
    static void once(int n) { while (n--) { port = n; port = n * n; port = n * n * n; port = n / 3; port = n / 7; } }
    int main(int n, char **arguments) {
        tiny(), hinted(), forced(), medium(n), once(n);
        tiny(), hinted(), forced(), medium(n + 5);
    }";

#[test]
fn each_inlining_flag_keeps_its_kind_of_function() {
    let cases: [(&str, &[&str]); 4] = [
        ("", &[]),
        ("-fno-inline", &["tiny", "hinted", "medium", "once"]),
        ("-fno-inline-functions", &["medium"]),
        ("-fno-inline-small-functions -fno-inline-functions-called-once", &["tiny", "medium", "once"]),
    ];
    for (flags, kept) in cases {
        for code in both_builds(CALLEES, flags) {
            let names = ["tiny", "hinted", "forced", "medium", "once"];
            let defined: Vec<&str> = names.into_iter().filter(|name| code.contains(&format!("\n{name}:"))).collect();
            assert_eq!(defined, kept, "with '{flags}'");
        }
    }
}

#[test]
fn flags_keep_a_loop_from_becoming_a_call() {
    let source = "char bytes[999]; volatile int size = 500, at;
        int main(void) { int n = size; for (int i = 0; i < n; i++) bytes[i] = 7; return bytes[at]; }";
    let calls_library = |flags: &str| both_builds(source, flags).map(|code| code.contains("memset"));
    assert_eq!(calls_library(""), [true; 2]);
    assert_eq!(calls_library("-fno-builtin-memcpy"), [true; 2]);
    for flags in ["-fno-builtin", "-fno-builtin-memset", "-ffreestanding", "-fno-tree-loop-distribute-patterns"] {
        assert_eq!(calls_library(flags), [false; 2], "with '{flags}'");
    }
}

#[test]
fn a_disabled_builtin_is_called() {
    let source = "unsigned long strlen(const char *);
        static const char *name(void) { return \"four\"; }
        int main(void) { return strlen(name()); }";
    assert_defines(source, "-w", "strlen", false);
    assert_defines(source, "-w -fno-builtin-strlen", "strlen", true);
}

#[test]
fn the_linker_keeps_what_is_retained() {
    let source = "__attribute__((retain, used)) static void kept(void) {}
        void handler(void) {}
        __attribute__((section(\".vectors\"), retain, used)) void (*const table[])(void) = { handler };
        void dropped(void) {}
        int main(void) {}";
    assert_defines(source, "", "kept", true);
    assert_defines(source, "", "handler", true);
    assert_defines(source, "", "dropped", false);

    let sandbox = Sandbox::with("a.c", source);
    sandbox.zsim("cc -O2 -S a.c").succeeds();
    sandbox.zsim("cc a.s -o program").succeeds();
    sandbox.zsim("objdump -t program").stdout_has("table");
}
