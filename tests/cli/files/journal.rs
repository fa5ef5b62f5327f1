//! A sweep takes over only the rows that it would work out again just as they are.

use super::{EMPTY_MAIN, names_in, shell};
use crate::support::{Outcome, Sandbox, ZSIM, repository};

const SWEEP: &str = "explore a.c --no-check --vary latency.load=1,2";

/// Leaves a whole journal, and gives its name.
fn interrupt(sandbox: &Sandbox) -> String {
    sandbox.zsim(&format!("{SWEEP} --csv /dev/full")).exits(1);
    names_in(sandbox, "").into_iter().find(|name| name.ends_with(".journal")).unwrap()
}

fn finish(sandbox: &Sandbox) -> Outcome {
    sandbox.zsim(&format!("{SWEEP} --jsonl -")).succeeds()
}

/// The same program, with other bytes.
fn another_build(sandbox: &Sandbox) {
    shell(sandbox, &format!("cat '{ZSIM}' a.c > other && chmod +x other")).succeeds();
}

#[test]
fn a_changed_row_is_worked_out_again() {
    let sandbox = Sandbox::with("a.c", EMPTY_MAIN);
    let (right, journal) = (finish(&sandbox).stdout, interrupt(&sandbox));
    sandbox.write(&journal, sandbox.read(&journal).replacen("\"code_bytes\":", "\"code_bytes\":9", 1));
    finish(&sandbox).prints(&right).stderr_has("were changed").stderr_has("1 of 2 rows already finished");
}

#[test]
fn the_rows_of_another_build_are_neither_resumed_nor_merged() {
    let sandbox = Sandbox::with("a.c", EMPTY_MAIN);
    another_build(&sandbox);
    let journal = interrupt(&sandbox);
    let outcome = shell(&sandbox, &format!("./other {SWEEP}")).succeeds().stderr_has("another build of zsim: 2");
    assert!(!outcome.stderr.contains("resumed"));

    sandbox.write(&journal, std::fs::read(repository("tests/stored/0.1.0/sweep.journal")).unwrap());
    assert!(!finish(&sandbox).stderr_has("another build of zsim: 4").stderr.contains("resumed"));

    sandbox.zsim(&format!("{SWEEP} --shard 1/2 --jsonl 1")).succeeds();
    shell(&sandbox, &format!("./other {SWEEP} --shard 2/2 --jsonl 2")).succeeds();
    sandbox.zsim("explore --merge 1 2").exits(1).stderr_has("another build of zsim");
}

#[test]
fn a_file_that_only_the_assembler_reads_counts_too() {
    let sandbox = Sandbox::with("a.c", "__asm__(\".data\\n.incbin \\\"blob\\\"\");\nint main(void) {}");
    interrupt(sandbox.write("blob", "1"));
    finish(&sandbox).stderr_has("2 of 2 rows already finished");
    interrupt(&sandbox);
    assert_eq!(finish(sandbox.write("blob", "2")).stderr, "");

    sandbox.zsim(&format!("{SWEEP} --shard 1/2 --jsonl 1")).succeeds();
    sandbox.zsim(&format!("{SWEEP} --shard 1/2 --is-current 1")).succeeds();
    sandbox.zsim(&format!("{SWEEP} --shard 2/2 --is-current 1")).exits(1).stderr_has("the rows of shard 2/2");
    sandbox.write("blob", "3").zsim(&format!("{SWEEP} --shard 2/2 --jsonl 2")).succeeds();
    sandbox.zsim(&format!("{SWEEP} --shard 1/2 --is-current 1")).exits(1).stderr_has("other sources");
    sandbox.zsim("explore --merge 1 2").exits(1).stderr_has("'blob' differs");
}

#[test]
fn no_output_takes_the_journals_place() {
    let sandbox = Sandbox::with("a.c", EMPTY_MAIN);
    let journal = interrupt(&sandbox);
    sandbox.zsim(&format!("{SWEEP} --csv {journal}")).exits(1).stderr_has("two outputs");
}

/// The pipe holds the sweep back the first time that it is read, until the header has been edited.
#[test]
fn an_edit_during_a_sweep_stops_it() {
    let sandbox = Sandbox::with("a.c", "#include \"a.h\"\n#include \"pipe\"\nint main(void) { return N; }");
    sandbox.write("a.h", "#define N 0\n");
    let line = r#"mkfifo pipe
        { exec 3>pipe; echo '#define N (0)' >a.h; rm pipe; : >pipe; } &
        "$ZSIM" explore a.c --no-check --csv out"#;
    shell(&sandbox, line).exits(1).stderr_has("'a.h' changed during the sweep");
    assert!(!sandbox.path("out").exists());
}

#[test]
fn the_compilers_flags_tell_one_sweep_from_another() {
    let sandbox = Sandbox::with("a.c", EMPTY_MAIN);
    sandbox.zsim(&format!("{SWEEP} -Wall -fno-inline --jsonl rows")).succeeds();
    sandbox.zsim(&format!("{SWEEP} -Wall -fno-inline --is-current rows")).succeeds();
    sandbox.zsim(&format!("{SWEEP} -Wall --is-current rows")).exits(1).stderr_has("another command");
}
