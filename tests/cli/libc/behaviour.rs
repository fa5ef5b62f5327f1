//! What the library does. Each program in `c/` checks itself, on every preset and in the interpreter.

use crate::support::{PRESETS, Sandbox, repository, run_c};

fn passes(name: &str) {
    let source = repository(&format!("tests/cli/libc/c/{name}.c"));
    for machine in PRESETS {
        Sandbox::new().zsim_args(&["run", "-O0", "--quiet", "--dir", ".", "--machine", machine, &source]).prints("");
    }
    for machine in ["z32", "z24"] {
        Sandbox::new().zsim_args(&["interp", "--dir", ".", "--machine", machine, &source]).prints("");
    }
}

macro_rules! self_checking {
    ($($name:ident)*) => { $(#[test] fn $name() { passes(stringify!($name)) })* };
}

self_checking!(calendar control extensions files heap mathematics modes printing scanning strings wide);

#[test]
fn only_a_program_that_prints_floats_carries_the_code() {
    let listing = |argument: &str| {
        let source = format!("#include <stdio.h>\nint main(int n, char **v) {{ printf(v[0], {argument}); }}");
        let sandbox = Sandbox::with("main.c", source);
        sandbox.zsim("cc main.c -o main.elf").succeeds();
        sandbox.zsim("objdump -d main.elf").succeeds().stdout
    };
    assert!(listing("n * 0.5").contains("__z_bignum_divide"));
    assert!(!listing("(int)(n * 0.5)").contains("__z_bignum_divide"));
}

#[test]
fn a_float_passed_through_a_wrapper_is_printed() {
    let wrapper = "#include <stdarg.h>\n#include <stdio.h>\n\
                   void say(const char *f, ...) { va_list a; va_start(a, f); vprintf(f, a); va_end(a); }";
    let sandbox = Sandbox::with("say.c", wrapper);
    sandbox.write("main.c", "void say(const char *, ...); int main(void) { say(\"%g\", 1.5f); }");
    sandbox.zsim("run --quiet main.c say.c").prints("1.5");
}

#[test]
fn output_before_a_fault_is_not_lost() {
    let source = "#include <stdio.h>\nint main(void) { printf(\"so far\"); return *(volatile int *)0; }";
    run_c(source, "").exits(139).stdout_has("so far");
}

#[test]
fn a_failed_assertion_names_its_place() {
    let source = "#include <assert.h>\nint main(int n, char **v) { assert(n == 2); }";
    run_c(source, "").exits(134).stderr_has("main.c:2: main: Assertion `n == 2' failed.");
}

#[test]
fn standard_input_is_scanned_and_options_are_parsed() {
    let source = r#"#include <stdio.h>
        #include <unistd.h>
        int main(int count, char **words) {
            for (int option; (option = getopt(count, words, ":ab:")) != -1;) printf("%c%s ", option, optarg ?: "");
            long sum = 0;
            for (long number; scanf("%ld", &number) == 1;) sum += number;
            printf("%s %ld %c", words[optind], sum, getchar());
        }"#;
    let outcome =
        Sandbox::with("main.c", source).zsim_with_input("run --quiet main.c -- -ab1 -z -b 2 rest", "1 2\n39 x");
    outcome.prints("a b1 ? b2 rest 42 x");
}

#[test]
fn freed_small_blocks_merge_into_a_large_one() {
    let source = "#include <stdlib.h>\n\
                  int main(void) {\n\
                      void **last = 0; unsigned count = 0;\n\
                      for (void **block; (block = malloc(14)); count++) *block = last, last = block;\n\
                      while (last) { void **before = *last; free(last); last = before; }\n\
                      return count < 2000 || !malloc(count * 15);\n\
                  }";
    run_c(source, "--machine z16").succeeds();
}

#[test]
fn a_wide_division_by_zero_faults() {
    for machine in PRESETS {
        let source = "volatile long long big = 1LL << 40, zero; int main(void) { return big / zero; }";
        run_c(source, &format!("--machine {machine}")).exits(136);
    }
}
