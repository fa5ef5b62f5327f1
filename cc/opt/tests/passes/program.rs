//! The passes that look across functions.

use crate::on_module;

#[test]
fn calls_are_inlined_and_their_callees_removed() {
    let source = "function @twice(i32 %x) -> i32 { | %r = add i32 %x, %x | ret %r | }
        function @f(i32 %a, i32 %b) -> i32 used { | %p = call i32 @twice(%a) | %q = call i32 @twice(21) | %r = xor i32 %p, %q | ret %r | }";
    on_module(None, source).lacks("call").has("42").agrees();
}

#[test]
fn a_call_that_disagrees_with_its_callee_is_left_alone() {
    let source = "function @one(i32 %x, i32 %y) -> i32 { | ret 1 | } | function @f() -> i32 used { | %r = call i32 @one(5) | ret %r | }";
    on_module(None, source).has("call i32 @one(5)");
}

#[test]
fn a_global_that_is_never_written_is_a_constant_and_one_never_read_goes() {
    let source = "data @seven size 4 align 4 = \"\\07\" | data @log size 4 align 4
        function @f(i32 %a, i32 %b) -> i32 used { | store i32 %a, @log | %r = load i32 @seven | ret %r | }";
    on_module(None, source).has("ret 7").lacks("store").agrees();
}

#[test]
fn a_global_whose_address_escapes_may_be_written_by_anything() {
    let source =
        "data @v size 4 align 4 | function @f() -> i32 used { | call @outside(@v) | %r = load i32 @v | ret %r | }";
    on_module(None, source).has("load");
}

#[test]
fn a_load_survives_a_call_that_writes_only_other_things() {
    let source = "data @v size 4 align 4 | data @w used size 4 align 4
        function @touch(i32 %x) noinline { | store i32 %x, @w | ret | }
        function @f(i32 %a, i32 %b) -> i32 used { | store i32 %a, @v | call @touch(%b) | %r = load i32 @v | ret %r | }";
    on_module(None, source).has("ret %a0").agrees();
}

#[test]
fn constant_and_unused_parameters_go() {
    let source = "function @walk(i32 %n, i32 %k, i32 %u) -> i32 { | %c = eq i32 %n, 0 | branch %c, z, r | z: ret %k
        r: %m = add i32 %n, -1 | %v = call i32 @walk(%m, %k, %n) | %x = xor i32 %v, %n | ret %x | }
        function @f(i32 %a, i32 %b) -> i32 used { | %r = call i32 @walk(%a, 99, %b) | ret %r | }";
    on_module(None, source).has("@walk(i32 %a0)").agrees_on_counts();
}

#[test]
fn library_calls_on_constants_fold() {
    let source =
        "data @s size 4 read_only = \"abc\" | function @f() -> i32 used { | %r = call i32 @strlen(@s+1) | ret %r | }";
    on_module(None, source).has("ret 2");
}

#[test]
fn a_switch_that_chooses_constants_is_a_table() {
    let source = "function @f(i32 %a, i32 %b) -> i32 used { | e: switch i32 %a, j, -2: p, 0: q, 1: r, 3: p, 7: s | p: jump j | q: jump j
        r: jump j | s: jump j | j: %v = phi i32 e: 5, p: -300, q: 17, r: 0, s: 200 | %w = xor i32 %v, %b | ret %w | }";
    on_module(None, source).has("load i16").lacks("switch i32").agrees();
}

#[test]
fn copies_of_one_callee_share_its_array() {
    let source = "function @pick(i32 %x) -> i32 always_inline { | slot $0 size 32 align 4 | fill $0, 1, 32 | store i32 %x, $0
            %at = and i32 %x, 28 | %p = ptradd $0, %at | %r = load i32 %p | ret %r | }
        function @f(i32 %a, i32 %b) -> i32 used { | %p = call i32 @pick(%a) | %q = call i32 @pick(%b) | %r = sub i32 %p, %q | ret %r | }";
    on_module(None, source).lacks("call").counts("slot $", 1).agrees();
}
