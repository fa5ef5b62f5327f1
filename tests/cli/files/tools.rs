//! The tools that build systems look for beside the compiler. `cargo xtask builds` tries the build systems themselves.

use super::shell;
use crate::support::Sandbox;

const KINDS: &str = "
int data = 1, zeroed, common __attribute__((common));
const int constant = 2;
static int hidden = 3;
__attribute__((weak)) int weak_variable = 4;
__attribute__((weak)) int weak_function(void) { return hidden++; }
__attribute__((weak)) void absent(void);
int needed(void);
int code(void) { if (absent) absent(); return needed(); }
";

const MAIN: &str = "#include <stdio.h>
int twice(int);
int main(int count, char **words) { puts(words[count - 1]); return twice(count) - 4; }
";
const TWICE: &str = "static volatile int factor = 2;\nint twice(int x) { return factor * x; }\n";

fn project() -> Sandbox {
    let sandbox = Sandbox::with("main.c", MAIN);
    sandbox.write("twice.c", TWICE);
    sandbox
}

/// The letters are those that GNU nm gives for gcc's object.
#[test]
fn nm_gives_each_kind_of_symbol_its_letter() {
    let sandbox = Sandbox::with("kinds.c", KINDS);
    sandbox.zsim("cc -c kinds.c").succeeds();
    let listing = sandbox.zsim("nm kinds.o").succeeds().stdout;
    let symbols: Vec<&str> = listing.lines().map(|line| &line[9..]).collect();
    let expected =
        "w absent,T code,C common,R constant,D data,d hidden,U needed,W weak_function,V weak_variable,B zeroed";
    assert_eq!(symbols.join(","), expected);

    sandbox.zsim("nm -B -u kinds.o").prints("         w absent\n         U needed\n");
    assert!(!sandbox.zsim("nm -g kinds.o").succeeds().stdout.contains("hidden"));
    sandbox.zsim("ar rc lib.a kinds.o").succeeds();
    sandbox.zsim("nm -S lib.a").succeeds().stdout_has("\nkinds.o:\n").stdout_has(" 00000004 D data\n");
    sandbox.zsim("nm -PA lib.a").succeeds().stdout_has("lib.a[kinds.o]: data D 0 4\n");
    sandbox.zsim("nm kinds.c kinds.o").exits(1).stderr_has("cannot read 'kinds.c'").stdout_has("T code");
}

#[test]
fn a_stripped_executable_runs_in_the_same_cycles() {
    let sandbox = project();
    sandbox.zsim("cc -g main.c twice.c -o full").succeeds();
    sandbox.write("same", sandbox.read_bytes("full")).zsim("strip same").succeeds();
    sandbox.zsim("strip -g full -o some").succeeds();
    let full = sandbox.zsim("run full -- word").prints("word\n");
    for (name, has_symbols) in [("same", false), ("some", true)] {
        assert_eq!(sandbox.zsim(&format!("run {name} -- word")).prints("word\n").stderr, full.stderr);
        assert_eq!(sandbox.zsim(&format!("nm {name}")).stdout.contains("T twice"), has_symbols);
        assert!(!sandbox.read(name).contains("twice.c"));
    }
}

#[test]
fn a_stripped_executable_still_has_its_stack_checked() {
    let sandbox = Sandbox::with("main.c", "int main(int n, char **v) { return main(n, v) + 1; }");
    sandbox.zsim("cc --machine z16 main.c").succeeds();
    sandbox.zsim("strip a.out").succeeds();
    sandbox.zsim("run a.out").exits(139).stderr_has("stack overflow");
}

#[test]
fn a_stripped_archive_still_links() {
    let sandbox = project();
    for command in ["cc -O2 -g -flto -c twice.c", "ar rcS lib.a twice.o", "strip lib.a", "ranlib lib.a"] {
        sandbox.zsim(command).succeeds();
    }
    assert!(!sandbox.read("lib.a").contains("twice.c"));
    sandbox.zsim("run main.c lib.a -- word").prints("word\n");
    sandbox.zsim("strip main.c").exits(1).stderr_has("cannot strip 'main.c'");
    assert_eq!(sandbox.read("main.c"), MAIN);
}

#[test]
fn the_scripts_build_and_run_for_their_machine_from_any_folder() {
    let sandbox = project();
    sandbox
        .write("it's mine.toml", "extends = \"z16\"\n")
        .write("build/start.s", ".globl _start\n_start: mov r0, 7\nhalt\n");
    let line = r#"set -e
        PATH="$("$ZSIM" cc --machine "it's mine.toml" -print-file-name=bin):$PATH"
        cd build
        none-zsim-elf-gcc ../main.c ../twice.c
        none-zsim-elf-run a.out '--two words'
        none-zsim-elf-gcc -c start.s
        "$(none-zsim-elf-gcc -print-prog-name=ld)" start.o -o bare
        none-zsim-elf-ld -v"#;
    shell(&sandbox, line).succeeds().stdout_has("--two words\n").stdout_has("GNU");
    sandbox.zsim("run build/bare").exits(7).stderr_has("it's mine");
}

#[test]
fn the_search_path_is_told_in_gccs_words() {
    let told = project().zsim("cc -E -v -xc -isystem s -I i -iquote q -").succeeds().stderr;
    let (_, list) = told.split_once("#include \"...\" search starts here:\n q\n").unwrap();
    let headers = list.strip_prefix("#include <...> search starts here:\n i\n s\n ").unwrap();
    let headers = headers.strip_suffix("\nEnd of search list.\n").unwrap();
    assert!(std::path::Path::new(headers).join("stdio.h").is_file());
}
