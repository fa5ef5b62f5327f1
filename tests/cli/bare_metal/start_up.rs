//! Regions that are loaded at start-up, the symbols for their bounds, `keep`, and the limits of code memory.

use crate::support::Sandbox;

pub fn with_rom(preset: &str, more: &str) -> String {
    format!(
        "extends = '{preset}'
        memory.rom = {{ origin = 0x100, bytes = 0x1000, read_only = true, sections = ['.rodata', '.version'], keep = ['.version'] }}
        memory.data = {{ origin = 0x2000, bytes = 0x8000, load_from = 'rom' }}
        {more}"
    )
}

const VARIABLES: &str = r#"#include <stdio.h>
char odd[7] = "abcdef";
long long wide = 0x1122334455667788;
const char *pointer = odd + 2;
short zeroed[37];
__attribute__((section(".noinit"))) long long garbage;
static int constructed;
__attribute__((constructor)) static void construct(void) { constructed = odd[0]; }
int main(void) {
    int sum = 0;
    for (int n = 0; n < 37; n++) sum |= ((volatile short *)zeroed)[n];
    printf("%s %llx %s %d %c %d\n", odd, *(volatile long long *)&wide, pointer, sum, constructed, garbage != 0);
    return 0;
}"#;

#[test]
fn data_is_copied_and_cleared_on_every_word_size() {
    for preset in ["z32", "z24", "z16"] {
        let sandbox = Sandbox::with("core.toml", with_rom(preset, ""));
        for level in ["-O0", "-Os"] {
            let outcome = sandbox.write("a.c", VARIABLES).zsim(&format!("run --machine core.toml {level} a.c"));
            outcome.prints("abcdef 1122334455667788 cdef 0 a 1\n");
        }
    }
}

#[test]
fn a_region_of_another_data_space_is_loaded_too() {
    let more = "memory.y = { space = 2, origin = 0x40, bytes = 0x100, load_from = 'rom' }";
    let source = "volatile __attribute__((address_space(2))) int taps[3] = {30, 0, 12};
        int main(void) { return taps[0] + taps[1] + taps[2]; }";
    Sandbox::with("core.toml", with_rom("z32", more))
        .write("a.c", source)
        .zsim("run --machine core.toml a.c")
        .exits(42);
}

#[test]
fn a_program_s_own_start_up_finds_the_usual_symbols() {
    let source = r#"extern char _sdata[], _edata[], _sidata[], __bss_start[], __bss_end[];
        volatile int given = 42, cleared;
        __attribute__((used)) static void reset(void) {
            for (char *to = _sdata, *from = _sidata; to != _edata;) *to++ = *from++;
            for (char *to = __bss_start; to != __bss_end;) *to++ = 0;
            __builtin_z_halt(given + cleared);
        }
        __attribute__((naked)) void _start(void) { __asm__("mov sp, _estack\ncall reset"); }"#;
    let sandbox = Sandbox::with("core.toml", with_rom("z32", ""));
    sandbox.write("a.c", source).zsim("cc -O1 -nostartfiles --machine core.toml a.c -o a.elf").succeeds();
    sandbox.zsim("run a.elf").exits(42);
    let symbols = sandbox.zsim("nm a.elf").succeeds();
    symbols.stdout_has("00002000 A _sdata").stdout_has("00002004 A _edata").stdout_has("00000100 A _sidata");
}

#[test]
fn a_region_keeps_what_nothing_refers_to() {
    let source = r#"__attribute__((section(".version"))) const char version[] = "1.2";
        __attribute__((section(".other"))) const char other[] = "x";
        __attribute__((section(".version.code"))) int spare(void) { return 1; }
        int main(void) { return 0; }"#;
    let sandbox = Sandbox::with("core.toml", with_rom("z32", ""));
    for level in ["-O0", "-O2"] {
        sandbox.write("a.c", source).zsim(&format!("cc {level} --machine core.toml a.c -o a.elf")).succeeds();
        let symbols = sandbox.zsim("nm a.elf").stdout_has(" version\n").stdout_has(" spare\n").stdout;
        assert!(!symbols.contains(" other\n"), "{symbols}");
    }
}

#[test]
fn initial_data_counts_against_the_region_that_holds_it() {
    let source = "char table[5000] = {1}; int main(int argc, char **argv) { return table[argc]; }";
    let sandbox = Sandbox::with("core.toml", with_rom("z32", ""));
    let outcome = sandbox.write("a.c", source).zsim("cc --machine core.toml a.c").exits(1);
    outcome.stderr_has("the region 'rom' overflows").stderr_has(".data.table in a.c takes 5000");
}

#[test]
fn code_keeps_within_its_memory() {
    let sandbox = Sandbox::with("core.toml", "extends = 'z32'\ncode = { origin = 0x400, bytes = 16 }");
    let program = |parcels: u32| format!("_start: .fill {parcels}, 2, 0");
    sandbox.write("a.s", program(8));
    let usage = sandbox.zsim("cc --machine core.toml a.s -o a.elf -Wl,--print-memory-usage").succeeds();
    usage.stdout_has("code:          16 B         16 B    100.00%");
    sandbox.zsim("nm a.elf").stdout_has("80000400 t _start");
    let outcome = sandbox.write("a.s", program(9)).zsim("cc --machine core.toml a.s").exits(1);
    outcome.stderr_has("the code overflows by 2 bytes: it takes 18, and the code.bytes of core is 16");
}
