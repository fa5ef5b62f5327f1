//! No output replaces a file that the command reads, by whatever name, or another of its outputs.

use super::{EMPTY_MAIN, names_in, shell};
use crate::support::Sandbox;

/// The command fails, and leaves the folder as it was.
#[track_caller]
fn assert_refused(sandbox: &Sandbox, command: &str, reason: &str) {
    let contents = || -> Vec<_> { names_in(sandbox, "").into_iter().map(|it| (sandbox.read_bytes(&it), it)).collect() };
    let before = contents();
    let outcome = shell(sandbox, &format!("\"$ZSIM\" {command}")).stderr_has(reason);
    assert_ne!(outcome.status, 0, "{command}");
    assert!(contents() == before, "{command} changed a file");
}

fn project() -> Sandbox {
    let sandbox = Sandbox::with("a.c", EMPTY_MAIN);
    sandbox.write("base.toml", "extends = \"z32\"\n").write("core.toml", "extends = \"base.toml\"\n");
    sandbox.write("table.inc", "1, 2\n").write("blob.bin", "xy").write("part.inc", "nop\n").write("flags", "a.c");
    sandbox.write("includes.c", "int table[] = {\n#include \"table.inc\"\n};\nint main(void) { for (;;); }");
    sandbox.write("embeds.c", "char blob[] = {\n#embed \"blob.bin\"\n};\nint main(void) { for (;;); }");
    sandbox.write("inline.c", "__asm__(\".data\\n.incbin \\\"blob.bin\\\"\");\nint main(void) { for (;;); }");
    sandbox.write("a.s", ".include \"part.inc\"\n.data\n.incbin \"blob.bin\"\n");
    sandbox
}

/// Several of these programs never end, so the refusal has to come before the run.
#[test]
fn whatever_a_command_reads_is_safe() {
    let sandbox = project();
    sandbox.zsim("profile -q a.c --json before.json").succeeds();
    sandbox.zsim("fuzz --cases 0 --json shard.json").succeeds();
    for command in [
        "cc a.c --machine core.toml -o base.toml",
        "cc -c a.c --machine core.toml -MD -MF base.toml",
        "cc a.c --machine core.toml -Wl,-Map=base.toml",
        "cc -E includes.c -o table.inc",
        "cc -c embeds.c -o blob.bin",
        "cc -c inline.c -o blob.bin",
        "cc -c a.s -o part.inc",
        "cc -c a.s -o blob.bin",
        "cc @flags -o flags",
        "cc -c -x c - -o flags <flags",
        "run includes.c --trace table.inc",
        "run inline.c --stats-json blob.bin",
        "run a.c --machine core.toml --kanata base.toml",
        "run a.c --stats-json blob.bin <blob.bin",
        "profile embeds.c --html blob.bin",
        "profile a.c --compare before.json --json before.json",
        "explore includes.c --csv table.inc",
        "explore a.c --vary machine=z16,core.toml --html base.toml",
        "explore a.c --input blob.bin --jsonl blob.bin",
        "fuzz --machine core.toml --json base.toml",
        "fuzz --merge shard.json --json shard.json",
    ] {
        assert_refused(&sandbox, command, "is also an input");
    }
}

#[test]
fn another_name_for_an_input_is_no_way_round() {
    let sandbox = project();
    shell(&sandbox, "ln a.c hard && ln -s a.c soft").succeeds();
    assert_refused(&sandbox, "cc a.c -o hard", "the output 'hard' is also an input: it is 'a.c'");
    assert_refused(&sandbox, "cc -E a.c -o soft", "the output 'soft' is also an input: it is 'a.c'");
}

#[test]
fn two_outputs_cannot_share_a_file() {
    let sandbox = project();
    sandbox.write("a.i", EMPTY_MAIN).write("old", "kept");
    shell(&sandbox, "ln -s old link").succeeds();
    for command in [
        "cc -c a.c a.i",
        "cc -c a.c -o x -MD -MF ./x",
        "cc -c a.c -o x.d -MD",
        "cc a.c -o x -Wl,-Map=x",
        "run a.c --trace x --stats-json x",
        "run a.c --trace x -Wl,-Map=x",
        "run a.c --trace - --kanata /dev/stdout",
        "profile a.c --json old --html link",
        "explore a.c --csv x --jsonl x",
    ] {
        assert_refused(&sandbox, command, "two outputs would both go to");
    }
    sandbox.zsim("run a.c --trace /dev/null --kanata /dev/null --stats-json /dev/null").succeeds();
}

#[test]
fn a_path_that_cannot_be_written_is_refused_before_the_run() {
    let sandbox = project();
    assert_refused(&sandbox, "run embeds.c --stats-json none/x", "cannot write 'none/x': its folder does not exist");
    assert_refused(&sandbox, "profile embeds.c --json .", "cannot write '.': it is a folder");
    assert_refused(&sandbox, "explore embeds.c --csv x/", "cannot write 'x/'");
    assert_refused(&sandbox, "fuzz --seconds 1000 --json none/x", "cannot write 'none/x'");
}

#[test]
fn extracting_loses_neither_a_member_nor_the_archive() {
    let sandbox = Sandbox::with("one/x.o", "first");
    sandbox.write("two/x.o", "second").write("two/lib.a", "inner");
    sandbox.zsim("ar q lib.a one/x.o two/x.o two/lib.a").succeeds();
    sandbox.zsim("ar x lib.a x.o").exits(1).stderr_has("several members are named 'x.o'");
    sandbox.zsim("ar x lib.a lib.a").exits(1).stderr_has("is also an input");
    assert_eq!(names_in(&sandbox, ""), ["lib.a", "one", "two"]);
    sandbox.zsim("ar xN 2 lib.a x.o").succeeds();
    assert_eq!(sandbox.read("x.o"), "second");
}

#[test]
fn a_file_that_the_simulated_program_opens_is_safe() {
    let sandbox = Sandbox::with("a.c", "#include <fcntl.h>\nint main(void) { return open(\"data\", O_RDONLY) < 0; }");
    sandbox.write("data", "kept");
    assert_refused(&sandbox, "run a.c --dir . --trace data", "it is a file that the program opened");
}
