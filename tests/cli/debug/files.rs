//! Changing the past puts the program's open files back as they were.

use crate::support::{Outcome, Sandbox};

const REPORTER: &str = r#"#include <stdio.h>
int gain = 1000;
int main(void) {
    FILE *in = fopen("in.txt", "r"), *out = fopen("out.txt", "w");
    fputs("head\n", out), fflush(out);
    fprintf(out, "%d %c\n", gain, fgetc(in));
    fclose(in), fclose(out);
    FILE *first = fopen("first.txt", "a"), *second = fopen("second.txt", "a");
    if (getchar() == 'r') rename("out.txt", "kept.txt");
    fputs("1\n", first), fputs("2\n", second);
}
"#;

/// Runs on until other files have taken the numbers of the first two, and then changes what is written to one of those.
fn change_the_past(sandbox: &Sandbox, input: &str) -> Outcome {
    sandbox.write("in.txt", "xyz").write("script", "b 10\nrun\nb 6\nrc\nset var gain = 2\ndelete\nc\n");
    sandbox.zsim_with_input("debug main.c --dir . --batch -x script", input).succeeds()
}

#[test]
fn files_are_open_again_at_the_same_places() {
    let sandbox = Sandbox::with("main.c", REPORTER);
    change_the_past(&sandbox, "");
    let texts = ["out.txt", "first.txt", "second.txt"].map(|name| sandbox.read(name));
    assert_eq!(texts, ["head\n2 x\n", "1\n", "2\n"]);
}

#[test]
fn a_file_that_has_gone_is_reported_and_no_other_is_written() {
    let sandbox = Sandbox::with("main.c", REPORTER);
    change_the_past(&sandbox, "r").stdout_has("warning: the program has 'out.txt' open here");
    let texts = ["kept.txt", "first.txt", "second.txt"].map(|name| sandbox.read(name));
    assert_eq!(texts, ["head\n1000 x\n", "1\n", "2\n"]);
}
