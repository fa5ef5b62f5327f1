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

#[test]
fn addresses_in_constants_are_computed_at_the_width_of_their_type() {
    let text = "@g = global i16 0
        @table = global [4 x i16] [i16 1, i16 2, i16 3, i16 4]
        @far = global i64 add (i64 ptrtoint (ptr @g to i64), i64 2)
        define i8 @main() {
          %g = ptrtoint ptr @g to i64
          %sum = sub i64 add (i64 ptrtoint (ptr @g to i64), i64 5000000000), %g
          %wide = icmp eq i64 %sum, 5000000000
          %far = load i64, ptr @far
          %step = sub i64 %far, %g
          %stored = icmp eq i64 %step, 2
          %cut = ptrtoint ptr inttoptr (i8 ptrtoint (ptr @g to i8) to ptr) to i64
          %low = and i64 %g, 255
          %narrow = icmp eq i64 %cut, %low
          %last = ptrtoint ptr getelementptr (i16, ptr @table, i32 ptrtoint (ptr @g to i32)) to i16
          %start = ptrtoint ptr @table to i16
          %index = trunc i64 %g to i16
          %bytes = shl i16 %index, 1
          %end = add i16 %start, %bytes
          %indexed = icmp eq i16 %last, %end
          %a = and i1 %wide, %stored
          %b = and i1 %narrow, %indexed
          %all = and i1 %a, %b
          %status = select i1 %all, i8 0, i8 1
          ret i8 %status
        }";
    let sandbox = Sandbox::with("a.ll", text);
    for preset in PRESETS {
        sandbox.zsim(&format!("run -O0 --machine {preset} a.ll")).succeeds();
    }
}

/// These are clang's forms of `"+r"` on a wide operand, and of `"+g"`.
#[test]
fn assembly_passes_on_operands_that_no_register_holds() {
    let text = r#"define i8 @main() {
          %wide = call i64 asm "", "=r,0,r"(i64 5000000000, double 2.5)
          %slot = alloca i64
          call void asm "", "=*imr,0"(ptr elementtype(i64) %slot, i64 %wide)
          %kept = load i64, ptr %slot
          %same = icmp eq i64 %kept, 5000000000
          %status = select i1 %same, i8 0, i8 1
          ret i8 %status
        }"#;
    let sandbox = Sandbox::with("a.ll", text);
    for preset in PRESETS {
        sandbox.zsim(&format!("run -O2 --machine {preset} a.ll")).succeeds();
    }
    sandbox.write("b.ll", "define double @f() {\n%x = call double asm \"; $0\", \"=r\"()\nret double %x\n}");
    sandbox.zsim("cc -c --machine z16 b.ll").exits(1).stderr_has("which no `v` register holds");
}
