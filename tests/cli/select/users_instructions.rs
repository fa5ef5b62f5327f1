//! Instructions that a machine file adds are found in the C that a user would write.

use super::Code;
use crate::support::Sandbox;

fn machine(base: &str, operands: &str, meaning: &str) -> String {
    format!("extends = \"{base}\"\n[instructions.mine]\noperands = \"{operands}\"\nmeaning = \"{meaning}\"\n")
}

fn code(machine: &str, source: &str) -> Code {
    Code::in_sandbox(Sandbox::with("f.c", source).write("core.toml", machine), "f.c", "--machine core.toml")
}

/// Each source must become that one instruction.
#[track_caller]
fn check(base: &str, operands: &str, meaning: &str, sources: &[&str]) {
    for source in sources {
        assert_eq!(code(&machine(base, operands, meaning), source).work(), ["mine"], "{base}: {source}");
    }
}

#[test]
fn selects_and_comparisons() {
    let sources = [
        "int f(int a, int b) { return a < b ? b - a : a - b; }",
        "int f(int a, int b) { return a > b ? a - b : b - a; }",
        "int f(int a, int b) { if (a >= b) return a - b; return b - a; }",
    ];
    for base in ["z32", "z24", "z16"] {
        check(base, "d: r, s: r", "d = select(slt(d, s), sub(s, d), sub(d, s))", &sources);
    }
    let least = [
        "unsigned f(unsigned a, unsigned b) { return a <= b ? a : b; }",
        "unsigned f(unsigned a) { return a > 9 ? 9 : a; }",
    ];
    check("z32", "d: r, s: r|imm", "d = select(ult(d, s), d, s)", &least);
}

#[test]
fn wide_intermediates_whatever_width_c_gives_them() {
    let product = "d = trunc(ashr(mul(sext.i48(d), sext.i48(s)), 23))";
    check("z24", "d: r, s: r", product, &["int f(int a, int b) { return (long long)a * b >> 23; }"]);
    let average = "d = trunc(lshr(add(zext.i17(d), zext.i17(s)), 1))";
    check("z16", "d: r, s: r", average, &["unsigned f(unsigned a, unsigned b) { return ((unsigned long)a + b) / 2; }"]);
    let pair = "d = mul(sext(a), sext(b))";
    check("z16", "d: pair, a: r, b: r", pair, &["long f(int a, int b) { return (long)a * b; }"]);
}

#[test]
fn saturation_however_it_is_spelled() {
    let meaning = "let x = add(sext.i17(d), sext.i17(s)); d = select(sgt(x, 32767), 32767, select(slt(x, -32768), -32768, trunc(x)))";
    let sum = |body: &str| format!("int f(int a, int b) {{ long x = (long)a + b; {body} }}");
    let sources = [
        sum("return x > 32767 ? 32767 : x < -32768 ? -32768 : x;"),
        sum("if (x <= -32768) return -32768; if (x >= 32767) return 32767; return x;"),
        sum("if (x > 32767) x = 32767; if (x < -32768) x = -32768; return x;"),
    ];
    check("z16", "d: r, s: r", meaning, &sources.each_ref().map(String::as_str));
    let other_bound = sum("return x > 32766 ? 32766 : x < -32768 ? -32768 : x;");
    assert_eq!(code(&machine("z16", "d: r, s: r", meaning), &other_bound).count("mine"), 0);
}

#[test]
fn operations_that_the_presets_lack() {
    check("z32", "d: r", "d = popcount(d)", &["int f(unsigned a) { return __builtin_popcount(a); }"]);
    check("z32", "d: r, s: r", "d = and(d, not(s))", &["int f(int a, int b) { return ~b & a; }"]);
    check("z32", "d: r, s: r, n: 0..7", "d = add(d, shl(s, n))", &["int f(int a, int b) { return a + b * 8; }"]);
    check(
        "z16",
        "d: r, s: r",
        "d = bitcast.i16(add(bitcast.i8x2(d), bitcast.i8x2(s)))",
        &[
            "typedef char bytes __attribute__((vector_size(2))); int f(int a, int b) { return (int)((bytes)a + (bytes)b); }",
        ],
    );
    check(
        "z24",
        "d: pair, s: pair",
        "d = add(d, s)",
        &["_BitInt(48) f(_BitInt(48) a, _BitInt(48) b) { return a + b; }"],
    );
}

#[test]
fn two_results() {
    let divides = machine("z24", "q: r, m: r", "let a = q; q = udiv(a, m); m = urem(a, m)");
    assert_eq!(code(&divides, "unsigned f(unsigned a, unsigned b) { return a / b ^ a % b; }").work(), ["mine", "xor"]);
    let butterfly = machine("z32", "a: r, b: r", "a = add(a, b); b = sub(a, b)");
    assert_eq!(code(&butterfly, "int f(int a, int b) { return (a + b) * (a - b); }").work(), ["mine", "mul"]);
}

#[test]
fn an_instruction_that_saves_nothing_is_left_to_its_builtin() {
    let slow = machine("z32", "d: r, s: r", "d = and(d, not(s))") + "latency = \"divide\"\n";
    assert_eq!(code(&slow, "int f(int a, int b) { return a & ~b; }").work(), ["not", "and"]);
    assert_eq!(code(&slow, "int f(int a, int b) { return __builtin_z_mine(a, b); }").work(), ["mine"]);
}

#[test]
fn a_third_operand_saves_a_copy() {
    let three = machine("z32", "d: r, a: r, b: r", "d = sub(a, b)");
    assert_eq!(code(&three, "int f(int a, int b) { return (a - b) / a; }").work(), ["mine", "div"]);
    for text in [three, machine("z24", "d: i, s: i, n: m", "d = add(s, n)")] {
        Sandbox::with("core.toml", text).zsim("machine check core.toml").succeeds().stdout_has("every instruction");
    }
}

#[test]
fn a_wider_instruction_yields_to_an_ordinary_one_that_is_as_good() {
    let wide = machine("z32", "d: pair, a: r, b: r", "d = add(d, mul(sext(a), sext(b)))");
    assert_eq!(code(&wide, "int f(int a, int b, int c) { return a * b + c; }").work(), ["mac"]);
}

#[test]
fn an_instruction_that_needs_every_register_is_not_selected() {
    let wide = machine("z32", "d: pair, a: r, b: r", "d = add(d, mul(sext(a), sext(b)))");
    let crowded = wide + "[banks]\ncount = 1\nregisters = 4\n";
    let source = "void g(char *); long long f(long long s, int a, int b) { char room[a]; g(room); return s + (long long)a * b; }";
    assert_eq!(code(&crowded, source).count("mine"), 0);
    Sandbox::with("core.toml", crowded).zsim("machine check core.toml").succeeds().stderr_has("more registers");
}

const Q23: &str = r#"
extends = "z24"

[memory.data]
bytes = 0x7ff0

[memory.rom]
origin = 0x8000
bytes = 0x8000
wait_states = 3
read_only = true
sections = [".coefficients"]

[instructions.macq]
operands = "sum: pair, a: r, b: r"
meaning = "sum = add(sum, mul(sext(a), sext(b)))"
latency = "multiply"

[instructions.readq]
operands = "d: r, sum: pair"
meaning = """
    let high = ashr(sum, 23)
    d = select(sgt(high, 0x7fffff), 0x7fffff, select(slt(high, -0x800000), -0x800000, trunc(high)))
"""
"#;

const FILTER: &str = r#"
#include <stdio.h>
__attribute__((section(".coefficients"))) const int taps[3] = {0x400000, 0x600000, -0x200000};
int samples[] = {1000, 2000, 400, 0x7fffff, 0x7fffff, 0, -0x800000, -0x800000, 0};

__attribute__((noinline)) int f(const int *x, const int *h, int count) {
#ifdef BY_BUILTINS
    long long sum = 0;
    for (int i = 0; i < count; i++) sum = __builtin_z_macq(sum, x[i], h[i]);
    return __builtin_z_readq(sum);
#else
    _BitInt(48) sum = 0;
    for (int i = 0; i < count; i++) sum += (long long)x[i] * h[i];
    sum >>= 23;
    return sum > 0x7fffff ? 0x7fffff : sum < -8388608 ? -8388608 : sum;
#endif
}

int main(void) {
    const int *volatile rom = taps;
    volatile int count = 3;
    for (int i = 0; i < 9; i += 3) printf("%d ", f(samples + i, rom, count));
}"#;

#[test]
fn a_q23_filter_with_coefficients_in_slow_rom() {
    let sandbox = Sandbox::with("f.c", FILTER);
    sandbox.write("q23.toml", Q23);
    for flags in ["--machine q23.toml", "--machine q23.toml -DBY_BUILTINS"] {
        let code = Code::in_sandbox(&sandbox, "f.c", flags);
        assert!(code.count("macq") > 0 && code.count("readq") > 0 && code.count("mul") == 0, "{code:?}");
        sandbox.zsim(&format!("cc -O2 --verify {flags} f.c -o f.elf")).succeeds();
        let stats = ["pipeline", "fast --translate always"].map(|engine| {
            // 1000 / 2 + 2000 * 3 / 4 - 400 / 4, and then 1.25 times each end of the range.
            sandbox
                .zsim(&format!("run --quiet --stats-json stats.json --engine {engine} f.elf"))
                .prints("1900 8388607 -8388608 ");
            serde_json::from_str::<serde_json::Value>(&sandbox.read("stats.json")).unwrap()
        });
        assert_eq!(stats[0], stats[1]);
        assert_eq!(stats[0]["stalls"]["memory"], 9 * 3);
    }
}

#[test]
fn a_slow_instruction_is_credited_with_the_whole_branch_that_it_replaces() {
    let machine = "extends = \"z32\"\n[instructions.clip]\noperands = \"d: r\"\nlatency = \"multiply\"\n\
        meaning = \"d = select(sgt(d, 32767), 32767, select(slt(d, -32768), -32768, d))\"\n";
    let source =
        "void f(int *p, int n) { while (n--) { int x = *p; *p++ = x > 32767 ? 32767 : x < -32768 ? -32768 : x; } }";
    let sandbox = Sandbox::with("core.toml", machine);
    sandbox.write("f.c", source).zsim("cc -O2 --machine core.toml --emit asm f.c").succeeds().stdout_has("\tclip ");
}
