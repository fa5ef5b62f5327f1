//! Bad assembly, and what is said about it.

use zsim_isa::Machine;

use crate::{object, z32};

#[track_caller]
fn check(text: &str, expected: &str) {
    let message = object(z32(), text).expect_err(text);
    assert!(message.contains(expected), "{message}");
}

#[test]
fn mistakes_have_a_place_and_a_cause() {
    check("nop\n  addd r0, r1", "test.s:2:3: error: z32 has no instruction 'addd'; did you mean 'add'?");
    check("# 40 \"real.S\"\nnop\n.bite 1", "real.S:41:1: error: unknown directive '.bite'; did you mean '.byte'?");
    check("ld r0, [i0 + 4]", "the addresses that this takes are [i] and [i += m]");
    check("add r0, r32", "there is no r32: the last on z32 is r31");
    check("(p4) nop", "there is no p4");
    check("(p0) halt", "takes no guard");
    check("add r0, -r1", "no sign modifier");
    check("bank 4", "from 0 to 3");
    check("jmp 1f", "no label '1:' follows");
    check("jmp .Lnowhere", "'.Lnowhere' is never defined");
    check("a:\na:", "test.s:2:1: error: 'a' is already defined");
    check("r1: nop", "is a register");
    check(".data\nnop", "code is a separate space");
    check(".byte 1\nnop", "middle of a parcel");
    check(".bss\n.byte 1", "nothing but zeros");
    check(".data\n.byte 256", "256 does not fit in 8 bits");
    check(".data\n.byte 1 / 0", "divides by zero");
    check(".data\n.long outside * 2", "only add a number");
    check(".macro m\nadd r0\n.endm\nnop\nm", "test.s:5:1: note: in this use of a macro");
    check(".if 1", "no .endif");
    check(".rept 2", "no .endr");
    check("/* open", "never ends");
    let message = object(&Machine::preset("z16").unwrap(), "(p0) add r0, 1").unwrap_err();
    assert!(message.contains("'add' takes no guard on z16"), "{message}");
}

#[test]
fn an_illegal_form_is_refused_whatever_its_value_is() {
    for value in ["4", "ahead", "outside"] {
        for form in ["mac r0, r1, {}", "ld r0, {}", "add {}, r0", "neg {}", "add m0, {}", "cmp.eq p0, {}, r0"] {
            check(&format!("{}\nahead: nop", form.replace("{}", value)), "takes these operands");
        }
        check(&format!("ld r0, [{value}]\nahead: nop"), "1:8: error: z32 has no such address");
    }
    for value in ["1 << 32", "big"] {
        check(&format!("mov r0, {value}\nbig = 1 << 32"), "4294967296 does not fit in 32 bits");
    }
    for value in ["9", "nine", "ahead", "outside"] {
        check(&format!("bank {value}\nahead: nine = 9"), "test.s:1:1: error:");
    }
}

#[test]
fn runaway_input_is_refused_by_name() {
    check(".macro m\nm\n.endm\nm", "nest more than 100 deep");
    check(".rept 1 << 40\n.endr", "MiB of text");
    check(".macro m a\nm \\a\\a\n.endm\nm x", "grows past");
    check("a = b\nb = a\n.long a", "in terms of itself");
    check(&format!(".long {}1", "(".repeat(10_000)), "nested more than 100 deep");
    check(".data\n.zero 1 << 40", "grows past the limit");
    check(&".balign 1 << 24\nnop\n".repeat(1000), "grows past the limit");
}

#[test]
fn shared_expressions_are_worked_out_once() {
    let chain: String = (0..60).map(|level| format!("x{level} = x{0} + x{0}\n", level + 1)).collect();
    let object = object(z32(), &format!(".data\n.byte x0 >> 60\n{chain}x60 = 3")).unwrap();
    assert_eq!(object.section(".data").unwrap(), [3]);
}
