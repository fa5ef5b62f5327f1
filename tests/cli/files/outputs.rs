//! Where an output goes: streams, pipes and links, and the permissions that it gets.

use std::os::unix::fs::PermissionsExt;

use super::{EMPTY_MAIN, names_in, shell};
use crate::support::Sandbox;

#[test]
fn a_stream_is_added_to() {
    let sandbox = Sandbox::with("a.c", EMPTY_MAIN);
    for (command, added) in [
        ("run a.c --stats-json /dev/stderr 2>>log", "\"cycles\""),
        ("run a.c --trace /dev/stdout >>log", "halt"),
        ("run a.c --kanata - >>log", "Kanata"),
        ("run a.c --trace /dev/fd/3 3>>log", "halt"),
        ("run a.c --trace log >>log", "halt"),
        ("profile a.c --callgrind /dev/fd/2 2>>log", "callgrind format"),
        ("cc -E a.c -o /dev/stderr 2>>log", "int main"),
    ] {
        sandbox.write("log", "earlier\n");
        shell(&sandbox, &format!("\"$ZSIM\" {command}")).succeeds();
        let log = sandbox.read("log");
        assert!(log.starts_with("earlier\n") && log.contains(added), "{command}: {log}");
    }
    assert_eq!(names_in(&sandbox, ""), ["a.c", "log"]);
}

#[test]
fn a_named_pipe_is_written_and_stays_a_pipe() {
    let sandbox = Sandbox::with("a.c", EMPTY_MAIN);
    let line = "mkfifo pipe && { \"$ZSIM\" run -q a.c --trace pipe & cat pipe; wait; } && test -p pipe";
    shell(&sandbox, line).succeeds().stdout_has("halt");
}

#[test]
fn a_run_ends_when_the_reader_of_its_trace_has_gone() {
    let sandbox = Sandbox::with("a.c", "int main(void) { for (;;); }");
    let outcome = shell(&sandbox, "{ \"$ZSIM\" run a.c --trace -; echo $? >&2; } | head -n 1");
    assert_eq!(outcome.stderr, "141\n");
}

#[test]
fn a_replaced_file_keeps_its_permissions() {
    let sandbox = Sandbox::with("a.c", EMPTY_MAIN);
    for (command, before, after) in [
        ("profile a.c --html out", 0o600, 0o600),
        ("run a.c --trace out", 0o640, 0o640),
        ("cc -c a.c -o out", 0o666, 0o666),
        ("cc a.c -o out", 0o640, 0o750),
    ] {
        sandbox.write("out", "old");
        std::fs::set_permissions(sandbox.path("out"), PermissionsExt::from_mode(before)).unwrap();
        sandbox.zsim(command).succeeds();
        assert_ne!(sandbox.read("out"), "old");
        assert_eq!(sandbox.path("out").metadata().unwrap().permissions().mode() & 0o777, after, "{command}");
    }
    shell(&sandbox, "umask 077 && \"$ZSIM\" cc a.c -o new").succeeds();
    assert_eq!(sandbox.path("new").metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn a_symbolic_link_stays_and_its_target_is_written() {
    let sandbox = Sandbox::with("a.c", EMPTY_MAIN);
    sandbox.write("folder/old", "old");
    shell(&sandbox, "ln -s old folder/to-old && ln -s new folder/to-new").succeeds();
    sandbox.zsim("run a.c --stats-json folder/to-old --trace folder/to-new").succeeds();
    assert!(sandbox.read("folder/old").contains("cycles") && sandbox.read("folder/new").contains("halt"));
    assert!(sandbox.path("folder/to-old").is_symlink() && sandbox.path("folder/to-new").is_symlink());
}

#[test]
fn a_trace_that_fails_part_way_leaves_the_old_one() {
    let sandbox = Sandbox::with("a.c", "int main(void) { for (;;); }");
    sandbox.write("trace", "old").zsim("cc a.c").succeeds();
    sandbox.zsim("run a.out --trace trace --kanata /dev/full").exits(1).stderr_has("cannot write the trace");
    assert_eq!(sandbox.read("trace"), "old");
    assert_eq!(names_in(&sandbox, ""), ["a.c", "a.out", "trace"]);
}

#[test]
fn one_output_that_fails_does_not_lose_the_others() {
    let sandbox = Sandbox::with("a.c", EMPTY_MAIN);
    sandbox.zsim("profile a.c --json /dev/full --html page").exits(1).stderr_has("cannot write '/dev/full'");
    assert!(sandbox.read("page").contains("main"));
}
