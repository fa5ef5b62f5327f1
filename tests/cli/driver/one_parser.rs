//! Every command that compiles reads gcc's flags as `zsim cc` does.

use crate::support::Sandbox;

const COMMANDS: [&str; 6] = ["run", "interp", "diff", "profile", "debug -batch -ex run", "explore --exit-status 0"];

#[test]
fn every_command_takes_the_preprocessors_flags() {
    let source =
        "#include \"quoted.h\"\n#if QUOTED + EARLY + PASSED != 6\n#error\n#endif\nint main(void) { return 0; }\n";
    let sandbox = Sandbox::with("a.c", source);
    sandbox.write("inc/quoted.h", "#define QUOTED 1\n").write("early.h", "#define EARLY 2\nnot C\n");
    for command in COMMANDS {
        sandbox
            .zsim(&format!("{command} -iquote inc -imacros early.h -Wp,-DPASSED=3 -pipe -g3 -O 1 -W -w a.c"))
            .succeeds();
    }
}

#[test]
fn flags_about_the_compilers_outputs_are_for_cc_alone() {
    let sandbox = Sandbox::with("a.c", "int main(void) { return 0; }\n");
    for command in COMMANDS {
        for flag in ["-c", "-MMD", "-oa.elf"] {
            sandbox.zsim(&format!("{command} {flag} a.c")).stderr_has(&format!("only 'zsim cc' takes '{flag}'"));
        }
    }
}

#[test]
fn run_links_as_cc_does() {
    let sandbox = Sandbox::with("a.c", "int seven(void);\nint main(void) { return seven(); }\n");
    sandbox.write("seven.c", "int seven(void) { return 7; }\n").write("lib/keep", "");
    sandbox.zsim("cc -c seven.c").succeeds();
    sandbox.zsim("ar rc lib/libseven.a seven.o").succeeds();
    sandbox.zsim("run a.c -L lib -lseven -Wl,-Map=a.map").exits(7);
    assert!(sandbox.read("a.map").contains("seven"));
    sandbox.zsim("diff a.c -Llib -lseven -Wl,-Map=a.map").exits(125).stderr_has("no one executable");
}

#[test]
fn a_language_applies_to_the_files_after_it() {
    let sandbox = Sandbox::with("program.txt", "int main(void) { return 5; }\n");
    sandbox.zsim("run -x c program.txt").exits(5);
}
