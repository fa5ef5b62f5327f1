//! The rules that rewrite one instruction at a time.

use crate::{Case, on_body};

fn simplified(body: &str) -> Case {
    on_body("simplify simplify", body)
}

#[test]
fn equal_computations_merge_and_keep_the_weaker_promise() {
    simplified("%x = add nsw i32 %a, %b | %y = add i32 %b, %a | %z = mul i32 %x, %y | ret %z")
        .counts("add", 1)
        .lacks("nsw")
        .agrees();
}

#[test]
fn constants_gather_and_terms_cancel() {
    let body = "%x = add i32 %a, 5 | %y = add i32 %x, %b | %z = sub i32 %y, 7 | %w = add i32 %z, 2 | %r = sub i32 %w, %a | ret %r";
    simplified(body).has("ret %a1").agrees();
}

#[test]
fn rotations_by_constants_and_by_masked_counts() {
    simplified("%l = shl i32 %a, 7 | %r = lshr i32 %a, 25 | %x = or i32 %r, %l | ret %x")
        .has("rotl i32 %a0, 7")
        .agrees();
    let body =
        "%n = and i32 %b, 31 | %m = neg i32 %b | %k = and i32 %m, 31 | %l = shl i32 %a, %k | %r = lshr i32 %a, %n
        %x = or i32 %l, %r | ret %x";
    simplified(body).has("rotl").lacks("lshr").agrees();
}

#[test]
fn reversed_bytes_are_one_operation() {
    let body = "%p = shl i32 %a, 24 | %q = shl i32 %a, 8 | %r = and i32 %q, 0xff0000 | %s = lshr i32 %a, 8 | %t = and i32 %s, 0xff00
        %u = lshr i32 %a, 24 | %v = or i32 %p, %r | %w = or i32 %v, %t | %x = or i32 %w, %u | ret %x";
    simplified(body).has("bswap").lacks("shl").agrees();
}

#[test]
fn wide_arithmetic_narrows_to_a_word_and_no_further() {
    let body = "%x = sext i32 %a to i64 | %y = sext i32 %b to i64 | %z = mul i64 %x, %y | %t = trunc i64 %z to i8
        %r = sext i8 %t to i32 | ret %r";
    simplified(body).has("mul i32").agrees();
}

#[test]
fn a_signed_division_narrows_only_if_its_quotient_fits() {
    let body = "%x = sext i32 %a to i64 | %o = or i32 %b, 1 | %y = sext i32 %o to i64 | %z = sdiv i64 %x, %y | %h = lshr i64 %z, 16
        %r = trunc i64 %h to i32 | ret %r";
    simplified(body).has("sdiv i64").agrees();
}

#[test]
fn truths_do_not_pass_through_integers() {
    let body = "%c = slt i32 %a, %b | %i = zext i1 %c to i32 | %n = eq i32 %i, 0 | %r = select i32 %n, 5, 9 | ret %r";
    simplified(body).lacks("zext").agrees();
}

#[test]
fn neighbouring_elements_share_an_address() {
    let body = "%i = and i32 %a, 7 | %j = add i32 %i, 1 | %x = shl i32 %i, 2 | %y = shl i32 %j, 2 | %p = ptradd @g, %x
        %q = ptradd @g, %y | store i32 %b, %p | %r = load i32 %q | ret %r";
    simplified(body).counts("shl", 1).agrees();
}

#[test]
fn only_exact_float_rules_apply() {
    let body = "%x = bitcast i32 %a to f32 | %y = fdiv f32 %x, 4.0 | %z = fdiv f32 %y, 3.0 | %w = fmul f32 %z, 1.0
        %r = bitcast f32 %w to i32 | ret %r";
    simplified(body).counts("fmul", 2).counts("fdiv", 1).agrees();
}
