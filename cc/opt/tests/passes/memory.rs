//! The passes over slots, loads and stores.

use crate::{on_body, on_module};

#[test]
fn a_structure_is_replaced_through_copies_and_overlapping_fields() {
    let body = "slot $s size 8 align 4 | slot $t size 8 align 4 | fill $s, 0, 8 align 4 | store i32 %a, $s | %p = ptradd $s, 5
        %n = trunc i32 %b to i8 | store i8 %n, %p | copy $t, $s, 8 align 4 | %w = load i64 $t align 4 | %h = lshr i64 %w, 16
        %r = trunc i64 %h to i32 | ret %r";
    on_body("slots simplify", body).lacks("slot").agrees();
}

#[test]
fn a_float_can_be_overwritten_in_part() {
    let body =
        "slot $s size 4 align 4 | store i32 %a, $s | %n = trunc i32 %b to i8 | store i8 %n, $s | %f = load f32 $s
        %r = bitcast f32 %f to i32 | ret %r";
    on_body("slots", body).lacks("slot").agrees();
}

#[test]
fn a_slot_with_a_variable_index_stays() {
    let body = "slot $s size 8 align 4 | store i64 0x1122334455667788, $s align 4 | %i = and i32 %a, 4 | %p = ptradd $s, %i | %r = load i32 %p | ret %r";
    on_body("slots", body).has("slot").agrees();
}

#[test]
fn a_load_missing_on_one_path_moves_there() {
    let body = "%c = slt i32 %a, %b | branch %c, t, f | t: store i32 %a, @g | jump j | f: store i32 %b, @g+4 | jump j | j: %r = load i32 @g | ret %r";
    on_body("loads", body).has("phi").counts("load", 1).agrees();
}

#[test]
fn only_a_store_that_may_overlap_keeps_a_load() {
    let source = |class: &str| {
        format!(
            "function @f(ptr %p, ptr %q) -> i32 {{ | store i32 1, %p as int 4 | store f32 0.5, %q {class} | %r = load i32 %p as int 4 | ret %r | }}"
        )
    };
    on_module(Some("loads"), &source("as float")).has("ret 1");
    on_module(Some("loads"), &source("")).has("load");
}

#[test]
fn a_load_says_nothing_of_the_bits_that_it_drops() {
    let body =
        "store i32 %a, @g volatile | %x = load i23 @g align 4 | %y = load i24 @g align 4 | %u = zext i23 %x to i32
        %v = zext i24 %y to i32 | %r = sub i32 %v, %u | ret %r";
    on_body("loads", body).counts("load", 2).agrees();
}

#[test]
fn a_store_goes_only_if_every_path_overwrites_it() {
    let body = "store i32 11, @g | store i32 22, @g+4 | %c = slt i32 %a, %b | branch %c, t, f | t: store i64 0, @g | ret 0 | f: store i32 %b, @g | ret 1";
    on_body("stores", body).lacks("11").has("22").agrees();
}

#[test]
fn volatile_accesses_all_stay() {
    let body = "store i32 1, @g volatile | store i32 2, @g volatile | %x = load i32 @g volatile | %y = load i32 @g volatile | ret %y";
    on_body("loads stores simplify", body).counts("volatile", 4).agrees();
}
