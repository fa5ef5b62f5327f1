use zsim_host::Host;
use zsim_ir::interp::{self, Checks, Options, Outcome};
use zsim_isa::Machine;

/// Lines are separated by `|`.
fn outcome(preset: &str, checks: Checks, source: &str) -> Outcome {
    let machine = Machine::preset(preset).unwrap();
    let module = zsim_ir::text::read("test.zir", source.replace('|', "\n").as_bytes(), machine.model)
        .unwrap_or_else(|report| panic!("{report}"));
    let options = Options { entry: "main", checks, max_operations: 50_000_000, ..Options::default() };
    interp::run(&module, &machine, &mut Host::capturing(["test"], Vec::new()), &options)
}

fn main_of(body: &str) -> String {
    format!("function @main() -> i8 {{ | {body} | }}")
}

#[track_caller]
fn gives(preset: &str, source: &str, status: u8) {
    assert_eq!(outcome(preset, Checks::Strict, source).end, Ok(status));
}

#[track_caller]
fn faults(source: &str, message: &str) {
    let fault = outcome("z32", Checks::Strict, source).end.unwrap_err().to_string();
    assert!(fault.contains(message), "{fault}");
}

#[test]
fn phis_change_at_once() {
    let body = "e: jump l | l: %a = phi i8 e: 1, l: %b | %b = phi i8 e: 2, l: %a | %n = phi i8 e: 0, l: %m
        %m = add i8 %n, 1 | %c = ult i8 %m, 4 | branch %c, l, d | d: %t = mul i8 %a, 10 | %r = add i8 %t, %b | ret %r";
    gives("z32", &main_of(body), 21);
}

#[test]
fn vectors_and_wide_integers_are_little_endian() {
    let body = "slot $s size 16 align 16 | %v = insert i32x4 1, 0x0500, 2 | %w = mul i32x4 %v, 3 | store i32x4 %w, $s
        %x = load i128 $s | %y = lshr i128 %x, 72 | %z = bitcast i128 %y to i8x16 | %r = extract i8x16 %z, 16 | ret %r";
    gives("z32", &main_of(body), 15);
}

#[test]
fn a_24_bit_store_fills_its_fourth_byte_with_the_sign() {
    gives("z24", &main_of("slot $s size 4 | store i24 -2, $s | %p = ptradd $s, 3 | %r = load i8 %p | ret %r"), 255);
}

#[test]
fn sixteen_bit_addresses_wrap() {
    let body = "%end = ptradd @a, 3 | %p = ptradd %end, 0xffff | %r = load i8 %p | ret %r";
    gives("z16", &format!("data @a = i8 5, 6, 7 | {}", main_of(body)), 7);
}

#[test]
fn machine_instructions_follow_their_meanings() {
    gives("z32", &main_of("%x = call i32 instruction \"mac\"(2, 5, 7) | %r = trunc i32 %x to i8 | ret %r"), 37);
}

#[test]
fn longjmp_unwinds_to_its_setjmp() {
    let source = "function @setjmp returns_twice | data @b size 12
        function @throw() { | call @longjmp(@b, 9) | unreachable | }";
    let body = "%j = call i32 @setjmp(@b) | %c = eq i32 %j, 0 | branch %c, first, again
        first: call @throw() | unreachable | again: %r = trunc i32 %j to i8 | ret %r";
    gives("z32", &format!("{source} | {}", main_of(body)), 9);
    let stale = "function @mark() { | %j = call i32 @setjmp(@b) | ret | }";
    faults(&format!("{source} | {stale} | {}", main_of("call @mark() | call @throw() | ret 0")), "no running function");
}

#[test]
fn endless_recursion_overflows_only_the_guest_stack() {
    faults(&main_of("%r = call i8 @main() | ret %r"), "stack overflow\n    in main");
}

#[test]
fn an_endless_loop_meets_the_limit() {
    faults(&main_of("jump l | l: %a = neg i8 1 | %b = neg i8 1 | jump l"), "the limit on operations");
}

#[test]
fn a_pointer_keeps_to_its_object_through_memory_and_copies() {
    let body = "slot $s size 4 | slot $t size 4 | store ptr @a, $s | copy $t, $s, 4 | %p = load ptr $t
        %q = ptradd %p, 4 | %r = load i8 %q | ret %r";
    let source = format!("data @a size 4 | data @b = i8 8 | {}", main_of(body));
    faults(&source, "out-of-bounds read of 1 byte at offset 4 of the 4-byte variable `a`");
    assert_eq!(outcome("z32", Checks::Off, &source).end, Ok(8));
}

#[test]
fn a_pointer_made_from_an_integer_reaches_what_is_there() {
    let body =
        "%n = bitcast ptr @a to i32 | %m = add i32 %n, 4 | %p = bitcast i32 %m to ptr | %r = load i8 %p | ret %r";
    gives("z32", &format!("data @a size 4 | data @b = i8 8 | {}", main_of(body)), 8);
}

#[test]
fn dead_objects_are_caught_though_their_addresses_are_reused() {
    let body = "%p = call ptr @malloc(8) | call @free(%p) | %q = call ptr @malloc(8) | store i8 1, %p | ret 0";
    faults(&main_of(body), "use after free: write of 1 byte in the 8-byte block freed in main");
    faults(&main_of("%p = call ptr @malloc(8) | call @free(%p) | call @free(%p) | ret 0"), "`free` was given");
    let leak = "function @leak() -> ptr { | slot $s size 4 | ret $s | }";
    faults(&format!("{leak} | {}", main_of("%p = call ptr @leak() | %r = load i8 %p | ret %r")), "use after return");
}

#[test]
fn a_pointer_can_follow_its_block_through_realloc() {
    let body = "%old = call ptr @malloc(8) | %p = ptradd %old, 5 | store i8 9, %p | %new = call ptr @realloc(%old, 99)
        %a = bitcast ptr %new to i32 | %b = bitcast ptr %old to i32 | %distance = sub i32 %a, %b
        %q = ptradd %p, %distance | %r = load i8 %q | ret %r";
    gives("z32", &main_of(body), 9);
    faults(&main_of(&body.replace("%p, %distance", "%p, 16").replace("@malloc(8)", "@malloc(40)")), "use after free");
}

#[test]
fn freed_memory_is_merged_and_reused() {
    let body = "%a = call ptr @malloc(15000) | %b = call ptr @malloc(15000) | %c = call ptr @malloc(15000)
        call @free(%a) | call @free(%c) | call @free(%b) | %d = call ptr @malloc(45000) | %e = call ptr @malloc(45000)
        store i8 1, %d | %none = eq ptr %e, 0 | %r = zext i1 %none to i8 | ret %r";
    gives("z16", &main_of(body), 1);
}

#[test]
fn other_bad_accesses() {
    faults(&main_of("%r = load i8 4 | ret %r"), "null pointer");
    faults(&format!("data @a read_only = i8 1 | {}", main_of("store i8 2, @a | ret 0")), "read-only");
    faults(&format!("data @a size 8 | {}", main_of("store i32 2, @a+1 | ret 0")), "misaligned write");
    faults(&format!("data @a size 8 | {}", main_of("copy @a, @a+1, 2 | ret 0")), "overlap");
    faults(&format!("data @a | {}", main_of("store i8 2, @a | ret 0")), "undefined symbol `a`");
}

#[test]
fn initialisation_is_followed_bit_by_bit() {
    let field = |mask: u32| {
        main_of(&format!(
            "slot $s size 8 | %p = ptradd $s, 4 | %old = load i32 %p | %kept = and i32 %old, -16 | %new = or i32 %kept, 5
             store i32 %new, %p | %w = load i32 %p | %f = and i32 %w, {mask} | %c = ult i32 %f, 6 | branch %c, a, b
             a: ret 1 | b: ret 2"
        ))
    };
    gives("z32", &field(15), 1);
    faults(&field(31), "a branch depends on an uninitialised value");
}

#[test]
fn undefined_arithmetic() {
    for (operation, message) in [
        ("add nsw i8 127, 1", "signed overflow: 127 + 1 does not fit 8 bits"),
        ("sub nsw i8 -128, 1", "-128 - 1"),
        ("mul nsw i8 16, 8", "16 * 8"),
        ("neg nsw i8 -128", "-(-128)"),
        ("sdiv nsw i8 -128, -1", "-128 / -1"),
        ("shl i8 1, 8", "over-wide shift"),
        ("urem i8 1, 0", "division by zero"),
    ] {
        faults(&main_of(&format!("%r = {operation} | ret %r")), message);
    }
    gives("z32", &main_of("%r = mul nsw i8 -16, 8 | ret %r"), 128);
    let unused = main_of("%r = add nsw i8 127, 1 | ret 3");
    assert_eq!(outcome("z32", Checks::Deferred, &unused).end, Ok(3));
    assert!(outcome("z32", Checks::Deferred, &unused.replace("ret 3", "ret %r")).end.is_err());
}

#[test]
fn back_traces_pass_through_inlined_calls() {
    let source = "file0 = \"a.c\" | scope0 = function \"inner\" | site0 = !7:2
        function @f() { | %x = udiv i8 1, 0 !3:4 scope0 site0 | ret | }";
    let expected = "division by zero\n    in inner at a.c:3:4\n    in f at a.c:7:2\n    in main at a.c:9:1";
    faults(&format!("{source} | {}", main_of("call @f() !9:1 | ret 0")), expected);
}

#[test]
fn pointers_and_uninitialised_bytes_of_globals_are_not_comparable() {
    let source =
        format!("data @g size 8 | {}", main_of("store ptr @g, @g | store i8 undef, @g+5 | store i8 7, @g+6 | ret 0"));
    let global = &outcome("z32", Checks::Strict, &source).globals[0];
    assert_eq!((global.comparable.as_slice(), global.bytes[6]), ([0, 0, 0, 0, 255, 0, 255, 255].as_slice(), 7));
}
