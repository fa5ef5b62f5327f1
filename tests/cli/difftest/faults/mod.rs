//! The kinds of fault that users of other small-target toolchains report, on every preset.
//!
//! Each program checks itself against values that are derived here or in its own plain arithmetic.

mod boundaries;
mod false_stalls;
mod sizes;

use crate::support::{PRESETS, Sandbox};

/// A failed check exits with its line number, or with 255 if that is a multiple of 256.
const CHECK: &str =
    "#define CHECK(holds) do { if (!(holds)) __builtin_z_halt(__LINE__ % 256 ? __LINE__ % 256 : 255); } while (0)
#define APART __attribute__((noinline))
";

/// The program must pass in the interpreter and, with the checkers on, on both engines.
#[track_caller]
fn passes(source: &str, flags: &str) {
    let sandbox = Sandbox::with("main.c", source);
    sandbox.write("check.h", CHECK);
    for level in ["-O0", "-O2", "-Os"] {
        let outcome = sandbox.zsim(&format!("diff --bare -w --include check.h {level} {flags} main.c"));
        assert!(
            outcome.status == 0 && outcome.stdout.contains("exits with status 0."),
            "{level} {flags}: {outcome:#?}"
        );
    }
}

#[track_caller]
fn passes_on_every_preset(source: &str, flags: &str) {
    PRESETS.iter().for_each(|preset| passes(source, &format!("--machine {preset} {flags}")));
}

#[test]
fn increments_negative_steps_and_live_addresses() {
    passes_on_every_preset(include_str!("addressing.c"), "");
}

#[test]
fn compound_assignments_leave_neighbouring_bit_fields_alone() {
    passes_on_every_preset(include_str!("bit_fields.c"), "");
}

#[test]
fn special_floats_are_exact_on_both_engines() {
    passes_on_every_preset(include_str!("special_floats.c"), "--translate always");
}

#[test]
fn addresses_with_the_top_bit_set() {
    for (preset, origin) in [("z32", 0x7fff_fe00), ("zv", 0x7fff_fe00), ("z24", 0x7e00), ("z16", 0x7e00)] {
        let memory = format!("--set memory.data.origin={origin} --set memory.data.bytes=30000");
        passes(include_str!("high_addresses.c"), &format!("--machine {preset} {memory}"));
    }
}

#[test]
fn a_prologue_keeps_one_register_free_to_save_others_through() {
    let machine = "--set predication=false --set banks.count=1 --set latency.alu=4 --set registers.modify=1";
    let sandbox = Sandbox::with("main.zir", include_str!("crowded_prologue.zir"));
    sandbox.zsim(&format!("diff --bare -O3 -fno-ir-opt {machine} main.zir")).succeeds();
}
