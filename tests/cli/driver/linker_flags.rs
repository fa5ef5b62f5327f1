//! `-Wl,` and `-Wa,`. The expected results are those of gcc with GNU ld and as.

use crate::support::Sandbox;

/// Every way in which sources become a run.
const COMMANDS: [&str; 4] = ["run -O0", "run -O2", "run -O2 -fno-whole-program", "interp"];

fn with_files(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, text) in files {
        sandbox.write(name, text);
    }
    sandbox
}

#[test]
fn wrap_takes_the_calls_from_other_units() {
    let sandbox = with_files(&[
        ("main.c", "int get(void), inside(void);\nint main(void) { return get() * 10 + inside(); }"),
        ("get.c", "int get(void) { return 1; }\nint inside(void) { return get(); }"),
        ("wrap.c", "int __real_get(void);\nint __wrap_get(void) { return __real_get() + 2; }"),
    ]);
    for command in COMMANDS {
        sandbox.zsim(&format!("{command} main.c get.c wrap.c -Wl,--wrap=get")).exits(31);
    }
    sandbox.zsim("diff -O2 main.c get.c wrap.c -Wl,--wrap,get").succeeds().stdout_has("31");
    for flags in ["", "-flto"] {
        sandbox.zsim(&format!("cc -O2 -c {flags} main.c get.c wrap.c")).succeeds();
        sandbox.zsim("ar rcs libparts.a get.o wrap.o").succeeds();
        sandbox.zsim("run main.o -L. -lparts -Xlinker --wrap -Xlinker get").exits(31);
    }
}

#[test]
fn wrap_takes_calls_that_the_compiler_would_replace_and_those_of_the_library() {
    let source = r#"#include <stdlib.h>
        #include <string.h>
        static int blocks, lengths;
        void *__real_malloc(size_t);
        void *__wrap_malloc(size_t size) { blocks++; return __real_malloc(size); }
        int __wrap_abs(int n) { lengths++; return n; }
        int main(void) {
            free(malloc(4));
            free(strdup("text"));
            free(calloc(1, 4));
            abs(-1);
            return blocks * 10 + lengths;
        }"#;
    let sandbox = Sandbox::with("main.c", source);
    for command in COMMANDS {
        sandbox.zsim(&format!("{command} -w main.c -Wl,--wrap=malloc,--wrap=abs")).exits(21);
    }
    sandbox.write(
        "b.c",
        "int main(void) { return 2; }\nint __real_main(void);\nint __wrap_main(void) { return __real_main() + 1; }",
    );
    for command in COMMANDS {
        sandbox.zsim(&format!("{command} b.c -Wl,--wrap=main")).exits(3);
    }
}

#[test]
fn with_muldefs_the_first_definition_is_used() {
    let sandbox = with_files(&[
        ("one.c", "int n = 1;\nint f(void) { return 10; }"),
        ("two.c", "int n = 2;\nint f(void) { return 20; }\nint main(void) { return f() + n; }"),
    ]);
    for command in COMMANDS {
        sandbox.zsim(&format!("{command} one.c two.c -Wl,-z,muldefs")).exits(11);
    }
    sandbox.zsim("cc -O2 -c one.c").succeeds();
    sandbox.zsim("run -O2 one.o two.c -Wl,--allow-multiple-definition").exits(11);
    sandbox.zsim("run -O2 two.c one.o -z muldefs").exits(22);
}

#[test]
fn defsym_takes_lds_numbers() {
    let sandbox =
        Sandbox::with("a.c", "extern char X[];\nchar *p = X;\nint main(void) { return p == X ? (long)X % 251 : 0; }");
    for (text, value) in [("010", 8), ("0x1F", 31), ("2K", 2048), ("1M", 1 << 20), ("10h", 16), ("4K-010+1", 4089)] {
        sandbox.zsim(&format!("run -O2 a.c -Wl,--defsym=X={text}")).exits(value % 251);
    }
    sandbox.zsim("interp a.c -Wl,--defsym,X=Y+1,--defsym,Y=017").exits(16);
    for (text, cause) in [("09", "takes NAME="), ("4096M", "32 bits"), ("X+1", "itself"), ("nowhere", "'nowhere'")] {
        sandbox.zsim(&format!("cc a.c -Wl,--defsym=X={text}")).exits(1).stderr_has(cause);
    }
    sandbox.zsim("cc --machine z16 a.c -Wl,--defsym=X=64K").exits(1).stderr_has("does not fit in 16 bits");
}

#[test]
fn defsym_takes_symbols_and_replaces_definitions() {
    let sandbox = with_files(&[
        ("a.c", "extern char second;\nint f(void);\nint main(void) { return f() + second; }"),
        ("b.c", "char table[] = {1, 2};\nint f(void) { return 10; }\nint g(void) { return 20; }"),
    ]);
    for command in COMMANDS {
        sandbox.zsim(&format!("{command} a.c b.c -Wl,--defsym=second=table+1,--defsym=f=g")).exits(22);
    }
}

#[test]
fn reports_have_lds_formats() {
    let text = ".globl _start\n_start: mov i0, v\nhalt\n.data\nv: .zero 512\n.section .data.spare\n.byte 1";
    let sandbox = Sandbox::with("a.s", text);
    let region =
        "--set memory.small.origin=0x20000000 --set memory.small.bytes=2048 --set memory.small.sections=[\".data\"]";
    for command in ["cc", "run"] {
        let outcome =
            sandbox.zsim(&format!("{command} a.s {region} -Wl,--print-memory-usage,--print-gc-sections,--cref"));
        outcome
            .stdout_has("Memory region         Used Size  Region Size  %age Used\n")
            .stdout_has("           small:         512 B         2 KB     25.00%\n")
            .stdout_has(&format!("{:<50}a.s\n", "_start"))
            .stderr_has("removing unused section '.data.spare' in file 'a.s'");
    }
    sandbox.zsim("diff a.s -Wl,--print-memory-usage").exits(125);
}

#[test]
fn stripping_takes_the_symbols_and_leaves_a_program_that_runs() {
    let sandbox = Sandbox::with("a.c", "int main(void) { return 4; }");
    sandbox.zsim("cc a.c -Wl,-s").succeeds();
    sandbox.zsim("run a.out").exits(4);
    assert!(zsim_asm::Executable::load(sandbox.read_bytes("a.out")).unwrap().symbol("main").is_none());
}

#[test]
fn a_library_of_the_users_comes_before_the_built_in_one() {
    let sandbox = with_files(&[
        ("mine.c", "double cbrt(double x) { return 7; }"),
        ("a.c", "#include <math.h>\nvolatile double x = 8;\nint main(void) { return cbrt(x) + floor(x); }"),
    ]);
    sandbox.zsim("cc -c mine.c").succeeds();
    sandbox.zsim("ar rcs libm.a mine.o").succeeds();
    sandbox.zsim("run -O2 a.c -lm -L.").exits(15);
    sandbox.zsim("run -O2 a.c -lm").exits(10);
}

#[test]
fn flags_of_build_systems_are_accepted_and_others_refused() {
    let sandbox = Sandbox::with("a.s", "_start: halt");
    let usual = "-Wl,--as-needed,--no-undefined,-O1,--start-group,--end-group,--fatal-warnings,-rpath,/lib,-z,relro \
        -Wl,--push-state,-Bstatic,--pop-state,--allow-shlib-undefined,--build-id=none,-EL -Wa,--noexecstack,-gdwarf-5";
    sandbox.zsim(&format!("cc a.s {usual} -Wl,--dependency-file=link.d")).succeeds();
    assert!(sandbox.read("link.d").starts_with("a.out: a.s"));
    for flag in ["-Wl,-EB", "-Wl,-z,stack-size=64", "-Wl,--sort-section=name", "-Wl,-Ttext=0", "-Wa,-EB", "-Wa,-al"] {
        sandbox.zsim(&format!("cc a.s {flag}")).exits(1);
    }
}

#[test]
fn assembler_flags_reach_files_and_inline_assembly() {
    let sandbox = with_files(&[
        ("parts/more.inc", "MORE = 2"),
        ("a.s", ".include \"more.inc\"\n_start: mov r0, N + MORE\nhalt"),
        (
            "b.c",
            "int main(void) { int r; asm(\".include \\\"more.inc\\\"\\nmov %0, N + MORE\" : \"=r\"(r)); return r; }",
        ),
    ]);
    sandbox.zsim("run a.s -Wa,--defsym,N=010,-I,parts").exits(10);
    sandbox.zsim("run -O2 b.c -Xassembler --defsym -Xassembler N=0x10 -Wa,-Iparts").exits(18);
    sandbox.zsim("cc -O2 -flto -c b.c -Wa,--defsym=N=1 -Iparts").succeeds();
    sandbox.zsim("run -O2 b.o").exits(3);
}

#[test]
fn retained_sections_outlive_garbage_collection() {
    let sandbox = Sandbox::with(
        "a.s",
        "_start: halt\n.section .kept, \"aR\"\nkept: .byte 1\n.section .lost, \"a\"\nlost: .byte 1",
    );
    sandbox.zsim("cc -c a.s").succeeds();
    sandbox.zsim("cc a.o -Wl,--gc-sections").succeeds();
    let executable = zsim_asm::Executable::load(sandbox.read_bytes("a.out")).unwrap();
    assert!(executable.symbol("kept").is_some() && executable.symbol("lost").is_none());
}
