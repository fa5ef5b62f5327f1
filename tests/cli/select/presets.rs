//! What the presets' traits become.

use super::Code;
use crate::support::{Sandbox, run_c};

const AREA: &str = "struct size { int w, h; }; int f(struct size *s) { return s->w * s->h; }";

const AREA_IN_LLVM: &str = "
define i24 @f(ptr %s) {
  %w = load i24, ptr %s
  %second = getelementptr { i24, i24 }, ptr %s, i32 0, i32 1
  %h = load i24, ptr %second
  %area = mul i24 %w, %h
  ret i24 %area
}";

#[test]
fn z24_multiplies_two_fields_in_five_instructions() {
    for (file, source) in [("f.c", AREA), ("f.ll", AREA_IN_LLVM)] {
        let code = Code::in_sandbox(&Sandbox::with(file, source), file, "--machine z24");
        let mut lines = code.0.clone();
        lines[..2].sort();
        assert_eq!(lines, ["ld r0, [i0]", "mov m0, 4", "ld r1, [i0 += m0]", "mul r0, r1", "ret"], "{file}");
    }
}

#[test]
fn z24_int_arithmetic_is_24_bits_wide() {
    let source = r#"
        #include <stdio.h>
        volatile unsigned most = 0xffffff, half = 0x800000, factor = 4097;
        int main(void) { printf("%u %u %d %u\n", most + 2, factor * factor, (int)half >> 20, half << 1); }"#;
    for level in ["-O0", "-O2"] {
        run_c(source, &format!("--machine z24 {level}")).prints("1 8193 -8 0\n");
    }
}

#[test]
fn z16_selects_by_branching() {
    let code = Code::of("int f(int a, int b, int x, int y) { return a < b ? x : y; }", "--machine z16");
    let guarded: Vec<_> = code.0.iter().filter(|line| line.starts_with('(')).collect();
    assert!(matches!(guarded[..], [jump] if jump.contains("jmp")), "{code:?}");
}

#[test]
fn z16_copies_and_swaps_on_every_edge() {
    let source = r#"
        #include <stdio.h>
        __attribute__((noinline)) void order(int a, int b, int x, int y) {
            int first = a < b ? x : y, second = a < b ? y : x;
            printf("%d %d, ", first, second);
        }
        __attribute__((noinline)) long turn(unsigned steps, long x, long y) {
            for (; steps; steps >>= 1) {
                long next = steps & 1 ? y : x;
                y = steps & 1 ? x : y;
                x = next;
            }
            return x - y;
        }
        int main(void) {
            order(1, 2, 30, 40), order(2, 1, 30, 40);
            printf("%ld %ld\n", turn(5, 100000, 1), turn(7, 100000, 1));
        }"#;
    run_c(source, "--machine z16 -O2 --verify").prints("30 40, 40 30, 99999 -99999\n");
}

#[test]
fn a_test_of_one_bit_is_tst_and_a_guard() {
    let code = Code::of("void f(int x, int *p) { if (x & 1) *p = x; }", "");
    assert_eq!(code.work(), ["tst", "st"]);
    assert!(code.0[1].starts_with('('), "{code:?}");
}

#[test]
fn truth_values_need_only_one_predicate() {
    let source = r#"
        #include <stdio.h>
        _Bool stored[2];
        __attribute__((noinline)) int pass(_Bool a, _Bool b) { return 2 * a + b; }
        __attribute__((noinline)) void f(int a, int b, float x, long long wide) {
            _Bool less = a < b, odd = a & 1, small = x < 1.5f, far = wide > 0x100000000;
            stored[0] = less, stored[1] = less == odd;
            int passed = pass(less & !small, odd | far);
            printf("%d%d %d %d %d;", stored[0], stored[1], passed, (less ^ far) ? a : b, (less | odd) & (small | far));
        }
        int main(void) {
            f(1, 2, 1.0f, 0), f(4, 2, 2.0f, 0x100000001), f(2, 3, __builtin_nanf(""), 0x100000000);
        }"#;
    for flags in
        ["-O0", "-O2"].map(|level| [1, 4].map(|count| format!("{level} --set registers.predicate={count}"))).concat()
    {
        run_c(source, &format!("--verify {flags}")).prints("11 1 1 1;01 1 4 0;10 2 2 0;");
    }
}

#[test]
fn comparisons_combine_under_a_guard() {
    let code =
        Code::of("int f(int a, int b, int c) { return (a < b) & (b < c) ? a : c; }", "--set registers.predicate=1");
    assert_eq!(code.work().len(), 2, "{code:?}");
}

#[test]
fn a_product_and_a_sum_are_mac() {
    for machine in ["z32", "z24"] {
        let code = Code::of("int f(int a, int b, int c) { return a * b + c; }", &format!("--machine {machine}"));
        assert_eq!(code.work(), ["mac"]);
    }
}

#[test]
fn long_numbers_use_the_carry_and_high_products() {
    assert_eq!(Code::of("long f(long a, long b) { return a + b; }", "--machine z16").work(), ["addc", "adc"]);
    assert_eq!(Code::of("long long f(long long a) { return a - 1; }", "").work().len(), 2);
    let product = Code::of("long long f(int a, int b) { return (long long)a * b; }", "");
    let mut work = product.work();
    work.sort_unstable();
    assert_eq!(work, ["mul", "mulh"]);
}

#[test]
fn narrow_loads_extend_as_their_uses_want() {
    assert_eq!(Code::of("int f(signed char *p) { return *p; }", "").work(), ["ld.b"]);
    assert_eq!(Code::of("int f(unsigned short *p) { return *p >> 3; }", "").work(), ["ld.hu", "shr"]);
    assert_eq!(Code::of("void f(char *p) { *p += 3; }", "").work().len(), 3);
}

#[test]
fn a_halfword_near_its_top_is_compared_and_stored_as_a_short_constant() {
    assert_eq!(Code::of("void f(unsigned short *p) { if (*p >= 0xfff7) *p = 0xfff3; }", "").count("ld.h"), 1);
    assert_eq!(Code::of("void f(unsigned short *p) { *p = 0xfff3; }", "").0[0], "mov r0, -13");
}

#[test]
fn the_linker_adds_the_offset_of_a_field_in_a_static_array() {
    let code = Code::of("struct { int a, b, c, d; } all[9]; int f(int i) { return all[i].c; }", "");
    assert_eq!(code.work(), ["shl", "ld"]);
    assert!(code.0.iter().any(|line| line.ends_with("all+8")), "{code:?}");
}

#[test]
fn a_negated_float_is_stored_without_a_general_register() {
    let in_space = "void f(float x, __attribute__((address_space(11))) float *p) { *p = -x; }";
    for (source, machine, store) in
        [("void f(float x, float *p) { *p = -x; }", "z32", "st.4"), (in_space, "zv", "st.4.s11")]
    {
        let code = Code::of(source, &format!("--machine {machine}"));
        assert_eq!(code.work(), ["fmov.f32", store]);
        assert!(!code.uses_general_registers(), "{code:?}");
    }
}

#[test]
fn sign_modifiers_and_scales_are_free() {
    for machine in ["--machine z32", "--machine zv"] {
        let code = Code::of("#include <math.h>\nfloat f(float a, float b) { return (-a * fabsf(b)) * 2; }", machine);
        assert_eq!(code.0, ["fmul.f32.x2 v0, -v0, |v1|", "ret"]);
        assert_eq!(
            Code::of("double f(double a, double b, double c) { return (a - b * c) / 2; }", machine).work(),
            ["fmad.f64.d2"]
        );
    }
}

#[test]
fn a_vector_register_has_no_type() {
    let source = "
        typedef float floats __attribute__((vector_size(16)));
        typedef double doubles __attribute__((vector_size(16)));
        typedef int ints __attribute__((vector_size(16)));
        ints f(floats x) { doubles y = (doubles)(x * x); ints z = (ints)(y * y); return z * z; }";
    for machine in ["--machine z32", "--machine zv"] {
        assert_eq!(Code::of(source, machine).mnemonics(), ["fmul.f32x4", "fmul.f64x2", "vmul", "ret"]);
    }
}

#[test]
fn a_256_bit_vector_takes_two_neighbouring_registers() {
    let source = "typedef float wide __attribute__((vector_size(32))); wide f(wide a, wide b) { return a + b; }";
    assert_eq!(Code::of(source, "--machine zv").0, ["fadd.f32x4 v0, v0, v2", "fadd.f32x4 v1, v1, v3", "ret"]);
}

#[test]
fn sinf_is_a_library_call() {
    for machine in ["--machine z32", "--machine zv"] {
        let code = Code::of("#include <math.h>\nfloat f(float x) { return sinf(x) + 1; }", machine);
        assert!(code.0.iter().any(|line| line == "call sinf"), "{code:?}");
    }
}

#[test]
fn a_value_takes_the_file_that_its_uses_want() {
    let pointer = Code::of("void f(void **to, void **from) { *to = *from; }", "");
    assert_eq!(pointer.0, ["ld r0, [i1]", "st r0, [i0]", "ret"]);
    let constant = Code::of("void f(float *p) { *p = 1.5f; }", "");
    assert_eq!(constant.mnemonics(), ["mov", "st", "ret"]);
    let converted = Code::of("float f(int *p) { return *p; }", "");
    assert_eq!(converted.mnemonics(), ["ld.4", "fcvt.f32.i32", "ret"]);
}

#[test]
fn pointers_are_selected_with_one_free_index_register_and_one_modify_register() {
    let code = Code::of(
        "int f(int *a, int *b, int c) { return *(c ? a : b); }",
        "--set registers.index=3 --set registers.modify=1",
    );
    assert_eq!(code.count("ld"), 1);
}

#[test]
fn the_penalties_decide_between_a_table_and_comparisons() {
    let cases: String = (0..9).map(|case| format!("case {case}: g({case}); break;")).collect();
    let source = format!("void g(int); void f(int x) {{ switch (x) {{ {cases} }} g(x); }}");
    let is_indirect =
        |flags| Code::of(&source, &format!("-fno-ir-opt {flags}")).0.iter().any(|line| line.starts_with("jmp i"));
    assert!(is_indirect("--set penalty.taken_branch=9"));
    assert!(!is_indirect("--set penalty.taken_branch=0 --set penalty.long_immediate=4"));
}

#[test]
fn the_selection_graph_shows_what_covers_what() {
    let graph =
        Sandbox::with("f.c", "int f(int a, int b, int c) { return a * b + c; }").zsim("cc -O2 --emit selection f.c");
    let graph = graph.succeeds().stdout;
    let line = |part| graph.lines().find(|line| line.contains(part)).unwrap_or_else(|| panic!("no {part} in {graph}"));
    assert!(line("= mul").contains("dashed") && line("= add").contains("mac r, r, r"), "{graph}");
}
