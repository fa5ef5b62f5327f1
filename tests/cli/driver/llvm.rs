//! LLVM IR as input, beside C.

use crate::support::{PRESETS, Sandbox, repository};

#[test]
fn the_sampler_compiles_for_every_preset() {
    let (sandbox, sampler) = (Sandbox::new(), repository("cc/llvm/tests/sampler.ll"));
    for preset in PRESETS {
        for level in ["-O0", "-O2"] {
            sandbox.zsim_args(&["run", level, "--machine", preset, &sampler]).succeeds();
        }
    }
}

#[test]
fn a_product_of_two_24_bit_fields_is_five_instructions() {
    let text = "define i24 @area(ptr %r) {
          %w = load i24, ptr %r
          %p = getelementptr inbounds { i24, i24 }, ptr %r, i32 0, i32 1
          %h = load i24, ptr %p
          %a = mul i24 %w, %h
          ret i24 %a
        }";
    let assembly = Sandbox::with("area.ll", text).zsim("cc -O2 --machine z24 --emit asm area.ll").succeeds().stdout;
    let words = assembly.lines().filter_map(|line| line.split_whitespace().next());
    let mut mnemonics: Vec<&str> =
        words.filter(|word| word.chars().all(|letter| letter.is_ascii_lowercase())).collect();
    mnemonics.sort();
    assert_eq!(mnemonics, ["ld", "ld", "mov", "mul", "ret"], "{assembly}");
}

/// The IR has the signatures that clang gives these functions for RISC-V's ilp32.
#[test]
fn structures_and_variable_arguments_cross_to_c() {
    let ir = r#"target triple = "riscv32-unknown-elf"
        @format = private constant [9 x i8] c"%d %.1f\0A\00"
        declare i32 @printf(ptr, ...)
        declare [2 x i32] @swap([2 x i32])
        define i32 @main() {
          %pair = call [2 x i32] @swap([2 x i32] [i32 1, i32 2])
          %first = extractvalue [2 x i32] %pair, 0
          call i32 (ptr, ...) @printf(ptr @format, i32 %first, double 2.5)
          ret i32 0
        }"#;
    let sandbox = Sandbox::with("main.ll", ir);
    sandbox.write(
        "swap.c",
        "struct pair { int a, b; };\nstruct pair swap(struct pair p) { return (struct pair){p.b, p.a}; }\n",
    );
    for command in ["run --quiet -O0", "run --quiet -O2", "interp"] {
        sandbox.zsim(&format!("{command} main.ll swap.c")).prints("2 2.5\n");
    }
}
