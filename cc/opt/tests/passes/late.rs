//! The passes that prepare for instruction selection.

use crate::on_body;

#[test]
fn division_by_constants_is_exact() {
    for op in ["udiv", "urem", "sdiv", "srem"] {
        for divisor in [2, 3, 7, 8, 10, 14, 641, 0x7fff_ffff, -7, -8, -0x8000_0000i64] {
            let body = format!("%x = mul i32 %a, 0x10001 | %y = xor i32 %x, %b | %r = {op} i32 %y, {divisor} | ret %r");
            on_body("division", &body).lacks(op).agrees();
        }
        let body = format!(
            "%x = sext i32 %a to i64 | %y = zext i32 %b to i64 | %h = shl i64 %x, 32 | %w = or i64 %h, %y | %q = {op} i64 %w, 1000000007
            store i64 %q, @g | %r = trunc i64 %q to i32 | ret %r"
        );
        on_body("division", &body).lacks(op).agrees();
    }
}

#[test]
fn a_quotient_and_a_remainder_share_one_division() {
    let body = "%d = or i32 %b, 1 | %r = srem i32 %a, %d | %q = sdiv i32 %a, %d | %s = xor i32 %q, %r | ret %s";
    on_body("division", body).counts("sdiv", 1).lacks("srem").agrees();
}

#[test]
fn work_sinks_to_the_branch_that_needs_it_but_a_load_stays_above_a_store() {
    let body = "%m = mul i32 %a, %b | %v = load i32 @g | store i32 %b, @g | %c = eq i32 %a, 3 | branch %c, t, f | t: %r = add i32 %m, %v | ret %r | f: ret 0";
    let case = on_body("sink", body);
    assert!(case.text.find("load") < case.text.find("branch") && case.text.find("branch") < case.text.find("mul"));
    case.agrees();
}

#[test]
fn a_narrow_phi_is_extended_where_its_values_are_made() {
    let body = "e: %c = slt i32 %a, %b | store i32 %a, @g | branch %c, t, j | t: %v = load i8 @g | jump j | j: %x = phi i8 e: -3, t: %v
        %r = sext i8 %x to i32 | ret %r";
    on_body("widen simplify", body).has("phi i32").lacks("phi i8").agrees();
}

#[test]
fn successive_sums_build_on_each_other() {
    let body = "%x = add i32 %a, 1 | store i32 %x, @g | %y = add i32 %a, 3 | ret %y";
    on_body("chain", body).has("add i32 %0, 2").agrees();
}

#[test]
fn an_index_that_moves_unevenly_gets_a_pointer() {
    let body = "e: jump l | l: %i = phi i32 e: %b, j: %n | %p = ptradd @g, %i | store i8 1, %p | %o = and i32 %i, 4 | %c = eq i32 %o, 0
        branch %c, t, j | t: %k = add i32 %i, 2 | %q = ptradd @g, %k | store i8 2, %q | jump j
        j: %m = phi i32 l: %i, t: %k | %n = add i32 %m, 1 | %x = ult i32 %n, %a | branch %x, l, d | d: ret %n";
    on_body("cursors simplify", body).counts("phi ptr", 2).counts("ptradd @g", 1).agrees_on_counts();
}
