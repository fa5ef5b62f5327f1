//! The windows into the compiler.

use crate::support::Sandbox;

fn sandbox() -> Sandbox {
    Sandbox::with(
        "a.c",
        "static int square(int x) { return x * x; }\nint main(int count) { return square(count + 2); }\n",
    )
}

#[test]
fn emitted_ir_and_assembly_compile_again() {
    let sandbox = sandbox();
    for (form, name) in [("ir", "b.zir"), ("ir -g", "c.zir"), ("asm", "d.s")] {
        sandbox.write(name, sandbox.zsim(&format!("cc -O2 --emit {form} a.c")).succeeds().stdout);
        sandbox.zsim(&format!("run {name}")).exits(9);
    }
}

#[test]
fn graphs_and_selected_instructions_are_printed() {
    let sandbox = sandbox();
    sandbox.zsim("cc -O2 --emit mir a.c").succeeds().stdout_has("mul");
    for view in ["cfg", "selection"] {
        sandbox.zsim(&format!("cc -O2 --emit {view} a.c")).succeeds().stdout_has("digraph").stdout_has("mul");
    }
}

#[test]
fn passes_can_be_watched_and_skipped() {
    let sandbox = sandbox();
    sandbox.zsim("cc --list-passes").succeeds().stdout_has("inline\n");
    let emit = |flags: &str| sandbox.zsim(&format!("cc -O2 --emit ir {flags} a.c")).succeeds().stdout;
    assert!(!emit("").contains("call"));
    assert!(emit("--disable-pass inline").contains("call") && emit("-fno-ir-opt").contains("call"));
    let printed = sandbox
        .zsim("cc -c --verify --print-after all --function main a.c")
        .succeeds()
        .stderr_has("; main after select");
    assert!(!printed.stderr.contains("; square after"));
    sandbox.zsim("cc -c --print-after inlin a.c").exits(1).stderr_has("did you mean 'inline'?");
}

#[test]
fn a_flag_that_does_nothing_says_so() {
    sandbox().zsim("cc -c a.c --function mian --print-after all").succeeds().stderr_has("no function 'mian'");
    sandbox().zsim("cc -c a.c --disable-pass select").succeeds().stderr_has("'select' is not optional");
    assert_eq!(sandbox().zsim("cc -c -O2 a.c --function main --disable-pass schedule").succeeds().stderr, "");
}
