//! `zsim diff`: what it compares, whom it blames, and how it finds the pass.

use crate::support::Sandbox;

#[test]
fn every_run_gets_the_same_arguments_input_clock_and_files() {
    let source = r#"
        #include <stdio.h>
        #include <time.h>
        static struct { char *name; int sum; } state;
        int main(int argc, char **argv) {
            FILE *log = fopen("log", "a+");
            fputc('x', log);
            state.name = argv[1];
            for (int c; (c = getchar()) != EOF;) state.sum += c;
            printf("%s %ld %ld\n", state.name, (long)clock(), ftell(log));
            return state.sum - 'a' - 'b' + argc;
        }"#;
    let sandbox = Sandbox::with("main.c", source);
    let outcome =
        sandbox.write("files/log", "kept").zsim_with_input("diff main.c --dir files -- word", "ab").succeeds();
    let outcome = outcome.stdout_has("exits with status 2").stdout_has("1 variable,").stdout_has("both engines");
    assert_eq!(outcome.stdout.matches("agrees").count(), 5);
    assert_eq!(sandbox.read("files/log"), "kept");
}

#[test]
fn what_depends_on_addresses_is_not_held_against_the_compiler() {
    let kept = "int x; unsigned address; int main(void) { address = (unsigned)&x; }";
    Sandbox::with("main.c", kept).zsim("diff -O2 main.c").succeeds();
    let printed = "#include <stdio.h>\nint main(void) { int x; printf(\"%p\", (void *)&x); }";
    Sandbox::with("main.c", printed).zsim("diff -O2 main.c").exits(3).stdout_has("depends on addresses");
}

/// A promise that the optimiser acts on stands in for a bad pass, under `--no-promises`.
const BROKEN_PROMISE: &str = "
    int result;
    static int count;
    __attribute__((const, noinline)) int next(void) { return ++count; }
    __attribute__((noinline)) void twice(void) { next(); result = next(); }
    int main(void) { twice(); return 0; }";

#[test]
fn a_difference_in_a_variable_is_traced_to_a_pass() {
    let sandbox = Sandbox::with("main.c", BROKEN_PROMISE);
    let outcome =
        sandbox.zsim("diff -w -O2 --no-promises main.c").exits(1).stdout_has("Mismatch at -O2: `result` ends as [01,");
    outcome.stdout_has("The cause is in the optimiser: the pass `").stdout_has("` on `twice` is the first");
    sandbox.zsim("diff -w -O2 --no-promises --no-globals main.c").succeeds();
}

#[test]
fn files_are_compared_unless_they_may_hold_padding_or_addresses() {
    let writing = |data: &str| {
        let save =
            format!("void save(void) {{ FILE *out = fopen(\"out\", \"w\"); {data}; fwrite(&x, sizeof x, 1, out); }}");
        let sandbox = Sandbox::with("save.c", format!("#include <stdio.h>\nextern int result;\n{save}"));
        sandbox.write("main.c", BROKEN_PROMISE.replace("return 0;", "void save(void); save();")).write("files/in", "");
        sandbox.zsim("diff -w -O2 --no-promises --no-globals --dir files main.c save.c")
    };
    writing("int x = result").exits(1).stdout_has("the file `files/out` ends with other").stdout_has("on `twice`");
    writing("struct { char a; int b; } x; x.a = x.b = 1").succeeds();
    writing("void *x = &x").succeeds();
}

#[test]
fn a_program_with_assembly_is_held_against_its_own_unoptimised_build() {
    let with_assembly =
        |source: &str| format!("{source}\nchar *text = \"moves\"; void idle(void) {{ __asm__(\"nop\"); }}");
    let sandbox = Sandbox::with("good.c", with_assembly("int n; int main(void) { return n = 4; }"));
    sandbox.zsim("diff good.c").succeeds().stdout_has("the reference is its -O0 build");
    sandbox.write("bad.c", with_assembly(BROKEN_PROMISE));
    sandbox.zsim("diff -w -O2 --no-promises bad.c").exits(1).stdout_has("`result` ends as").stdout_has("on `twice`");
}

#[test]
fn static_variables_of_one_name_are_told_apart() {
    let sandbox = Sandbox::with("a.c", "static int n; void other(void); int main(void) { n = 1; other(); }");
    sandbox.write("b.c", "static int n; void other(void) { n = 2; }");
    sandbox.zsim("diff a.c b.c").succeeds().stdout_has("2 variables");
}

#[test]
fn a_syntax_error_is_no_mismatch() {
    Sandbox::with("main.c", "int main(void) { return }").zsim("diff main.c").exits(125).stderr_has("main.c:1:");
}
