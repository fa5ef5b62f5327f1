//! Expressions, data, macros and the other directives.

use zsim_asm::assemble_text;

use crate::{object, z32};

#[track_caller]
fn check(text: &str, expected: &[u8]) {
    let object = object(z32(), &format!(".data\n{text}")).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(object.section(".data").unwrap(), expected);
}

#[test]
fn expressions_follow_gnu_as() {
    check(".byte 1 + 2 * 3, 1 + 1 << 2, 6 & 3 + 1, 7 / 2, -7 % 4, ~1, !0, !5", &[7, 5, 3, 3, 253, 254, 1, 0]);
    check(".byte 2 < 3, 2 == 3, 1 && 2, 0 || 0, 0x1F, 0b101, 017, 10UL", &[255, 0, 1, 0, 31, 5, 15, 10]);
    check(r#".byte 'a', ';', '\n', 'b, '"' ; a comment"#, b"a;\nb\"");
    check(".byte (end - start) * 2, later\nstart: .short 1\nend:\nlater = 5", &[4, 5, 1, 0]);
    check("n = 1\n.byte n\n.set n, n + 1\n.byte n\n1: .byte 1f - 1b\n1: .byte . - 1b", &[1, 2, 1, 0]);
}

#[test]
fn data_of_every_kind() {
    check(".short -2\n.long 0x01020304\n.quad -1", &[254, 255, 4, 3, 2, 1, 255, 255, 255, 255, 255, 255, 255, 255]);
    check(".float 1.5\n.double -2", &[0, 0, 0xc0, 0x3f, 0, 0, 0, 0, 0, 0, 0, 0xc0]);
    check(r#".ascii "a;\101\x42" "/*", "\\" /* gone */ // gone"#, b"a;AB/*\\");
    check(".asciz \"a\", \"\"", b"a\0\0");
    check(
        ".byte 1\n.balign 4, 9\n.p2align 3,, 2\n.zero 1\n.space 2, 7\n.fill 2, 2, 0x105",
        &[1, 9, 9, 9, 0, 7, 7, 5, 1, 5, 1],
    );
    check(".byte 1\n.org 3, 8\n. = . + 1\n.uleb128 624485\n.sleb128 -2", &[1, 8, 8, 0, 0xe5, 0x8e, 0x26, 0x7e]);
    check(".byte 1\n.pushsection .rodata\n.byte 2\n.popsection\n.byte 3\n.text\n.previous\n.byte 4", &[1, 3, 4]);
}

#[test]
fn macros_repeats_and_conditions() {
    check(
        ".macro m a, b=7, c:vararg\n.byte \\a, \\b \\c\n.endm\nm 1\nM 1 2\nm b=3, a=1 + 1\nm 1,, ,5,6",
        &[1, 7, 1, 2, 2, 3, 1, 7, 5, 6],
    );
    check(".macro down n\n.byte \\n\n.ifeq \\n\n.exitm\n.endif\ndown (\\n - 1)\n.endm\ndown 3", &[3, 2, 1, 0]);
    check(".macro m\nx\\@: .byte \\@\n.endm\nm\nm\n.purgem m\n.macro m\n.byte 9\n.endm\nm", &[0, 1, 9]);
    check(".rept 2\n.irp x, 1, 2\n.byte \\x\\()0\n.endr\n.endr\n.rept 0\nnonsense\n.endr", &[10, 20, 10, 20]);
    check(".irpc digit, 314\n.byte \\digit\n.endr", &[3, 1, 4]);
    check(".if 0\n.if 1\n.byte 1\n.else\n.byte 2\n.endif\n.elseif 2 > 1\n.byte 3\n.else\n.byte 4\n.endif", &[3]);
    check(
        "x:\n.ifdef x\n.byte 1\n.endif\n.ifndef y\n.byte 2\n.endif\n.ifc a, b\n.byte 3\n.endif\n.end\n.byte 4",
        &[1, 2],
    );
}

#[test]
fn files_are_included_from_the_search_path() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("my macros.inc"), ".macro two\n.byte 2\n.endm").unwrap();
    std::fs::write(folder.path().join("table.bin"), [0, 1, 2, 3]).unwrap();
    let text = b".data\n.include \"my macros.inc\"\ntwo\n.incbin \"table.bin\", 1, 2";
    let object = assemble_text("test.s", text, &[folder.path().into()], z32()).unwrap();
    assert_eq!(object.section(".data").unwrap(), [2, 1, 2]);
}

#[test]
fn a_file_as_editors_save_it_gives_the_same_object() {
    let build = |text: &[u8]| assemble_text("test.s", text, &[], z32()).unwrap().to_elf(z32());
    let clean = build(b"a: ld.b r0, [sp += m1] ; cafe\n(!p0) jmp a\n.data\n.byte 1\n");
    assert!(clean == build(b"\xEF\xBB\xBFa:\tLD.B R0,[SP+=M1] ; caf\xE9\r\n( ! P0 ) JMP a \r\n.DATA\r\n.Byte 1"));
    assert!(clean == build(b"a: ld.b r0, [i7 += m1]\r(!p0) jmp\xC2\xA0a\r.data\r.byte 1\r"));
}
