//! Bad machine files, and what is said about them.

use rand::prelude::*;
use zsim_isa::Machine;

use crate::extend;

#[track_caller]
fn check(text: &str, expected: &str) {
    let message = extend("z24", text).expect_err(text);
    assert!(message.contains(expected), "{message}");
}

#[track_caller]
fn check_meaning(operands: &str, meaning: &str, expected: &str) {
    check(&format!("[instructions.x]\noperands = \"{operands}\"\nmeaning = \"{meaning}\""), expected);
}

#[test]
fn mistakes_in_numbers_have_a_place_and_a_suggestion() {
    check("[banks]\nfar_penatly = 2", "mine.toml:3:1: error: unknown key 'far_penatly'; did you mean 'far_penalty'?");
    check("banks.count = 9", "mine.toml:2:15: error: banks.count must be from 1 to 8, not 9");
    check("banks.count = '2'", "'count' must be a whole number");
    check("banks.memory_registers = 9", "must be from 2 to 8");
    check("word_bits = 20", "16, 24 or 32");
    check("pointer_bits = 32", "no less than pointer_bits");
    check("word_bits = ", "mine.toml:2:");
    check("latency.lod = 3", "no instruction has the latency class 'lod'; did you mean 'load'?");
    check("memory.y = { space = 1, origin = 16, bytes = 16, sections = ['.data'] }", "must be in space 0");
    check("occupancy.multipy = 2", "did you mean 'multiply'?");
    check("remove = ['mull']", "mine.toml:2:11: error: there is no instruction 'mull' to remove; did you mean 'mul'?");
    check("memory.rom = { origin = 0x8000, bytes = 16 }", "memory.rom overlaps memory.data");
    check("memory.data.bytes = 65536", "beyond the reach of 16-bit pointers");
    check("memory.data.read_only = true", "needs a writable region");
    assert!(Machine::load("z33", &[]).unwrap_err().to_string().contains("did you mean 'z32'?"));
    assert!(Machine::parse("m", "word_bits = 32", &[]).unwrap_err().to_string().contains("extends = \"z32\""));
}

#[test]
fn mistakes_in_instructions_have_a_place_and_a_suggestion() {
    check_meaning(
        "d: r",
        "d = popcont(d)",
        "mine.toml:4:16: error: unknown operation 'popcont'; did you mean 'popcount'?",
    );
    check_meaning("d: r, src: r", "d = add(d, scr)", "did you mean 'src'?");
    check_meaning("d: r, s: r", "d = d + s", "operations are written as calls");
    check_meaning("d: r, s: i", "d = add(d, s)", "'s' gives i16 where i24 is needed");
    check_meaning("d: r", "d = sext(trunc(d))", "the type of 'trunc' is unknown");
    check_meaning("d: r", "d = fadd(d, d)", "'fadd' cannot make i24 from i24, i24");
    check_meaning("d: r", "d = add(d)", "takes 2");
    check_meaning("d: r", "d = 0x1000000", "not a number that i24 holds");
    check_meaning("d: r, s: r", "d = not(d)", "does not use the operand 's'");
    check_meaning("d: r, s: imm", "s = d", "cannot be assigned");
    check_meaning("d: r, c: p", "d = zext(c)", "only guards read");
    check_meaning("d: v.f32", "d = fneg(d)", "no vector registers");
    check_meaning("d: reg", "d = d", "unknown kind of operand 'reg'");
    check_meaning("d: r", &format!("d = {}d{}", "not(".repeat(5000), ")".repeat(5000)), "nested 50 deep");
    check("instructions.x.like = 'neg'", "mine.toml:2:14: note: 'x' inherits it");
    check("instructions.x = { like = 'neg', meaning = 'd = d', mnemonic = 'not' }", "'not r' is defined twice");
    check("instructions.x = { like = 'neg', meaning = 'd = d', opcode = 20 }", "the same opcode as 'add r, r'");
    check("instructions.x.like = 'y'\ninstructions.y.like = 'x'", "is it a cycle?");
}

#[test]
fn mutated_files_never_panic() {
    let random = &mut StdRng::seed_from_u64(1);
    let original = Machine::preset_text("z32").unwrap().replace("vector = 16", "vector = 4");
    let words: Vec<&str> = original.split_inclusive(|it: char| !it.is_alphanumeric() && it != '_').collect();
    let extremes = ["0 ", "-1 ", "4294967295 ", "65536 ", "i1,", "i128(", "f32x4.", "é", "{", "\"", "i8x16,", "pair,"];
    let mut accepted = 0;
    for _ in 0..1500 {
        let mut mutated = words.clone();
        let at = random.random_range(0..words.len());
        let new = if random.random_ratio(1, 3) { extremes.choose(random) } else { words.choose(random) }.unwrap();
        // Keeping the punctuation gets more of them past the TOML reader.
        let replacement = [&new[..new.floor_char_boundary(new.len() - 1)], &words[at][words[at].len() - 1..]].concat();
        mutated[at] = if random.random_ratio(1, 5) { new } else { &replacement };
        if let Ok(machine) = Machine::parse("m.toml", &mutated.concat(), &[]) {
            assert!(Machine::from_bytes(&machine.to_bytes()).unwrap() == machine);
            accepted += 1;
        }
    }
    assert!((100..1400).contains(&accepted), "{accepted}");
}
