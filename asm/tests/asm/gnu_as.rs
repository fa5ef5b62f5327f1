//! Corners of the language, with the bytes that GNU as 2.40 gives.

use zsim_asm::AssemblerOptions;
use zsim_isa::Machine;

use crate::{START, bytes_at, object, program, z32};

/// `|` separates lines. Gives the warnings.
#[track_caller]
fn check(text: &str, expected: &[u8]) -> String {
    let text = format!(".data\n{}", text.replace('|', "\n"));
    let object = object(z32(), &text).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(object.section(".data").unwrap(), expected, "{text}");
    object.warnings.to_string()
}

#[track_caller]
fn refused_on(preset: &str, text: &str, expected: &str) {
    let message = object(&Machine::preset(preset).unwrap(), &text.replace('|', "\n")).expect_err(text);
    assert!(message.contains(expected), "{message}");
}

#[test]
fn a_limit_of_zero_on_padding_is_no_limit() {
    check(".byte 1|.balign 4, 0xee, 0|.byte 2", &[1, 0xee, 0xee, 0xee, 2]);
    check(".byte 1|.p2align 1,, 0|.byte 2", &[1, 0, 2]);
    check(".byte 1|.balign 4, 0xee, 2|.byte 2", &[1, 2]);
}

#[test]
fn fill_takes_four_bytes_of_its_value() {
    assert!(check(".fill 1, 8, -2", &[0xfe, 0xff, 0xff, 0xff, 0, 0, 0, 0]).contains("low four bytes"));
    assert!(check(".fill 1, 5, 0x1122334455", &[0x55, 0x44, 0x33, 0x22, 0]).contains("low four bytes"));
    assert_eq!(check(".fill 1, 6, 7|.fill 1, 3, -1", &[7, 0, 0, 0, 0, 0, 0xff, 0xff, 0xff]), "");
}

#[test]
fn exitm_leaves_the_innermost_macro_or_repeat() {
    check(".macro m|.rept 3|.byte 1|.exitm|.byte 2|.endr|.byte 3|.exitm|.byte 4|.endm|m|.byte 5", &[1, 3, 5]);
    check(r".irp x, 1, 2, 3|.if \x == 3|.exitm|.endif|.rept 2|.byte \x|.exitm|.endr|.endr", &[1, 2]);
    refused_on("z32", ".exitm", "not in a macro");
}

#[test]
fn arguments_are_cut_and_compared_as_gnu_as_does() {
    check(r#".macro m a, b=9|.byte \a, \b|.endm|m "1" -2"#, &[1, 0xfe]);
    check(r#".macro m a|.ascii "\a"|.endm|m 1  +  2"#, b"1+2");
    check(r#".macro m a:vararg|.ascii "\a"|.endm|m 1 , 2  3"#, b"1,2 3");
    check(r#".irpc c, 1,2 3|.ascii "\c"|.endr|.irpc c, "4 5"|.ascii "\c"|.endr"#, b"1,234 5");
    check(r".irpc c|.byte 1\c|.endr", &[1]);
    check(".ifc a + b, a+b|.byte 1|.endif|.ifc a  b, a b|.byte 2|.endif|.ifc a b, ab|.byte 3|.endif", &[1, 2]);
    check(".macro m|.byte 1|x: .endm|m|.byte 2|.byte . - x", &[1, 2, 1]);
    assert!(check("a = 6|.macro m a|.byte 7&a|.endm|m 1", &[6]).contains("GNU as would"));
    refused_on("z32", ".macro .byte|.endm", "is a directive");
}

#[test]
fn floats_and_escapes() {
    check(".float nan, -nan", &[0xff, 0xff, 0xff, 0x7f, 0xff, 0xff, 0xff, 0xff]);
    check(".double nan", &[0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f]);
    for number in [".float 1e39", ".float 1e-50", ".double -1e400"] {
        refused_on("z32", &format!(".data|{number}"), "outside the range");
    }
    assert!(check(r#".ascii "\a""#, &[7]).contains("C's meaning"));
    assert!(check(r".byte '\0'", &[0]).contains("C's meaning"));
    assert_eq!(check(r#".ascii "\\a\0018\v"|.byte '\n'"#, b"\\a\x018\x0b\n"), "");
}

#[test]
fn bindings_and_section_flags_only_add() {
    let defined = |text: &str| object(z32(), text).unwrap().defined().count();
    assert_eq!(defined(".globl x\n.lcomm x, 4"), 1);
    assert_eq!(defined(".lcomm x, 4"), 0);
    assert_eq!(defined(".weak x\n.local x\nx:"), 1);
    refused_on("z32", ".comm x, 4|.local x", "already common");
    let sections = object(z32(), ".section .data.x, \"a\"\n.byte 1\n.section .rodata.y, \"\"\n.short 2").unwrap();
    assert_eq!(sections.size(zsim_asm::SectionKind::Data), 1);
    assert_eq!(sections.size(zsim_asm::SectionKind::ReadOnly), 2);
}

#[test]
fn a_value_must_fit_its_directive_and_the_word() {
    for text in [".word 1 << 24", ".int -(1 << 23) - 1", ".word later|later = 1 << 24", ".word outside + (1 << 24)"] {
        refused_on("z24", &format!(".data|{text}"), "does not fit in 24 bits");
    }
    refused_on("z16", "mov r0, outside + 0x10000", "does not fit in 16 bits");
    refused_on("z32", ".data|.fill 1, 1, 256", "does not fit in 8 bits");
    refused_on("z32", ".globl x|x = 1 << 32", "does not fit in 32 bits");
    refused_on("z32", "x: .size x, -1", "out of range");

    let z24 = Machine::preset("z24").unwrap();
    let user = format!("{START}mov i0, v\n.data\nv: .word big, -1");
    let linked = program(&z24, &[&user, ".globl big\nbig = 0xabcdef"]).unwrap();
    assert_eq!(bytes_at(&linked, "v"), [0xef, 0xcd, 0xab, 0, 0xff, 0xff, 0xff, 0xff]);
    for user in [user, format!("{START}mov r0, big")] {
        let message = program(&z24, &[&user, ".globl big\nbig = 1 << 24"]).err().unwrap();
        assert!(message.contains("0x1000000 does not fit in 24 bits"), "{message}");
    }
}

#[test]
fn options_define_symbols_and_make_warnings_errors() {
    let options =
        AssemblerOptions { definitions: vec![("N".into(), 3)], warnings_are_errors: true, ..Default::default() };
    let assembled = options.assemble_text("t.s", b".data\n.byte N\nN = N + 1\n.byte N", z32()).unwrap();
    assert_eq!(assembled.section(".data").unwrap(), [3, 4]);
    assert!(options.assemble_text("t.s", b".warning \"w\"", z32()).is_err());
}
