//! Jumps at the limits of each encoding, settled by the assembler and by the linker.

use zsim_asm::{Executable, parcel_at};
use zsim_isa::{Machine, Operand, PRESETS};

use crate::{object, program, z32};

fn parcel(program: &Executable, name: &str) -> u32 {
    parcel_at(program.symbol(name).unwrap().address)
}

/// Checks that the jump at one label goes to another, and gives its length.
#[track_caller]
fn check_jump(program: &Executable, from: &str, to: &str) -> u32 {
    let (instruction, length) = program.machine.decode(&program.code, parcel(program, from)).unwrap();
    assert_eq!(instruction.operands[0], Operand::Value { value: parcel(program, to).into(), symbolic: false });
    length
}

#[test]
fn jumps_reach_across_every_limit() {
    for machine in PRESETS.map(|name| Machine::preset(name).unwrap()) {
        let last_guard = format!("(!p{}) jmp", machine.registers.predicate - 1);
        for distance in (5..=15).flat_map(|bits| (1 << bits) - 3..=(1 << bits) + 1) {
            let jumps = ["jmp", "(p0) jmp", &last_guard, "call"].into_iter().enumerate();
            for (index, jump) in jumps {
                let gap = format!(".zero {}", distance * 2);
                let together = format!(".globl _start\n_start: {jump} ahead\n{gap}\nahead: {jump} _start");
                let first = format!(".globl _start\n_start: {jump} ahead\n{gap}");
                let second = format!(".globl ahead\nahead: {jump} _start");
                let sources: &[&[&str]] = &[&[&together], &[&first, &second]];
                for sources in &sources[..if (distance + index) % 2 == 0 { 2 } else { 1 }] {
                    let program = program(&machine, sources).unwrap();
                    check_jump(&program, "_start", "ahead");
                    check_jump(&program, "ahead", "_start");
                }
            }
        }
    }
}

#[test]
fn jumps_span_the_whole_code_space_and_no_more_fits() {
    for (name, parcels) in [("z16", 1 << 16), ("z32", 1 << 23)] {
        let machine = Machine::preset(name).unwrap();
        let second = ".globl ahead\nahead: (p0) jmp _start";
        let first = |gap: u32| format!(".globl _start\n_start: call ahead\n.zero {}", gap * 2);
        let taken = program(&machine, &[&first(0), second]).unwrap().code.len() as u32;
        let full = program(&machine, &[&first(parcels - taken), second]).unwrap();
        assert_eq!(full.code.len() as u32, parcels);
        check_jump(&full, "_start", "ahead");
        check_jump(&full, "ahead", "_start");
        let message = program(&machine, &[&first(parcels - taken + 1), second]).unwrap_err();
        assert!(message.contains("the code overflows by 2 bytes"), "{message}");
    }
}

#[test]
fn a_near_jump_takes_one_parcel() {
    let program = program(z32(), &[".globl _start\n_start: (p0) jmp ahead\n.zero 100\nahead: jmp _start"]).unwrap();
    assert_eq!([check_jump(&program, "_start", "ahead"), check_jump(&program, "ahead", "_start")], [1, 1]);
}

#[test]
fn each_jump_that_grows_can_push_another_out_of_range() {
    // Each spans the next one at the very limit of one parcel, and the last is just past it.
    let mut text = String::from(".globl _start\n_start:\n");
    for index in 0..200 {
        text +=
            &format!("from{index}: jmp to{index}\n.zero 842\nto{}:\n.zero 358\n", index - 1).replace("to-1", "first");
    }
    text += ".zero 846\nto199: nop";
    let program = program(z32(), &[&text]).unwrap();
    for index in 0..200 {
        assert!(check_jump(&program, &format!("from{index}"), &format!("to{index}")) > 1, "{index}");
    }
}

#[test]
fn a_distance_in_an_immediate_sees_the_final_sizes() {
    let text = ".globl _start\n_start: mov r0, end - _start\njmp end\n.zero 70000\n.balign 8\nend: nop";
    let program = program(z32(), &[text]).unwrap();
    let (instruction, _) = program.machine.decode(&program.code, program.entry).unwrap();
    let distance = parcel(&program, "end") - program.entry;
    assert_eq!(instruction.operands[1], Operand::Value { value: distance.into(), symbolic: false });
    assert_eq!(parcel(&program, "end") % 4, 0);
    assert!(object(z32(), "a: jmp a\nb: .zero b - a").unwrap_err().contains("not known yet"));
}
