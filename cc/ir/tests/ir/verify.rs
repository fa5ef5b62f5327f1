//! Broken IR, and what the verifier says about it.

use zsim_ir::{DataModel, text, verify};

#[track_caller]
fn refuses(source: &str, problem: &str) {
    let error = verify::module(&text::parse(source, DataModel::ILP32).unwrap()).unwrap_err().to_string();
    assert!(error.contains(problem), "{error}");
}

/// Lines are separated by `|`.
#[track_caller]
fn refuses_body(body: &str, problem: &str) {
    refuses(&format!("function @f(i32 %n, i1 %c, ptr %p) {{\n{}\n}}", body.replace('|', "\n")), problem);
}

#[test]
fn broken_control_flow() {
    refuses_body("a: jump a", "the entry block has a predecessor");
    refuses_body("%x = add i32 %y, 1 | %y = add i32 %n, 1 | ret", "does not dominate");
    refuses_body("branch %c, a, b | a: %x = neg i32 %n | jump b | b: %y = neg i32 %x | ret", "does not dominate");
    refuses_body("e: branch %c, a, b | a: jump b | b: %x = phi i32 a: 1 | ret", "predecessors are [b0, b1]");
    refuses_body("e: jump a | a: %y = neg i32 1 | %x = phi i32 e: 1 | ret", "a phi follows");
    refuses_body("jump b | a: %x = neg i32 1 | ret | b: %y = neg i32 %x | ret", "in no reachable block");
    refuses_body("switch i32 %n, a, 1: a, 1: a | a: ret", "a case is repeated");
    refuses_body("goto %p (a) | a: ret", "not a label");
    refuses_body("%r = call (i8, i8) @g() | %y = neg i32 1 | %x = result i8 %r, 0 | ret", "directly");
}

#[test]
fn broken_types() {
    refuses_body("%x = add i16 %n, 1 | ret", "`add` does not make i16 from i32, i16");
    refuses_body("%x = fadd i32 %n, 1 | ret", "does not make");
    refuses_body("%x = add ptr %p, %p | ret", "does not make");
    refuses_body("%x = eq i32 %n, %p | ret", "does not make");
    refuses_body("%x = zext i32 %n to i32 | ret", "does not make i32 from i32");
    refuses_body("%x = bitcast ptr %p to i16 | ret", "does not make");
    refuses_body("%x = and nsw i32 %n, 1 | ret", "cannot overflow");
    refuses_body("store i1 %c, %p | ret", "i1 cannot be in memory");
    refuses_body("%x = load i32 %n | ret", "a pointer is needed");
    refuses_body("%x = load i32 %p align 3 | ret", "power of two");
    refuses_body("branch %n, a, a | a: ret", "i1 is needed");
    refuses_body("%x = load i8 label 0 | ret", "does not exist");
}

#[test]
fn broken_tables() {
    refuses("data @a size 1 = \"ab\"", "longer than");
    refuses("data @a size 6 {\nat 4: @a\n}", "outside the variable");
    refuses("function @a alias @b\nfunction @b alias @a", "aliases form a circle");
    refuses("scope0 = block scope1\nscope1 = block scope0", "scopes form a circle");
    refuses("function @f() {\nret !3:1\n}", "there is no file0");
}
