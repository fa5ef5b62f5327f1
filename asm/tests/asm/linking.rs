//! What the linker chooses, keeps and patches.

use zsim_asm::*;
use zsim_isa::Machine;

use crate::{START, bytes_at, inputs, linked, object, program, z32};

/// Keeps some data, which starts at the label `data`.
fn keeping(data: &str) -> String {
    format!("{START}mov i0, data\n.data\ndata: {data}")
}

fn word_at(program: &Executable, name: &str, index: usize) -> u32 {
    u32::from_le_bytes(bytes_at(program, name).as_chunks().0[index])
}

fn address(program: &Executable, name: &str) -> u32 {
    program.symbol(name).unwrap().address
}

#[test]
fn code_symbols_are_parcels_in_data_and_bytes_in_the_symbol_table() {
    let program =
        program(z32(), &[&keeping(".long f + 1, data + 3"), ".globl f\nnop\nf: nop\nnop\n.size f, . - f"]).unwrap();
    assert_eq!(address(&program, "f"), 0x8000_0000 + 2 * (word_at(&program, "data", 0) - 1));
    assert_eq!((word_at(&program, "data", 1), program.symbol("f").unwrap().bytes), (4096 + 3, 4));
    assert_eq!((program.entry, program.code[0]), (1, 0));
}

#[test]
fn strong_beats_common_which_beats_weak() {
    let user = keeping(".long x, y, absent\n.weak x, y, absent\nx: y: .long 1");
    let program =
        program(z32(), &[&user, ".comm x, 4\n.comm y, 4", ".comm y, 100, 64\n.globl x\n.data\nx: .long 2"]).unwrap();
    assert_eq!(
        [0, 1, 2].map(|index| word_at(&program, "data", index)),
        [address(&program, "x"), address(&program, "y"), 0]
    );
    assert_eq!(word_at(&program, "x", 0), 2);
    assert_eq!((address(&program, "y") % 64, program.symbol("y").unwrap().bytes), (0, 100));
}

#[test]
fn unused_sections_go_with_their_undefined_symbols_and_lines() {
    let text = ".section .text.dead\ndead: call nowhere\n.section .text.live\n.globl _start\n_start: halt
        .section kept, \"aR\"\nretained: .byte 1\n.section .data.unused\nunused: .byte 2";
    let program = program(z32(), &[text]).unwrap();
    assert_eq!(["dead", "retained", "unused"].map(|name| program.symbol(name).is_some()), [false, true, false]);
    assert_eq!(program.code.len(), 2);
    assert_eq!([0, 1, 2].map(|parcel| program.lines().at(parcel).map(|place| place.line)), [None, Some(5), None]);
}

#[test]
fn archives_give_only_what_is_needed_in_any_order() {
    let member = |name: &str, text| (name.to_owned(), object(z32(), text).unwrap().to_elf(z32()));
    let first =
        write_archive(&[member("b.o", ".globl b\nb: ret"), member("clash.o", ".globl _start, w\n_start: w: ret")]);
    let second = write_archive(&[member("a.o", ".globl a\na: call b"), member("root.o", ".globl root\nroot: ret")]);
    let mut all = inputs(z32(), &[&format!("{START}call a\ncall w\n.weak w\n.globl root, optional")]);
    all.splice(0..0, [Input::File("1.a".into(), first.into()), Input::File("2.a".into(), second.into())]);
    let program = linked(z32(), all).unwrap();
    assert_eq!(["a", "b", "root", "w"].map(|name| program.symbol(name).is_some()), [true, true, true, false]);
}

#[test]
fn a_library_is_asked_for_live_names_and_yields_to_the_program() {
    let asked = std::cell::RefCell::new(Vec::new());
    let library = |names: &[&str]| {
        asked.borrow_mut().extend(names.iter().map(|name| name.to_string()));
        Ok(inputs(z32(), &[".globl f, _start\nf: _start: ret"]))
    };
    let user = inputs(z32(), &[&format!("{START}call f\ncall f\n.section .text.dead\ncall g")]);
    let elf = link_with_library(z32(), user, &LinkOptions::default(), &library).unwrap().elf;
    assert_eq!((asked.take(), Executable::load(elf).unwrap().entry), (vec!["f".to_owned()], 1));
}

#[test]
fn arrays_are_sorted_by_priority_and_named_sections_have_bounds() {
    let first = keeping(
        ".long __init_array_start, __init_array_end, __start_table, __stop_table
        .section .init_array\n.long 3\n.section .init_array.00200\n.long 2\n.section table\n.long 8",
    );
    let program =
        program(z32(), &[&first, ".section .init_array.101\nfirst: .long 1\n.section table\n.long 9"]).unwrap();
    let [start, end, table, table_end] = [0, 1, 2, 3].map(|index| word_at(&program, "data", index));
    assert_eq!((start, end - start, table_end - table), (address(&program, "first"), 12, 8));
    assert_eq!([0, 1, 2].map(|index| word_at(&program, "first", index)), [1, 2, 3]);
}

#[test]
fn sections_go_to_their_regions_and_an_overflow_is_measured() {
    let text = "extends = 'z24'\nstack_bytes = 256\nmemory.data.bytes = 0x3ff0
        memory.rom = { origin = 0x8000, bytes = 64, read_only = true, sections = ['.taps'] }
        memory.y = { space = 2, origin = 32, bytes = 64 }";
    let machine = Machine::parse("dsp.toml", text, &[]).unwrap();
    let source = |bytes| {
        keeping(&format!(
            ".pointer taps, y, __stack_top\n.section .taps\ntaps: .zero {bytes}\n.section .space2.y\ny: .byte 5"
        ))
    };
    let options = LinkOptions { map: true, ..LinkOptions::default() };
    let Linked { elf, map, .. } = link(&machine, inputs(&machine, &[&source(64)]), &options).unwrap();
    let loaded = Executable::load(elf).unwrap();
    assert_eq!(bytes_at(&loaded, "data"), [0, 0x80, 32, 0, 0, 0x40]);
    assert_eq!((bytes_at(&loaded, "y"), loaded.symbol("y").unwrap().space), (&[5][..], 2));
    assert_eq!(
        ["__stack_limit", "__heap_start", "__heap_end"].map(|name| address(&loaded, name)),
        [0x3f00, 32, 0x3f00]
    );
    assert!(map.unwrap().contains("0x00008000         64     .taps from 0.o"));
    let message = program(&machine, &[&source(70)]).unwrap_err();
    assert!(message.contains("the region 'rom' overflows by 6 bytes"), "{message}");
}

#[test]
fn link_errors_name_their_cause_and_place() {
    let check = |texts: &[&str], expected: &str| {
        let message = program(z32(), texts).unwrap_err();
        assert!(message.contains(expected), "{message}");
    };
    let misspelled = "test.s:4: error: undefined symbol 'helpr', used by '_start' in 0.o; did you mean 'helper'?";
    check(&[&format!("{START}call helpr"), ".globl helper\nhelper: ret"], misspelled);
    check(&[&format!("{START}call f"), "f: ret"], "1.o defines 'f', but as static or without .globl");
    check(&[START, START], "'_start' is defined twice: in 0.o and in 1.o");
    check(&["start: halt"], "undefined symbol '_start'");
    check(&[&keeping(".byte data")], "0x1000 does not fit in 8 bits");
    check(&[&keeping(".long y\n.section .space3.y\ny:")], "in a data space that z32 lacks");
    let message = linked(z32(), inputs(&Machine::preset("zv").unwrap(), &[START])).unwrap_err();
    assert!(message.contains("banks.count is 1 in the first and 4 in the second"), "{message}");
}

#[test]
fn an_object_may_have_more_sections_than_elf_counts_in_its_header() {
    let sections: String = (0..66_000)
        .map(|index| format!(".section .data.x{index}\n.globl x{index}\nx{index}: .long {index}\n"))
        .collect();
    let program = program(z32(), &[&keeping(".long x65999"), &sections]).unwrap();
    assert_eq!(word_at(&program, "x65999", 0), 65_999);
}
