//! Damaged text and files give errors, never panics.

use rand::prelude::*;
use zsim_asm::*;
use zsim_isa::Machine;

use crate::{START, inputs, object, z32};

const ROUNDS: usize = 6000;
const SOURCE: &str = r#"
    .file 1 "a.c"
    .globl _start
    .weak soft
    .type _start, @function
    .macro twice op:req, a, b=1
1:  \op \a, \b
    .if \b > 0
    (p0) jmp 1b
    .else
    .exitm
    .endif
    .endm
_start:
    .loc 1 2 3 prologue_end
    mov sp, __stack_top
    twice add, r0
    .irp register, r1, i0
    ld \register, [i0 += m0]
    .endr
    mov r1, (end - _start) * 2 + alias - alias
    call soft
    .p2align 3, 1, 6
end: mov i0, table + 4
    bank later
    .size _start, . - _start
    .pushsection .rodata.table, "a", @progbits
table: .pointer _start, shared
    .rept 3
    .asciz "a\x41\n"
    .endr
    .org 40
    .fill 2, 4, 'c'
    .float 1.5
    .popsection
    .comm shared, 8, 4
    .set alias, table + 1
    later = 1
"#;

/// Whatever a user can do with a file.
fn use_file(machine: &Machine, bytes: &[u8]) {
    if let Ok(program) = Executable::load(bytes.to_vec()) {
        program.lines().at(program.entry);
        program.function_at(program.entry);
    }
    if let Ok(dump) = Dump::read(bytes) {
        let out = &mut String::new();
        dump.write_sections(out)
            .and(dump.write_symbols(out))
            .and(dump.write_relocations(out))
            .and(dump.write_contents(out))
            .unwrap();
        dump.disassemble().flatten().for_each(drop);
    }
    let options = LinkOptions { map: true, ..LinkOptions::default() };
    link(machine, vec![Input::File("a.o".into(), bytes.into())], &options).ok();
}

#[test]
fn mutated_text_never_panics() {
    let (random, machine) = (&mut StdRng::seed_from_u64(1), Machine::preset("z24").unwrap());
    let words: Vec<&str> = SOURCE.split_inclusive([' ', '\n']).filter(|word| *word != " ").collect();
    let extremes = [
        "-1 ",
        "0 ",
        "65536 ",
        "0x7fffffffffffffff ",
        "\"",
        "'",
        "\\",
        "é ",
        ".debug_line ",
        ".debug_info ",
        ".bss\n",
        ". ",
    ];
    let mut assembled = 0;
    for _ in 0..ROUNDS {
        let mut mutated = words.clone();
        for _ in 0..random.random_range(1..3) {
            let new = if random.random_ratio(1, 3) { extremes.choose(random) } else { words.choose(random) }.unwrap();
            let at = random.random_range(0..mutated.len());
            mutated.splice(at..at + random.random_range(0..2), [*new]);
        }
        if let Ok(object) = object(&machine, &mutated.concat()) {
            use_file(&machine, &object.to_elf(&machine));
            assembled += 1;
        }
    }
    assert!(assembled > 100, "{assembled}");
}

#[test]
fn mutated_files_never_panic() {
    let (random, machine) = (&mut StdRng::seed_from_u64(2), Machine::preset("z16").unwrap());
    let object = object(&machine, SOURCE).unwrap().to_elf(&machine);
    let executable = link(&machine, inputs(&machine, &[SOURCE]), &LinkOptions::default()).unwrap().elf;
    let archive = write_archive(&[("a_name_that_is_long.o".to_owned(), object.clone())]);
    for original in [object, executable, archive] {
        for _ in 0..ROUNDS / 2 {
            let mut bytes = original.clone();
            for _ in 0..random.random_range(1..4) {
                // The machine fills the middle, and has its own test.
                let at = (random.random_range(0..2400) + bytes.len() - 1600) % bytes.len();
                bytes[at] = *[0, 0xff, 0x80, bytes[at] ^ 1, random.random()].choose(random).unwrap();
            }
            use_file(&machine, &bytes);
        }
    }
}

#[test]
fn files_of_the_wrong_kind_are_named() {
    let check = |bytes: &[u8], expected: &str| {
        let message = Executable::load(bytes.to_vec()).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    };
    let elf = link(z32(), inputs(z32(), &[START]), &LinkOptions::default()).unwrap().elf;
    let patched = |at: usize, value: &[u8]| [&elf[..at], value, &elf[at + value.len()..]].concat();
    [10, 60, elf.len() / 2, elf.len() - 1].into_iter().for_each(|length| check(&elf[..length], "truncated"));
    check(b"int main;", "not an ELF file");
    check(&patched(18, &[62, 0]), "for x86-64");
    check(&patched(18, &[3, 0]), "for x86");
    check(&patched(36, &[2]), "format version 2");
    check(&object(z32(), START).unwrap().to_elf(z32()), "it is an object");
}
