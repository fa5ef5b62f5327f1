//! Calls between LLVM IR and C: each is right, or is refused. The IR has the signatures that clang 19 writes.

use crate::support::Sandbox;

const HARD_FLOAT: &str = "target triple = \"riscv32\"
    !llvm.module.flags = !{!0}
    !0 = !{i32 1, !\"target-abi\", !\"ilp32d\"}\n";
const MSP430: &str = "target triple = \"msp430\"
    !llvm.module.flags = !{!0}
    !0 = !{i32 1, !\"wchar_size\", i32 2}\n";

fn mixed(ir: &str, c: &str) -> Sandbox {
    let sandbox = Sandbox::with("a.ll", ir);
    sandbox.write("b.c", c);
    sandbox
}

#[test]
fn aggregates_pass_as_c_structures_however_they_are_written() {
    let ir = "%S = type { i8, i8, i16 }
        declare i8 @c_sum(%S, {float, float})
        declare void @c_swap(ptr sret(%S), ptr byval(%S))
        define void @swap(ptr sret(%S) %out, ptr byval(%S) %in) {
          call void @c_swap(ptr %out, ptr %in)
          ret void
        }
        define {i8, i8} @sum(%S %s) {
          %n = call i8 @c_sum(%S %s, {float, float} {float 8.0, float 2.0})
          %r = insertvalue {i8, i8} {i8 1, i8 0}, i8 %n, 1
          ret {i8, i8} %r
        }";
    let c = "struct S { char a, b; short c; }; struct R { char one, n; };
        struct S swap(struct S); struct R sum(struct S);
        char c_sum(struct S s, _Complex float z) { return s.a * 10 + s.b + s.c + __real__ z - __imag__ z; }
        struct S c_swap(struct S s) { return (struct S){s.b, s.a, s.c}; }
        int main(void) { struct R r = sum(swap((struct S){1, 2, 30})); return r.one + r.n; }";
    let sandbox = mixed(ir, c);
    for command in ["run -O0", "run -O2", "run -O2 --machine z16", "run -O0 --machine z24", "interp"] {
        sandbox.zsim(&format!("{command} a.ll b.c")).exits(1 + 21 + 30 + 6);
    }
}

#[test]
fn complex_arguments_reach_the_library_under_a_hard_float_abi() {
    let ir = "declare float @cabsf(float, float)
        declare double @cimag(double, double) willreturn memory(none)
        define i32 @main() {
          %a = call float @cabsf(float 6.0, float 8.0)
          %b = call double @cimag(double 1.0, double 7.0)
          %x = fptosi float %a to i32
          %y = fptosi double %b to i32
          %r = add i32 %x, %y
          ret i32 %r
        }";
    Sandbox::with("a.ll", format!("{HARD_FLOAT}{ir}")).zsim("run -O2 a.ll").exits(17);
}

#[test]
fn under_a_hard_float_abi_floats_cross_only_if_they_are_seen_to_be_scalars() {
    let ir = format!(
        "{HARD_FLOAT}declare float @f(float, float)
        define i32 @main() {{
          %x = call float @f(float 5.0, float 1.0)
          %r = fptosi float %x to i32
          ret i32 %r
        }}"
    );
    let sandbox = mixed(&ir, "float f(float x, float y) { return x - y; }");
    sandbox.zsim("run a.ll b.c").exits(4);
    sandbox.write("c.c", "struct p { float x, y; }; float f(struct p p) { return p.x - p.y; }");
    for command in ["run", "interp", "diff"] {
        sandbox.zsim(&format!("{command} a.ll c.c")).exits(125).stderr_has("'f' in one way");
    }
    sandbox.zsim("cc -c c.c").succeeds();
    sandbox.zsim("cc a.ll c.o").exits(1).stderr_has("-mabi=ilp32");
    sandbox.zsim("cc -c a.ll").exits(1).stderr_has("-mabi=ilp32");
}

#[test]
fn a_vector_that_clang_turned_into_an_integer_does_not_cross() {
    let ir =
        "target triple = \"riscv32\"\ndeclare i32 @f(i64)\ndefine i32 @main() {\n%r = call i32 @f(i64 1)\nret i32 %r }";
    let c = "typedef int v2 __attribute__((vector_size(8))); int f(v2 v) { return v[0]; }";
    mixed(ir, c).zsim("cc a.ll b.c").exits(1).stderr_has("'f' in one way");
}

#[test]
fn a_vector_that_clang_disguised_does_not_cross_between_objects() {
    let vector = "typedef int v4 __attribute__((vector_size(16)));";
    let ir_calls =
        "declare i32 @f(ptr)\ndefine i32 @main() {\n%v = alloca <4 x i32>\n%r = call i32 @f(ptr %v)\nret i32 %r }";
    let ir_defines = "define i32 @f(ptr %v) {\n%r = load i32, ptr %v\nret i32 %r }";
    let c_calls = "int f(v4); int main(void) { return f((v4){7}); }";
    for (ir, c) in [(ir_calls, "int f(v4 v) { return v[0]; }"), (ir_defines, c_calls)] {
        let sandbox = mixed(&format!("target triple = \"riscv32\"\n{ir}"), &format!("{vector} {c}"));
        for flags in ["-O0", "-O2 -flto"] {
            sandbox.zsim(&format!("cc {flags} -c a.ll b.c")).succeeds();
            sandbox.zsim("ar rc b.a b.o").succeeds();
            for inputs in ["a.ll b.o", "a.o b.c", "a.o b.o", "a.o b.a"] {
                sandbox.zsim(&format!("cc {inputs}")).exits(1).stderr_has("'f' in one way");
            }
        }
    }
}

#[test]
fn a_vector_that_the_ir_passes_as_one_crosses_between_objects() {
    let ir = "declare i32 @f(<4 x i32>)
        define i32 @main() {\n%r = call i32 @f(<4 x i32> <i32 1, i32 2, i32 3, i32 4>)\nret i32 %r }";
    let sandbox = mixed(ir, "typedef int v4 __attribute__((vector_size(16))); int f(v4 v) { return v[2]; }");
    sandbox.zsim("cc -c a.ll b.c").succeeds();
    sandbox.zsim("run a.o b.o").exits(3);
}

#[test]
fn on_msp430_a_structure_does_not_cross_as_a_variable_argument() {
    let caller = "@s = global [2 x i16] [i16 1, i16 2]
        declare i16 @f(i16, ...)
        define i16 @main() {\n%r = call i16 (i16, ...) @f(i16 0, ptr byval([2 x i16]) @s)\nret i16 %r }";
    let sandbox = mixed(&format!("{MSP430}{caller}"), "int f(int n, ...) { return n; }");
    sandbox.zsim("cc --machine z16 a.ll b.c").exits(1).stderr_has("'f' in one way");
    sandbox.zsim("cc --machine z16 -c a.ll").exits(1).stderr_has("variable argument");
    let c = "struct s { int a, b; } s; int f(int, ...); int main(void) { return f(0, s); }";
    let sandbox = mixed(&format!("{MSP430}define i16 @f(i16 %n, ...) {{ ret i16 %n }}"), c);
    sandbox.zsim("cc --machine z16 a.ll b.c").exits(1).stderr_has("'f' in one way");
    sandbox.zsim("cc --machine z16 -c a.ll b.c").succeeds();
    sandbox.zsim("cc --machine z16 a.o b.o").exits(1).stderr_has("'f' in one way");
}

#[test]
fn narrow_wide_characters_do_not_reach_the_library() {
    let printing = "@format = constant [6 x i8] c\"%-4ls\\00\"
        declare i16 @printf(ptr, ...)
        define void @f(ptr %s) {\ncall i16 (ptr, ...) @printf(ptr @format, ptr %s)\nret void }";
    for ir in ["declare i16 @wcscmp(ptr, ptr)", printing] {
        let sandbox = Sandbox::with("a.ll", format!("{MSP430}{ir}"));
        sandbox.zsim("cc --machine z16 -c a.ll").exits(1).stderr_has("32-bit wide characters");
    }
    Sandbox::with("a.ll", HARD_FLOAT.replace("ilp32d", "ilp32e")).zsim("cc -c a.ll").exits(1).stderr_has("'ilp32e'");
}

#[test]
fn on_msp430_even_an_empty_structure_takes_a_pointers_place_among_variable_arguments() {
    let ir = "define internal i16 @f(i16 %n, ...) {
            %list = alloca ptr
            call void @llvm.va_start.p0(ptr %list)
            %empty = va_arg ptr %list, ptr
            %last = va_arg ptr %list, i16
            ret i16 %last
        }
        declare void @llvm.va_start.p0(ptr)
        define i16 @main() {
            %s = alloca {}
            %r = call i16 (i16, ...) @f(i16 0, ptr byval({}) %s, i16 42)
            ret i16 %r
        }";
    Sandbox::with("a.ll", format!("{MSP430}{ir}")).zsim("run --machine z16 a.ll").exits(42);
}
