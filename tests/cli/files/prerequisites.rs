//! Make's rules list every file that an output was made from.

use super::EMPTY_MAIN;
use crate::support::Sandbox;

fn words(rule: &str) -> Vec<&str> {
    rule.split_whitespace().filter(|word| *word != "\\").collect()
}

#[test]
fn a_machine_files_parents_are_prerequisites() {
    let sandbox = Sandbox::with("a.c", EMPTY_MAIN);
    sandbox.write("core.toml", "extends = \"family/base.toml\"\n");
    sandbox.write("family/base.toml", "extends = \"root.toml\"\n").write("family/root.toml", "extends = \"z32\"\n");
    for (flags, target) in [("-c -MMD", "a.o:"), ("-MM", "a.o:"), ("-MMD -o a.elf", "a.elf:")] {
        sandbox.zsim(&format!("cc --machine core.toml {flags} -MF rule a.c")).succeeds();
        assert_eq!(words(&sandbox.read("rule")), [target, "a.c", "core.toml", "family/base.toml", "family/root.toml"]);
    }
}

#[test]
fn what_the_assembler_reads_is_a_prerequisite() {
    let sandbox = Sandbox::with("blob.bin", "xy");
    sandbox.write("a.s", ".data\n.incbin \"blob.bin\"\n");
    sandbox.write("b.c", "__asm__(\".data\\n.incbin \\\"blob.bin\\\"\");\nint main(void) {}");
    for (flags, expected) in [
        ("-M a.s", ["a.o:", "a.s", "blob.bin"]),
        ("-c -MD b.c", ["b.o:", "b.c", "blob.bin"]),
        ("-MD b.c", ["a.out:", "b.c", "blob.bin"]),
    ] {
        sandbox.zsim(&format!("cc -MF rule {flags}")).succeeds();
        assert_eq!(words(&sandbox.read("rule")), expected);
    }
}

#[test]
fn each_source_has_only_its_own_headers() {
    let sandbox = Sandbox::with("a.c", "#include \"a.h\"\n#include <s.h>\n");
    sandbox.write("b.c", "#include \"b.h\"\n").write("a.h", "").write("b.h", "").write("system/s.h", "");
    sandbox.zsim("cc -c -MMD -isystem system a.c b.c").succeeds();
    assert_eq!(words(&sandbox.read("a.d")), ["a.o:", "a.c", "a.h"]);
    assert_eq!(words(&sandbox.read("b.d")), ["b.o:", "b.c", "b.h"]);
}

#[test]
fn a_response_file_is_a_prerequisite_unless_it_is_ninjas() {
    let sandbox = Sandbox::with("a.c", EMPTY_MAIN);
    sandbox.write("flags", "-O2").write("a.o.rsp", "-c -MD a.c @flags").zsim("cc @a.o.rsp").succeeds();
    assert_eq!(words(&sandbox.read("a.d")), ["a.o:", "a.c", "flags", "flags:"]);
}
