//! Bundles and the other features of a DSP, in assembly text and in listings.

use zsim_asm::Dump;
use zsim_isa::Machine;

use crate::{START, object, program, z32};

fn dsp() -> Machine {
    Machine::parse("dsp.toml", include_str!("../../../riscv-free-tests/include/dsp.toml"), &[]).unwrap()
}

#[track_caller]
fn check_mistake(text: &str, expected: &str) {
    let message = object(&dsp(), text).expect_err(text);
    assert!(message.contains(expected), "{message}");
}

fn listing(machine: &Machine, text: &str) -> Vec<String> {
    let dump = Dump::read(&object(machine, text).unwrap().to_elf(machine)).unwrap();
    dump.disassemble().flatten().map(|listed| listed.text).collect()
}

#[test]
fn a_bundle_that_does_not_fit_names_the_part_and_the_cause() {
    check_mistake(
        "mul r0, r1 || mul r2, r3",
        "test.s:1:15: error: this bundle does not fit: no slot is left for 'mul'",
    );
    check_mistake("nop || fadd.f32 v0, v0, v0", "'fadd.f32' is of the kind 'float', which no slot of dsp lists");
    check_mistake("nop\nhalt || nop", "test.s:2:1: error: this bundle does not fit: 'halt' always issues alone");
    check_mistake("add r0, 1 || ld r0, [i0]", "'add' and 'ld' both write r0");
    check_mistake("ld r0, [i0], m0 || st r1, [i0], m0", "'ld' and 'st' both write i0");
    check_mistake("addc r0, 1 || subc r1, 1", "both write carry");
    check_mistake("(p0) aset a0, r0 || (!p0) amac a0, r0, r0", "both write a0");
    check_mistake("mov lr, 0 || call f", "both write lr");
    check_mistake("bank 0 || bank 1", "both set the bank");
    check_mistake("nop ||", "test.s:1:1: error: this bundle ends in '||', and no instruction follows");
    check_mistake("nop ||\nhere: nop", "a label cannot stand within a bundle");
    check_mistake("nop ||\n.short 1\nnop", "nothing can come between the parts of a bundle");
    check_mistake("aset a2, r0", "there is no a2: the last on dsp is a1");
    let message = object(z32(), "add r0, 1 || ld r1, [i0]").unwrap_err();
    assert!(message.contains("z32 issues one instruction at a time"), "{message}");
}

#[test]
fn parts_find_their_slots_in_any_order() {
    // Taking the first free slot for `add` would leave none for `mul`.
    let expected = ["add r0, 1 ||", "ld r1, [i0] ||", "mul r2, r2"];
    assert_eq!(listing(&dsp(), "add r0, 1 || ld r1, [i0] || mul r2, r2"), expected);
    assert_eq!(listing(&dsp(), "add r0, 1||\n\n  ; a comment\n ld r1,[i0]||MUL r2, r2\r\n"), expected);
}

#[test]
fn two_bars_are_still_an_operator() {
    assert_eq!(listing(z32(), "add = 0\nmov r0, 0 || add\nmov r0, 0 || (2)"), ["mov r0, 0", "mov r0, 1"]);
    assert_eq!(listing(&dsp(), "mov r0, 0 || 2 || (p0) mov r1, ('|' || 0)"), ["mov r0, 1 ||", "(p0) mov r1, 1"]);
}

#[test]
fn a_listing_assembles_to_the_same_code() {
    let text = "f: mov r0, \"a0\" || blt r1, data, f\nloop 70000, g || aset a1, a0\nblt r1, -3, outside\ng: ret";
    let expected =
        ["mov r0, \"a0\" ||", "blt r1, data, f", "loop 70000, g ||", "aset a1, a0", "blt r1, -3, outside", "ret"];
    assert_eq!(listing(&dsp(), text), expected);
}

#[test]
fn the_linker_fills_in_either_the_immediate_or_the_target() {
    let machine = dsp();
    let caller = ".globl f\nf: nop || blt r0, value, f\nblt r0, 300, _start";
    let start = format!("{START}call f\n.globl value\n.set value, 77777");
    let program = program(&machine, &[&start, caller]).unwrap();
    let f = zsim_asm::parcel_at(program.symbol("f").unwrap().address);
    let (first, length) = machine.decode_bundle(&program.code, f).unwrap();
    assert_eq!(machine.display_bundle(&first).to_string(), format!("nop || blt r0, {:#x}, {f:#x}", 77777));
    let (second, _) = machine.decode_bundle(&program.code, f + length).unwrap();
    assert_eq!(machine.display_bundle(&second).to_string(), format!("blt r0, 300, {:#x}", program.entry));
    check_mistake("blt r0, value, outside", "can only jump within its own section");
}

#[test]
fn an_address_takes_the_mode_that_spells_out_most_of_it() {
    let modes = r#"extends = "z32"
        addressing.offset = { syntax = "[{p} + {o}]", operands = "p: i, o: imm", address = "add(p, o)" }
        addressing.next = { syntax = "[{p}++]", operands = "p: i", address = "p", update = "p = add(p, 4)" }"#;
    let machine = Machine::parse("modes.toml", modes, &[]).unwrap();
    assert_eq!(listing(&machine, "ld r0, [i1++]\nld r0, [i1 + +4]"), ["ld r0, [i1++]", "ld r0, [i1 + 4]"]);
    assert_eq!(listing(&machine, "ld r0, [i1 - 4 + 1]"), ["ld r0, [i1 + -3]"]);
    assert!(object(&machine, "ld r0, [i1 - m0]").is_err());
}
