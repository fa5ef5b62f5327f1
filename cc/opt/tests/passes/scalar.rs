//! The passes over values and control flow.

use crate::on_body;

#[test]
fn a_constant_survives_a_loop_that_only_seems_to_change_it() {
    let body = "e: jump l | l: %x = phi i32 e: 1, j: %y | %i = phi i32 e: 0, j: %n | %c = ne i32 %x, 1 | branch %c, t, j | t: jump j
        j: %y = phi i32 l: %x, t: 2 | %n = add i32 %i, 1 | %m = ult i32 %n, %a | branch %m, l, d | d: ret %y";
    on_body("constants", body).has("ret 1").agrees_on_counts();
}

#[test]
fn a_stepped_pointer_keeps_its_alignment() {
    let body = "e: jump l | l: %p = phi ptr e: @g, l: %q | store i32 %a, %p align 1 | %q = ptradd %p, 4 | %c = ne ptr %q, @g+64
        branch %c, l, d | d: ret 0";
    on_body("constants", body).lacks("align 1\n").agrees();
}

#[test]
fn a_branch_decides_later_comparisons_and_signs() {
    let body = "%c = sgt i32 %a, 5 | branch %c, t, f | t: %d = sgt i32 %a, 2 | %q = sdiv i32 %a, 3 | %r = select i32 %d, %q, 77 | ret %r | f: ret 0";
    on_body("ranges simplify", body).has("udiv").lacks("77").agrees();
}

#[test]
fn a_flag_that_is_set_and_then_tested_disappears() {
    let body = "%c = slt i32 %a, %b | branch %c, t, f | t: store i32 1, @g | jump j | f: store i32 2, @g+4 | jump j
        j: %flag = phi i32 t: 1, f: 0 | %s = add i32 %a, %flag | %d = ne i32 %flag, 0 | branch %d, y, n | y: ret %s | n: ret %b";
    on_body("thread simplify control-flow", body).counts("branch", 1).lacks("phi").agrees();
}

#[test]
fn an_empty_block_stays_when_it_tells_two_values_apart() {
    let body =
        "e: %c = slt i32 %a, %b | branch %c, t, f | t: jump j | f: jump j | j: %r = phi i32 t: %a, f: %b | ret %r";
    on_body("control-flow", body).counts("jump", 1).agrees();
    on_body("selects control-flow", body).has("select").lacks("branch").agrees();
}

#[test]
fn a_division_is_never_done_on_a_guess() {
    let body = "e: %c = ne i32 %b, 0 | branch %c, t, j | t: %q = udiv i32 %a, %b | jump j | j: %r = phi i32 t: %q, e: 0 | ret %r";
    on_body("selects", body).has("branch").agrees();
}

#[test]
fn a_mask_goes_when_only_low_bits_are_stored() {
    let body = "%x = and i32 %a, 255 | %y = add nsw i32 %x, 3 | %t = trunc i32 %y to i8 | store i8 %t, @g | ret 0";
    on_body("demanded-bits", body).lacks("and").lacks("nsw").agrees();
}

#[test]
fn recursion_with_a_product_left_to_do_becomes_a_loop() {
    let body = "%c = eq i32 %a, 0 | branch %c, z, r | z: ret %b | r: %n = add i32 %a, -1 | %v = call i32 @f(%n, %b) | %p = mul i32 %v, %a | ret %p";
    on_body("tail-recursion", body).lacks("call").agrees_on_counts();
}

#[test]
fn counters_that_move_together_merge_and_swapping_ones_do_not() {
    let body = "e: jump l | l: %i = phi i32 e: 0, l: %j | %k = phi i32 e: 0, l: %m | %x = phi i32 e: %a, l: %y | %y = phi i32 e: %b, l: %x
        %j = add i32 %i, 1 | %m = add i32 %k, 1 | %c = ult i32 %j, %a | branch %c, l, d | d: %r = add i32 %m, %x | ret %r";
    on_body("phis", body).counts("phi", 3).agrees_on_counts();
}

#[test]
fn like_endings_of_branches_merge() {
    let body = "%c = slt i32 %a, %b | branch %c, t, f | t: %x = mul i32 %a, 3 | store i32 %x, @g | jump j
        f: %y = mul i32 %b, 3 | store i32 %y, @g | jump j | j: ret 0";
    on_body("tails simplify", body).counts("store", 1).counts("mul", 1).agrees();
}

#[test]
fn a_square_root_calls_the_library_only_if_its_argument_may_be_negative() {
    let body = "%x = stof i32 %a to f64 | %y = fmul f64 %x, %x | %z = fadd f64 %y, 1.0 | %r = call f64 @sqrt(%z) | store f64 %r, @g | ret 0";
    on_body("roots", body).has("fsqrt").lacks("call");
    on_body("roots", &body.replace("1.0", "-1.0")).has("fsqrt").has("unlikely").has("call");
}

#[test]
fn a_test_joins_the_switch_after_it() {
    let body =
        "e: %c = ne i32 %a, 0 | branch %c, s, j | s: switch i32 %a, d, 1: j, 2: k, 7: k, 9: j | k: ret %b | d: ret 5
        j: %r = phi i32 e: 11, s: 22 | ret %r";
    on_body("switches control-flow", body).lacks("branch").agrees();
}

#[test]
fn what_both_ways_compute_is_done_once() {
    let body = "%c = slt i32 %a, %b | branch %c, t, f | t: %x = lshr i32 %a, 1 | %y = xor i32 %x, 9 | ret %y | f: %z = lshr i32 %a, 1 | ret %z";
    on_body("heads simplify", body).counts("lshr", 1).agrees();
}

#[test]
fn a_float_that_is_less_is_not_greater_but_one_that_is_not_less_may_be_unordered() {
    let body = |second: &str, ways: &str| {
        format!(
            "%x = bitcast i32 %a to f32 | %y = bitcast i32 %b to f32 | %c = flt f32 %x, %y | branch %c, {ways}
            t: %d = {second} f32 %x, %y | branch %d, y, f | y: ret 77 | f: ret 0"
        )
    };
    on_body("orderings control-flow", &body("fgt", "t, f")).lacks("77").agrees();
    on_body("orderings control-flow", &body("fge", "f, t")).has("fge").agrees();
}
