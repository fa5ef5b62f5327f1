//! `zsim machine`.

use crate::support::{PRESETS, Sandbox};

/// The rows of `zsim machine show`, with single spaces.
fn rows(arguments: &str) -> Vec<String> {
    let text = Sandbox::new().zsim(&format!("machine show {arguments}")).succeeds().stdout;
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[track_caller]
fn check_rows(arguments: &str, expected: &[&str]) {
    let rows = rows(arguments);
    for row in expected {
        let similar: Vec<_> = rows.iter().filter(|found| found.split(' ').next() == row.split(' ').next()).collect();
        assert!(rows.iter().any(|found| found == row), "no {row:?} among {similar:#?}");
    }
}

#[test]
fn list_names_each_preset() {
    let text = Sandbox::new().zsim("machine list").succeeds().stdout;
    assert_eq!(text.lines().skip(1).filter_map(|line| line.split(' ').next()).collect::<Vec<_>>(), PRESETS);
}

#[test]
fn show_gives_keys_instructions_and_operations() {
    check_rows(
        "z16 --set latency.load=5",
        &[
            "word_bits = 16",
            "latency.load = 5",
            "tst d:p, a:r, b:imm 1 1 d = ne(and(a, b), 0)",
            "add i8 promoted add",
            "add i16 native add",
            "add i64 split addc, adc x3",
            "mul i16 library call call __mulhi3",
            "fadd f32 library call call __addsf3",
            "load i32 split ld x2",
        ],
    );
    check_rows(
        "--machine z32 --set remove=rem --only operations",
        &["srem i32 expanded div, mul, sub", "fadd f32x8 split fadd.f32x4 x2"],
    );
}

#[test]
fn the_presets_pass_the_check() {
    for preset in PRESETS {
        let outcome = Sandbox::new().zsim(&format!("machine check {preset}"));
        assert_eq!(
            outcome.prints(&format!("{preset} compiles all of C, and every instruction can be selected\n")).stderr,
            ""
        );
    }
}

#[test]
fn check_places_a_mistake_and_suggests_a_spelling() {
    let sandbox = Sandbox::with("core.toml", "extends = \"z32\"\n[banks]\nfar_penality = 2\n");
    sandbox.zsim("machine check core.toml").exits(1).stderr_has("core.toml:3").stderr_has("far_penalty");
}

#[test]
fn what_cannot_be_worked_round_is_refused_with_what_to_add() {
    let sandbox = Sandbox::with("f.c", "int f(int a) { return a; }");
    for (removed, remedy) in [
        ("shr,sar,rol", "d = lshr(d, s)"),
        ("cmp", "d = ult(a, b)"),
        ("sub", "d = sub(d, s)"),
        ("ret", "action = \"return\""),
    ] {
        sandbox.zsim(&format!("machine check --set remove={removed}")).exits(1).stderr_has(remedy);
        sandbox.zsim(&format!("cc -c f.c --set remove={removed}")).exits(1).stderr_has(remedy);
    }
}

#[test]
fn check_names_the_instruction_that_shadows_another() {
    let text = "extends = \"z32\"\n\n[instructions.plus]\noperands = \"d: r, s: r\"\nmeaning = \"d = add(s, d)\"\nlatency = \"load\"\n";
    let outcome = Sandbox::with("core.toml", text).zsim("machine check core.toml").succeeds();
    outcome.stderr_has("core.toml:3").stderr_has("`plus` can never be selected: its meaning becomes `add`");
}

#[test]
fn check_warns_of_sections_that_place_nothing() {
    let text = "extends = \"z32\"\n[memory.data]\nsections = [\".text\", \"rodata\"]\n";
    let outcome = Sandbox::with("core.toml", text).zsim("machine check core.toml").succeeds();
    outcome.stderr_has("core.toml:3").stderr_has("'.text' places no code").stderr_has("did you mean '.rodata'?");
}

/// Past 1,000 forms, each meaning is compiled beside its likely rivals alone. The verdicts must not change for that.
#[test]
fn check_finds_the_shadowed_among_many_forms() {
    let factors: Vec<String> = (0..700).map(|n| format!("\"{}\"", 2 * n + 1001)).collect();
    let machine = format!(
        r#"extends = "z32"
        [instructions.scale]
        each.k = [{}]
        mnemonic = "scale{{k}}"
        operands = "d: r, s: r"
        meaning = "d = add(mul(d, {{k}}), s)"
        [instructions.slow]
        operands = "d: r, s: r"
        meaning = "d = add(s, mul(1003, d))"
        latency = "multiply"
        [instructions.flip]
        operands = "d: r, s: r"
        meaning = "d = xor(d, s)"
        "#,
        factors.join(", ")
    );
    let outcome = Sandbox::with("m.toml", machine).zsim("machine check m.toml").succeeds();
    outcome
        .stdout_has("2 instructions are never selected")
        .stderr_has("`slow` can never be selected: its meaning becomes `scale1003`")
        .stderr_has("`flip` can never be selected: its meaning becomes `xor`");
}

#[test]
fn check_warns_of_a_feature_that_nothing_uses() {
    let text = "extends = \"z16\"\n[loops]\ndepth = 2\n[cache.data]\nbytes = 64\nline = 16\nmiss = 3\n";
    let warnings = Sandbox::with("core.toml", text).zsim("machine check core.toml").succeeds().stderr;
    assert!(warnings.contains("core.toml:2:2: warning: no instruction can start a hardware loop"), "{warnings}");
    assert!(warnings.contains("core.toml:4:2: warning: the data cache serves no region"), "{warnings}");
}
