//! Whole programs, `-flto`, archives and the library.

use super::HELLO;
use crate::support::{PRESETS, Sandbox, run_c};

fn two_units() -> Sandbox {
    let sandbox =
        Sandbox::with("main.c", "int twice(int);\nstatic int n = 1;\nint main(void) { return twice(n += 9); }\n");
    sandbox.write("twice.c", "static int n = 2;\nint twice(int x) { return n++ * x; }\n");
    sandbox
}

fn has_twice(sandbox: &Sandbox, flags: &str) -> bool {
    sandbox.zsim(&format!("cc {flags}")).succeeds();
    sandbox.zsim("run a.out").exits(20);
    zsim_asm::Executable::load(sandbox.read_bytes("a.out")).unwrap().symbol("twice").is_some()
}

#[test]
fn hello_on_every_preset() {
    for preset in PRESETS {
        run_c(HELLO, &format!("--machine {preset}")).prints("hello 42\n");
    }
}

#[test]
fn sources_given_together_are_one_program() {
    let sandbox = two_units();
    assert!(!has_twice(&sandbox, "-O2 main.c twice.c"));
    assert!(has_twice(&sandbox, "-O2 -fno-whole-program main.c twice.c"));
    sandbox.zsim("cc -O2 -c main.c").succeeds();
    assert!(has_twice(&sandbox, "-O2 main.o twice.c"));
}

#[test]
fn flto_objects_are_one_program_even_from_an_archive() {
    let sandbox = two_units();
    sandbox.write("unused.c", "int missing(void);\nint main(void) { return missing(); }\n");
    sandbox.zsim("cc -O2 -flto -c main.c twice.c unused.c").succeeds();
    assert!(!has_twice(&sandbox, "main.o twice.o"));
    sandbox.zsim("ar rcs libtwice.a unused.o twice.o").succeeds();
    assert!(!has_twice(&sandbox, "-L. -ltwice main.o -lm"));
}

#[test]
fn what_assembly_and_the_library_name_stays_visible() {
    let source = "#include <string.h>
        static char pool[64];
        void *malloc(size_t size) { return pool + size; }
        int from_assembly(void);
        int helper(void) { return 5; }
        int main(int count, char **arguments) { return strdup(arguments[0]) > pool ? from_assembly() : 0; }";
    let sandbox = Sandbox::with("main.c", source);
    sandbox
        .write("glue.S", "#define TARGET helper\n.globl from_assembly\nfrom_assembly: jmp TARGET ; it's a tail call\n");
    sandbox.zsim("run -O2 main.c glue.S").exits(5);
}

#[test]
fn nostdlib_keeps_only_what_the_compiler_calls() {
    let sandbox =
        Sandbox::with("main.c", "volatile long long n = 84;\nvoid entry(void) { __builtin_z_halt(n / (n - 72)); }\n");
    sandbox.write("start.s", ".globl _start\n_start: mov sp, __stack_top\ncall entry\n").write("hello.c", HELLO);
    sandbox.zsim("cc -nostdlib -ffreestanding start.s main.c").succeeds();
    sandbox.zsim("run a.out").exits(7);
    sandbox.zsim("cc -nodefaultlibs hello.c").exits(1).stderr_has("printf");
}

#[test]
fn a_symbol_defined_twice_is_an_error_at_every_level() {
    let sandbox = two_units();
    for level in ["-O0", "-O2"] {
        sandbox.zsim(&format!("cc {level} main.c twice.c twice.c")).exits(1).stderr_has("twice");
    }
}
