//! What follows a `;`: a statement is reported, and prose is not.

use crate::{object, z32};

const PRELUDE: &str = ".macro push register\n.endm\n.macro gone\n.endm\n.purgem gone\ncount = 1\ncall later\n";

fn is_reported(comment: &str) -> bool {
    let object = object(z32(), &format!("{PRELUDE}here: nop ; {comment}\n")).unwrap();
    object.warnings.to_string().contains("would be lost")
}

#[test]
fn every_kind_of_statement_is_noticed() {
    let directives = [".skip 63", ".2byte 1", ".ORG 8", ".lcomm a, 4", ".cfi_endproc", ".option push", ".loc 1 2 3"];
    let instructions = ["jmp here + 2", "jmp .", "call \"r1\"", "ret // done", "nop /* a */", "bank (1)", "jmp 1b-1"];
    let others = ["push r0", "gone", "count = count + 1", ". = . + 2", "later:", "; nop", "x = 1; nop", "\\op r0"];
    for statement in directives.iter().chain(&instructions).chain(&others) {
        assert!(is_reported(statement), "{statement}");
    }
}

#[test]
fn prose_is_left_alone() {
    let comments = [
        "x = 5",
        "r0 = r1 + 4",
        "here = the top",
        "note:",
        ".Lnext",
        ".5 of the gain",
        ".skip would be wrong",
        "push the result",
        "call main()",
        "call it, twice",
        "add one",
        "first this; ret",
        "it's 1: the start",
    ];
    for comment in comments {
        assert!(!is_reported(comment), "{comment}");
    }
}
