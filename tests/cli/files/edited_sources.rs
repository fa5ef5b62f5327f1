//! Cycles and instructions are never shown beside text that they were not compiled from.

use std::time::{Duration, SystemTime};

use crate::support::{Sandbox, repository};

const MAIN: &str = "#include \"twice.h\"\nvolatile int seed = 1;\nint main(void) {\n    return twice(seed) - 2;\n}\n";
const HEADER: &str = "__attribute__((noinline)) static int twice(int x) {\n    return x + x;\n}\n";
const CHANGED: &str = "'twice.h' has changed since it was compiled";

fn project() -> Sandbox {
    let sandbox = Sandbox::with("main.c", MAIN);
    sandbox.write("twice.h", HEADER);
    sandbox
}

fn set_date(sandbox: &Sandbox, name: &str, date: SystemTime) {
    std::fs::File::open(sandbox.path(name)).unwrap().set_modified(date).unwrap();
}

#[test]
fn an_edited_file_is_named_and_its_text_left_out() {
    for steps in [&["main.c"][..], &["-c main.c", "main.o"], &["-flto -c main.c", "main.o"]] {
        let sandbox = project();
        for step in steps {
            sandbox.zsim(&format!("cc -O1 -g {step}")).succeeds();
        }
        // With an old date, as from a backup.
        sandbox.write("twice.h", format!("\nint impostor;\n{HEADER}"));
        set_date(&sandbox, "twice.h", SystemTime::UNIX_EPOCH);

        for command in ["profile a.out --by line --top 0 --html page", "objdump -S a.out"] {
            let outcome = sandbox.zsim(command).succeeds().stderr_has(CHANGED).stdout_has("return twice(seed) - 2;");
            assert!(!outcome.stdout.contains("impostor") && !outcome.stderr.contains("main.c"), "{outcome:?}");
        }
        assert!(!sandbox.read("page").contains("impostor"));
        let session = sandbox.zsim_with_input("debug a.out", "break twice\nrun\nlist\n");
        let said = session.stdout + &session.stderr;
        assert!(said.contains(CHANGED) && !said.contains("impostor"), "{said}");
    }
}

#[test]
fn edited_assembly_is_noticed_in_an_object() {
    let sandbox = Sandbox::with("a.s", "nop\nhalt\n");
    sandbox.zsim("cc -c a.s").succeeds();
    sandbox.write("a.s", "halt\nnop\n").zsim("objdump -S a.o").succeeds().stderr_has("'a.s' has changed");
}

#[test]
fn a_new_date_or_other_line_ends_are_no_edit() {
    let sandbox = project();
    sandbox.zsim("cc -g main.c").succeeds();
    for line_end in ["\r\n", "\r"] {
        sandbox.write("twice.h", HEADER.replace('\n', line_end));
        let outcome = sandbox.zsim("profile a.out --by line --top 0").succeeds().stdout_has("twice.h:2  return x + x;");
        assert_eq!(outcome.stderr, "");
    }
}

#[test]
fn without_digests_a_newer_source_draws_a_warning() {
    let sandbox = Sandbox::new();
    for name in ["kernels.c", "kernels-g.o"] {
        sandbox.write(name, std::fs::read(repository(&format!("tests/stored/0.1.0/{name}"))).unwrap());
    }
    assert_eq!(sandbox.zsim("objdump -S kernels-g.o").succeeds().stderr, "");
    set_date(&sandbox, "kernels.c", SystemTime::now() + Duration::from_secs(60));
    sandbox.zsim("objdump -S kernels-g.o").succeeds().stderr_has("'kernels.c' is newer than the program");
}
