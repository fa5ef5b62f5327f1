//! `zsim interp`: the undefined behaviour that it reports, and the correct programs that it lets be.

use crate::support::{Outcome, PRESETS, Sandbox, repository};

fn interpret(source: &str, flags: &str) -> Outcome {
    Sandbox::with("main.c", source).zsim(&format!("interp -w main.c {flags}"))
}

/// The bug is on line 3, in a function that `main` calls on line 5.
fn with_bug(statements: &str) -> String {
    format!(
        "#include <stdlib.h>\nstatic int *leak(void) {{ int local = 1, *p = &local; return p; }}\n\
         static int work(int one) {{ {statements} }}\nint main(void) {{\n    return work(1);\n}}\n"
    )
}

#[test]
fn each_kind_of_bug_is_reported_with_a_back_trace() {
    for (statements, message, status) in [
        ("int a[4] = {0}; return a[one + 3];", "at offset 16 of the 16-byte local `a` of `work`", 139),
        ("char *p = malloc(3); p[-one] = 0; return 0;", "out-of-bounds write of 1 byte at offset -1", 139),
        ("int *p = malloc(4); free(p); return *p;", "use after free", 139),
        ("int *p = malloc(4), *q = realloc(p, 8); *q = 1; return *p;", "use after free", 139),
        ("return *leak();", "use after return", 139),
        ("int x; if (x > one) return 1; return 0;", "a branch depends on an uninitialised value", 132),
        ("return 2147483647 + one;", "signed overflow: 2147483647 + 1", 136),
        ("return one << (31 + one);", "a 32-bit value is shifted by 32", 136),
        ("return one / (one - 1);", "division by zero", 136),
    ] {
        let sandbox = Sandbox::with("main.c", with_bug(statements));
        let outcome = sandbox.zsim("interp -w main.c").exits(status).stderr_has(message);
        outcome.stderr_has("in work at main.c:3:").stderr_has("in main at main.c:5:");
        sandbox.zsim("diff -w main.c").exits(3).stdout_has("The program is at fault").stdout_has(message);
    }
}

#[test]
fn overflow_depends_on_the_machine_and_the_flags() {
    let source = with_bug("return (32767 + one) & 1;");
    interpret(&source, "").succeeds();
    interpret(&source, "--machine z16").exits(136);
    interpret(&source, "--machine z16 -fwrapv").succeeds();
    interpret(&source, "--machine z16 --no-checks").succeeds();
}

#[test]
fn legal_uses_of_uninitialised_memory_and_pointers_raise_no_alarm() {
    let source = r#"
        #include <setjmp.h>
        #include <stdint.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <string.h>
        struct flags { unsigned low : 3, high : 4; char tag; short unused; };
        static jmp_buf escape;
        static struct flags pass(struct flags f) { return f; }
        static int by_text(const void *a, const void *b) { return strcmp(*(char **)a, *(char **)b); }
        static void dive(int depth) { if (depth == 0) longjmp(escape, 7); dive(depth - 1); }
        int main(int argc, char **argv) {
            struct flags f;
            f.high = 9;
            char *words[] = { argv[1], "b", "a" }, *copy = malloc(8);
            qsort(words, 3, sizeof *words, by_text);
            strcpy((char *)((uintptr_t)copy ^ 0), words[2]);
            int code = setjmp(escape);
            if (!code) dive(100);
            printf("%d %d %s%s %d %.2f\n", argc, pass(f).high, words[0], copy, code, 1.5);
            free(copy);
        }"#;
    for preset in PRESETS {
        interpret(source, &format!("--machine {preset} -- c")).prints("2 9 ac 7 1.50\n");
    }
}

#[test]
fn runaway_programs_stop() {
    interpret("int f(int n) { return f(n ^ 1) + 1; } int main(void) { return f(0); }", "--set stack_bytes=100000")
        .exits(139)
        .stderr_has("stack overflow")
        .stderr_has("    ...\n");
    interpret("int main(void) { for (;;); }", "--max-operations 1000").exits(124);
}

#[test]
fn what_cannot_be_interpreted_is_named() {
    interpret("int main(void) { __asm__(\"nop\"); }", "").exits(125).stderr_has("inline assembly");
    interpret("int lost(void); int main(void) { return lost(); }", "").exits(125).stderr_has("undefined symbol `lost`");
}

#[test]
fn the_example_in_the_manual_runs() {
    let manual = std::fs::read_to_string(repository("docs/ir.md")).unwrap();
    let sandbox = Sandbox::with("sum.zir", manual.split("```").nth(1).unwrap());
    sandbox.zsim("interp sum.zir").exits(17);
    sandbox.zsim("run sum.zir").exits(17);
}
