//! The compiler on machines with other addressing modes than the presets' two.

use crate::support::Sandbox;

const ACCESSES: &str = include_str!("accesses.c");
const RINGS: &str = include_str!("rings.c");
const BUILTINS: &str = include_str!("builtins.c");

fn mode(name: &str, syntax: &str, operands: &str, address: &str, update: &str) -> String {
    let update = if update.is_empty() { String::new() } else { format!("update = \"{update}\"\n") };
    format!("[addressing.{name}]\nsyntax = \"{syntax}\"\noperands = \"{operands}\"\naddress = \"{address}\"\n{update}")
}

/// A sandbox with `main.c`, and `core.toml`: a preset without some modes, and with more tables.
fn sandbox(source: &str, preset: &str, removed: &[&str], tables: &str) -> Sandbox {
    let removed: Vec<String> = removed.iter().map(|name| format!("addressing.{name}")).collect();
    let sandbox = Sandbox::with("main.c", source);
    sandbox.write("core.toml", format!("extends = \"{preset}\"\nremove = {removed:?}\n{tables}"));
    sandbox
}

fn runs(sandbox: &Sandbox, flags: &str) {
    sandbox.zsim(&format!("run --quiet --machine core.toml {flags} main.c")).succeeds();
}

fn assembly(sandbox: &Sandbox) -> String {
    sandbox.zsim("cc -O2 -S --machine core.toml main.c -o -").succeeds().stdout
}

/// Checks that a function's assembly has some text.
#[track_caller]
fn uses(assembly: &str, function: &str, text: &str) {
    let (_, rest) = assembly.split_once(&format!("\n{function}:")).unwrap();
    let body = rest.split(".size").next().unwrap();
    assert!(body.contains(text), "no {text:?} in {function}:{body}");
}

fn offset() -> String {
    mode("offset", "[{p} + {o}]", "p: i, o: imm", "add(p, o)", "")
}

#[test]
fn offsets_can_be_the_only_mode() {
    let sandbox = sandbox(ACCESSES, "z32", &["plain", "pre"], &offset());
    runs(&sandbox, "-O0");
    runs(&sandbox, "-O2 -g");
    let assembly = assembly(&sandbox);
    uses(&assembly, "fields", " + 3008]");
    uses(&assembly, "large_frame", "[sp + ");
}

#[test]
fn post_increment_takes_constant_and_variable_steps() {
    let sandbox = sandbox(ACCESSES, "z16", &["pre"], &mode("post", "[{p}], {s}", "p: i, s: m", "p", "p = add(p, s)"));
    runs(&sandbox, "-O2 -g");
    let assembly = assembly(&sandbox);
    uses(&assembly, "dot", "], m");
    uses(&assembly, "column", "], m");
}

#[test]
fn short_fields_and_constant_steps_serve_the_entries_that_have_them() {
    let tables = [
        mode("near", "{o}({p})", "o: 0..31, p: i", "add(shl(o, 2), p)", ""),
        mode("up", "[{p}++]", "p: i", "p", "p = add(p, 1)"),
        mode("down", "[--{p}]", "p: i", "sub(p, 1)", "p = sub(p, 1)"),
        "[instructions.st_address]\naddressing = [\"near\"]\n".to_owned(),
    ];
    let sandbox = sandbox(ACCESSES, "z32", &["pre"], &tables.concat());
    runs(&sandbox, "-O2 -g");
    let assembly = assembly(&sandbox);
    uses(&assembly, "large_frame", ", 1(sp)");
    uses(&assembly, "reverse", "++]");
}

#[test]
fn arithmetic_folds_into_indexed_absolute_and_general_modes() {
    let tables = [
        mode("scaled", "[{p} + {x} << {n}]", "p: i, x: r, n: 0..3", "add(p, shl(x, n))", ""),
        mode("absolute", "@{a}", "a: imm", "a", ""),
        mode("general", "({b} + {o})", "b: r, o: imm", "add(b, o)", ""),
        "[penalty]\nlong_immediate = 0\n".to_owned(),
    ];
    let sandbox = sandbox(ACCESSES, "z32", &[], &tables.concat());
    runs(&sandbox, "-O2 -g");
    let assembly = assembly(&sandbox);
    uses(&assembly, "element", " << 2]");
    uses(&assembly, "count", "@counter");
    uses(&assembly, "at_address", "(r0 + 0)");
}

/// Runs every ring on a machine with one circular mode, and checks which of them use it.
fn goes_round(preset: &str, operands: &str, address: &str, update: &str, users: &[&str]) {
    let names: Vec<String> = operands.split(", ").map(|operand| format!("{{{}}}", &operand[..1])).collect();
    let syntax = format!("[{}] @", names.join(" % "));
    let sandbox = sandbox(RINGS, preset, &[], &mode("ring", &syntax, operands, address, update));
    runs(&sandbox, "-O2");
    let assembly = assembly(&sandbox);
    assert_eq!(assembly.contains("] @"), !users.is_empty());
    for function in users {
        uses(&assembly, function, "] @");
    }
}

#[test]
fn every_kind_of_ring_uses_the_circular_mode_of_zdsp() {
    let sandbox = sandbox(RINGS, "zdsp", &[], "");
    runs(&sandbox, "-O2 -g");
    let assembly = assembly(&sandbox);
    for row in RINGS.split(" DO(").skip(1) {
        uses(&assembly, row.split(',').next().unwrap(), " @ i");
    }
}

#[test]
fn a_circular_mode_is_known_by_what_it_computes() {
    let remainder = "p = add(b, urem(add(sub(p, b), s), n))";
    goes_round("z32", "p: i, s: m, b: i, n: m", "p", remainder, &["reset", "reset_down", "masked_stride"]);
    let masked = "p = or(and(p, not(k)), and(add(p, s), k))";
    goes_round("z32", "p: i, s: m, k: m", "p", masked, &["masked", "masked_down"]);
    let indexed = "x = select(eq(add(x, 1), n), 0, add(x, 1))";
    goes_round("z32", "b: i, x: m, n: m", "add(b, shl(x, 1))", indexed, &["reset", "remainder_up"]);
}

#[test]
fn a_circular_mode_may_step_first_and_overflow_at_the_top_of_memory() {
    let next = "select(uge(add(p, s), e), sub(add(p, s), n), add(p, s))";
    goes_round("z24", "p: i, s: m, e: i, n: m", next, &format!("p = {next}"), &["reset", "pointer"]);
}

#[test]
fn a_mode_that_is_wrong_for_one_rare_ring_is_not_circular() {
    let update = "p = select(eq(n, 24690), p, add(b, urem(add(sub(p, b), s), n)))";
    let sandbox =
        sandbox(RINGS, "z32", &[], &mode("ring", "[{p} % {s} % {b} % {n}] @", "p: i, s: m, b: i, n: m", "p", update));
    let assembly = assembly(&sandbox);
    // Only a ring whose length is known can use it.
    uses(&assembly, "masked_down", "] @");
    let (_, rest) = assembly.split_once("\nreset:").unwrap();
    assert!(!rest.split(".size").next().unwrap().contains("] @"));
}

#[test]
fn builtins_reach_every_mode_at_every_level_and_in_the_interpreter() {
    let sandbox = sandbox(BUILTINS, "zdsp", &[], "");
    for level in ["-O0", "-O2 -g"] {
        runs(&sandbox, level);
    }
    sandbox.zsim("interp --machine core.toml main.c").succeeds();
    sandbox.zsim("diff --machine core.toml main.c").succeeds();
    let assembly = assembly(&sandbox);
    uses(&assembly, "reorder", "~m");
    uses(&assembly, "push", " @ i");
}

#[test]
fn a_builtin_says_what_is_wrong_with_its_arguments() {
    for (call, message) in [
        ("__builtin_z_load_pre(&p)", "takes 2 arguments, not 1"),
        ("__builtin_z_load_pre(1, 4)", "operand 'index' of the mode 'pre' is updated, so it must be the address of"),
        ("__builtin_z_load_pre(p, 4)", "needs an operand that points to a number"),
        ("__builtin_z_load_post(&p, 4)", "is not supported"),
    ] {
        let sandbox = Sandbox::with("main.c", format!("int f(int *p) {{ return {call}; }}"));
        sandbox.zsim("cc -c main.c").exits(1).stderr_has(message);
    }
}
