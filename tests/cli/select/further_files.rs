//! Further register files, on machines that reach theirs in different ways.

use super::Code;
use crate::support::{Sandbox, repository};

const MACHINES: [&str; 5] = ["halves", "shifts", "pairs", "memory", "narrow"];

/// A dot product of which 36 bits are read.
const SCALED: &str = "long f(short *a, short *b, int n) {
    long long sum = 0;
    while (n--) sum += (long)*a++ * *b++;
    return (int)(sum >> 4) + 0L;
}";

fn with_machine(name: &str) -> Sandbox {
    let text = std::fs::read(repository(&format!("tests/cli/select/files/{name}.toml"))).unwrap();
    Sandbox::with("core.toml", text)
}

fn code(machine: &str, source: &str) -> Code {
    Code::in_sandbox(with_machine(machine).write("f.c", source), "f.c", "--machine core.toml -fno-unroll-loops")
}

fn on_zdsp(source: &str) -> Code {
    Code::of(source, "--machine zdsp -fno-unroll-loops")
}

#[test]
fn sums_survive_spills_calls_builtins_and_assembly() {
    let sums = repository("tests/cli/select/files/sums.c");
    for level in ["-O0", "-O2 -g"] {
        let flags = MACHINES.map(|name| (name, "--machine core.toml")).into_iter();
        for (name, flags) in flags.chain([("halves", "--machine zdsp -DMAC=mac")]) {
            let sandbox = with_machine(name);
            sandbox.write("sums.c", std::fs::read(&sums).unwrap());
            sandbox.zsim(&format!("cc {level} {flags} sums.c -o sums.elf")).succeeds();
            sandbox.zsim("run --quiet sums.elf").succeeds();
        }
    }
}

#[test]
fn a_sum_stays_in_its_accumulator_and_leaves_once() {
    for (machine, exit) in [("halves", "getg"), ("pairs", "mova"), ("memory", "lda")] {
        let code = code(machine, SCALED);
        let mnemonics = code.mnemonics();
        let product = mnemonics.iter().position(|&it| it == "maca").unwrap_or_else(|| panic!("{machine}: {code:?}"));
        let back_edge = product + mnemonics[product..].iter().position(|&it| it == "jmp").unwrap();
        assert!(!mnemonics[product..back_edge].contains(&exit) && mnemonics.contains(&exit), "{machine}: {code:?}");
    }
}

#[test]
fn an_accumulator_is_not_used_if_it_would_lose_bits_or_time() {
    let whole =
        "long long f(int *a, int *b, int n) { long long s = 0; while (n--) s += (long long)*a++ * *b++; return s; }";
    assert_eq!(code("halves", whole).count("maca"), 0);
    assert_eq!(code("shifts", whole).count("maca"), 1);
    let once = "long long f(long long s, int a, int b) { return s + (long long)a * b; }";
    assert_eq!(code("shifts", once).count("maca"), 0);
    assert_eq!(on_zdsp("int f(int a, int b) { return (long long)a * b >> 32; }").work(), ["mulh"]);
    assert_eq!(
        on_zdsp("int f(int a, int b, int c) { return c + (int)((long long)a * b >> 31); }").work(),
        ["mulq", "add"]
    );
}

#[test]
fn a_file_without_a_way_back_is_left_alone_with_a_reason() {
    let sandbox = with_machine("halves");
    sandbox.write("f.c", SCALED).write("builtin.c", "long long f(long long s) { return __builtin_z_maca(s, 2, 3); }");
    for (removed, reason) in [("getg", "copy every bit of `acc`"), ("setg", "set every bit of `acc`")] {
        let machine = format!("core.toml --set remove={removed}");
        assert_eq!(Code::in_sandbox(&sandbox, "f.c", &format!("--machine {machine}")).count("maca"), 0);
        sandbox.zsim(&format!("machine check {machine}")).succeeds().stderr_has("`maca` can never").stderr_has(reason);
        sandbox.zsim(&format!("cc -c builtin.c --machine {machine}")).exits(1).stderr_has(reason);
    }
}

#[test]
fn a_constraint_must_name_a_file_that_the_machine_has() {
    let sandbox = Sandbox::with("f.c", "void f(long long s) { __asm__(\"\" : : \"{acc}\"(s)); }");
    sandbox.zsim("cc -c f.c").exits(1).stderr_has("no register file 'acc'");
}

#[test]
fn zdsp_has_the_idioms_of_fixed_point_code() {
    let lanes = "#define LOW(x) ((x) << 16 >> 16)
        #define HIGH(x) ((x) >> 16)
        #define SAT(x) ((x) > 32767 ? 32767 : (x) < -32768 ? -32768 : (x))\n";
    let wide = "long long s = (long long)a * b + (long long)c * d;";
    for (body, wanted) in [
        ("return a != (short)a ? (a < 0 ? -32768 : 32767) : a;", &["sat.h"][..]),
        ("return (unsigned)a + 128 > 255 ? a >> 31 ^ 127 : a;", &["sat.b"]),
        (
            "long long s = (long long)a + b; return s >> 32 != (int)s >> 31 ? 0x7fffffff ^ (int)(s >> 63) : s;",
            &["qadd"],
        ),
        ("int s = (unsigned)a + b; return ((a ^ s) & (b ^ s)) < 0 ? a >> 31 ^ 0x7fffffff : s;", &["qadd"]),
        ("int s; return __builtin_sub_overflow(a, b, &s) ? (a < 0 ? -0x7fffffff - 1 : 0x7fffffff) : s;", &["qsub"]),
        ("return (long long)a * b >> 15;", &["mulq"]),
        ("return LOW(a) * LOW(b) + HIGH(a) * HIGH(b);", &["dot.2h"]),
        (
            "int low = LOW(a) - LOW(b), high = HIGH(a) - HIGH(b); return (unsigned)SAT(high) << 16 | (SAT(low) & 65535);",
            &["qsub.2h"],
        ),
        (&format!("{wide} return s >> 7;"), &["mpy", "mac", "ext"]),
        (&format!("{wide} s = (s + 0x4000) >> 15; return SAT(s);"), &["mpy", "mac", "ext.rsh"]),
    ] {
        assert_eq!(on_zdsp(&format!("{lanes}int f(int a, int b, int c, int d) {{ {body} }}")).work(), wanted, "{body}");
    }
    let vectors = "typedef short pair __attribute__((vector_size(4))); void f(pair *a, pair *b) { *a += *b; }";
    assert_eq!(on_zdsp(vectors).work(), ["ld", "ld", "add.2h", "st"]);
    assert_eq!(Sandbox::new().zsim("machine check zdsp").succeeds().stderr, "");
}

#[test]
fn what_is_nearly_a_saturation_is_left_alone() {
    for body in [
        "return a != (short)a ? (a < 0 ? -32767 : 32767) : a;",
        "return (unsigned)a + 32768 > 65536 ? a >> 31 ^ 32767 : a;",
    ] {
        assert_eq!(on_zdsp(&format!("int f(int a) {{ {body} }}")).count("sat.h"), 0, "{body}");
    }
}
