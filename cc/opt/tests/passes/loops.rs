//! The passes over loops.

use crate::on_body;

/// `for (i = 0; i < a; i += step) body`, with a sum `%s` that the body turns into `%t`.
fn counted(step: u32, body: &str) -> String {
    format!(
        "e: jump h | h: %i = phi i32 e: 0, n: %j | %s = phi i32 e: 0, n: %t | %c = slt i32 %i, %a | branch %c, b, d
        b: {body} | jump n | n: %j = add nsw i32 %i, {step} | jump h | d: %r = add i32 %s, %i | ret %r"
    )
}

const WALK: &str =
    "%o = shl i32 %i, 2 | %p = ptradd @g, %o | %v = load i32 %p | %t = add i32 %s, %v | store i32 %b, %p";

#[test]
fn rotation_leaves_one_block() {
    on_body("rotate simplify control-flow", &counted(1, WALK)).counts("branch", 2).lacks("jump").agrees_on_counts();
}

#[test]
fn unrolling_suits_every_count_and_step() {
    for step in [1, 2, 3] {
        let body = counted(step, WALK);
        on_body("rotate simplify control-flow unroll", &body).counts("load", 9).agrees_on_counts();
        on_body("rotate simplify control-flow strength simplify control-flow unroll", &body)
            .counts("load", 9)
            .agrees_on_counts();
    }
}

#[test]
fn a_loop_without_a_guard_still_runs_once() {
    let body = "e: jump l | l: %i = phi i32 e: %b, l: %j | %p = ptradd @g, %i | store i8 1, %p | %j = add nsw i32 %i, 3
        %c = sle i32 %j, %a | branch %c, l, d | d: ret %j";
    on_body("unroll", body).counts("store", 9).agrees_on_counts();
    on_body("closed-form", body).has("select").agrees_on_counts();
}

#[test]
fn a_short_loop_is_unrolled_wholly() {
    on_body("unroll-wholly simplify control-flow", &counted(1, WALK).replace("%i, %a", "%i, 5"))
        .lacks("branch")
        .counts("load", 5)
        .agrees();
}

#[test]
fn a_loop_that_only_adds_is_computed() {
    on_body("closed-form simplify control-flow", &counted(2, "%t = add i32 %s, %b")).lacks("phi").agrees_on_counts();
}

#[test]
fn a_loop_that_sets_bytes_is_a_fill() {
    let body = counted(1, "%p = ptradd @g, %i | store i8 7, %p | %t = add i32 %s, 0");
    on_body("rotate simplify control-flow closed-form", &body).has("fill").lacks("store").agrees_on_counts();
}

#[test]
fn a_guarded_division_stays_in_its_loop() {
    let body = counted(
        1,
        "%z = ne i32 %b, 0 | branch %z, q, k | q: %w = udiv i32 100, %b | jump k | k: %u = phi i32 q: %w, b: %i | %t = add i32 %s, %u",
    );
    on_body("rotate hoist", &body).agrees_on_counts();
    on_body("rotate simplify control-flow hoist unswitch simplify control-flow", &body)
        .counts("slt", 2)
        .agrees_on_counts();
}

#[test]
fn a_global_lives_in_a_register_during_a_loop() {
    let body = counted(1, "%v = load i32 @g | %t = add i32 %v, %i | store i32 %t, @g");
    let case = on_body("rotate simplify control-flow promote slots simplify", &body);
    let inside = case.text.split("\nb").find(|block| block.contains("slt")).unwrap();
    assert!(!inside.contains("load") && !inside.contains("store"), "{}", case.text);
    case.agrees_on_counts();
}

#[test]
fn a_walk_steps_a_pointer_and_tests_it() {
    let body = counted(1, WALK).replace("add i32 %s, %i", "add i32 %s, 1");
    on_body("rotate simplify control-flow strength simplify", &body)
        .has("phi ptr")
        .has("ne ptr")
        .lacks("slt")
        .agrees_on_counts();
}

#[test]
fn a_pointer_is_not_tested_where_it_could_come_round_early() {
    let body = "e: jump l | l: %i = phi i32 e: 0, n: %j | %o = shl i32 %i, 2 | %p = ptradd @g, %o | store i32 %a, %p | %x = eq ptr %p, @g+12
        branch %x, d, n | n: %j = add i32 %i, 1 | %c = ne i32 %j, %b | branch %c, l, d | d: ret 0";
    on_body("strength simplify", body).agrees_on(&[1, 2, 0x4000_0001]);
}

#[test]
fn two_bounds_on_a_counter_become_one() {
    let body = "e: jump h | h: %i = phi i32 e: 0, n: %j | %c = slt i32 %i, %a | branch %c, t, d | t: %k = sle i32 %b, %i | branch %k, d, n
        n: %j = add i32 %i, 1 | jump h | d: ret %i";
    on_body("bounds simplify", body).counts("branch", 1).has("select").agrees_on_counts();
}
