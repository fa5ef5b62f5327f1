//! A variable is right or unknown, never wrong.

use crate::{Case, on_module};

fn with_variable(passes: &'static str, body: &str) -> Case {
    let tables = "file0 = \"a.c\" | type0 = base \"int\" signed bytes 4 bits 32 | var0 = \"x\" type0 !1:1";
    let mut case = on_module(Some(passes), &format!("function @f(i32 %a, i32 %b) -> i32 {{ | {body} | }} | {tables}"));
    case.text = zsim_ir::text::print(&case.optimised(&case.source));
    case
}

#[test]
fn a_promoted_variable_is_bound_at_each_store_and_merge() {
    let body = "slot $x size 4 align 4 var0 | store i32 %a, $x | %c = slt i32 %a, %b | branch %c, t, j | t: store i32 %b, $x | jump j
        j: %r = load i32 $x | ret %r";
    with_variable("slots", body).counts("bind", 3).lacks("unknown");
}

#[test]
fn an_assignment_that_may_not_have_run_leaves_the_variable_unknown() {
    let body = "bind var0 at 0, %a | %c = slt i32 %a, %b | branch %c, t, j | t: bind var0 at 0, %b | jump j | j: ret 0";
    for passes in ["selects", "control-flow"] {
        with_variable(passes, body).lacks("at 0, %a1").counts("bind", 2);
    }
}

#[test]
fn a_slot_that_lost_a_store_no_longer_shows_its_variable() {
    let body = "slot $x size 4 align 4 var0 | call @outside($x) | store i32 %a, $x | ret 0";
    with_variable("stores", body).lacks("store").lacks("align 4 var0");
}
