//! LLVM's instructions and intrinsics, in corners that are easy to get silently wrong. Values follow its LangRef.

use crate::support::Sandbox;

/// Checks the exit status of `main`, whose instructions have `|` between them and leave it in the `i8` `%r`.
#[track_caller]
fn check(top_level: &str, body: &str, expected: i32) {
    let text = format!("{top_level}\ndefine i8 @main() {{\n{}\nret i8 %r\n}}", body.replace('|', "\n"));
    let sandbox = Sandbox::with("a.ll", text);
    for command in ["run -O2", "run -O0 --machine z16", "interp"] {
        sandbox.zsim(&format!("{command} a.ll")).exits(expected);
    }
}

#[test]
fn a_frozen_overflow_is_one_value_to_all_its_uses() {
    // No value is both the least one and greater than another.
    let uses = "%f = freeze i32 %p | %above = icmp sgt i32 %f, %x | %least = icmp eq i32 %f, -2147483648
        %both = and i1 %above, %least | %r = zext i1 %both to i8";
    let top_level = "@most = global i32 2147483647
        define i32 @next(i32 %x) { %y = add nsw i32 %x, 1  ret i32 %y }";
    for poison in [
        "%a = add nsw i32 %x, 1 | %p = or i32 %a, 0",
        "%a = add nsw i32 %x, 1 | %m = alloca i32 | store i32 %a, ptr %m | %p = load i32, ptr %m",
        "%p = call i32 @next(i32 %x)",
    ] {
        check(top_level, &format!("%x = load volatile i32, ptr @most | {poison} | {uses}"), 0);
    }
}

#[test]
fn a_program_may_branch_on_what_is_frozen() {
    for (ty, unknown) in [
        ("i32", "%n = load volatile i32, ptr @far | %u = shl i32 1, %n"),
        ("i64", "%m = alloca i64 | %u = load i64, ptr %m"),
        ("ptr", "%u = select i1 true, ptr poison, ptr @far"),
    ] {
        let branch =
            format!("%f = freeze {ty} %u | %c = icmp eq {ty} %f, zeroinitializer | br i1 %c, label %a, label %b");
        check("@far = global i32 40", &format!("{unknown} | {branch} | a: br label %b | b: %r = add i8 3, 0"), 3);
    }
}

#[test]
fn library_intrinsics_take_integers_of_any_width() {
    check("", "%x = call double @llvm.exp10.f64(double 2.0) | %r = fptoui double %x to i8", 100);
    check("", "%x = call i64 @llvm.lround.i64.f32(float -2.5) | %y = ashr i64 %x, 60 | %r = trunc i64 %y to i8", 255);
    check("", "%x = call i16 @llvm.llrint.i16.f64(double 2.5) | %r = trunc i16 %x to i8", 2);
    let sign = "%c = fcmp olt float %x, 0.0 | %r = zext i1 %c to i8";
    check("", &format!("%x = call float @llvm.powi.f32.i32(float -1.0, i32 33554433) | {sign}"), 1);
    check("", &format!("%x = call float @llvm.ldexp.f32.i32(float -1.0, i32 -65536) | {sign}"), 0);
}

#[test]
fn lanes_that_are_not_whole_bytes_are_packed_in_initialisers() {
    check("@v = global <4 x i2> <i2 1, i2 2, i2 3, i2 0>", "%r = load i8, ptr @v", 0b00_11_10_01);
}

#[test]
fn a_function_without_memory_effects_still_gives_its_aggregate_result() {
    let top_level = "define {i64, i64} @pair(i64 %x) noinline willreturn memory(none) {
        %p = insertvalue {i64, i64} {i64 1, i64 2}, i64 %x, 1  ret {i64, i64} %p }";
    check(
        top_level,
        "%p = call {i64, i64} @pair(i64 9) | %x = extractvalue {i64, i64} %p, 1 | %r = trunc i64 %x to i8",
        9,
    );
}

#[test]
fn the_host_call_of_zsim_h_reads_the_cycles() {
    let text = "declare i32 @__builtin_z_host(i32, ...)
        define i8 @main() {
          %cycles = alloca i64
          store i64 0, ptr %cycles
          %address = ptrtoint ptr %cycles to i32
          call i32 (i32, ...) @__builtin_z_host(i32 12, i32 %address, i32 0, i32 0)
          %count = load i64, ptr %cycles
          %some = icmp ne i64 %count, 0
          %r = zext i1 %some to i8
          ret i8 %r
        }";
    Sandbox::with("a.ll", text).zsim("run -O2 a.ll").exits(1).stderr_has("cycles");
}

#[test]
fn what_would_be_ignored_is_refused() {
    for (text, cause) in [
        ("define void @f() \"interrupt\"=\"machine\" { ret void }", "'interrupt'"),
        ("define void @f() sspstrong { ret void }", "'sspstrong'"),
        ("define void @f() {\ncall void asm \"\", \"{r12}\"(i32 0)\nret void }", "'{r12}'"),
        ("define void @f() {\ncall void @f() [\"deopt\"()]\nret void }", "operand bundle"),
        ("target datalayout = \"e-p:32:16\"", "aligns pointers"),
    ] {
        Sandbox::with("a.ll", text).zsim("cc -c a.ll").exits(1).stderr_has(cause);
    }
}
