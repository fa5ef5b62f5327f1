//! The standard streams without the host.

use crate::support::Sandbox;

const CONSOLE: &str = "memory.data = { origin = 256, bytes = 60000 }
    devices.serial = { kind = 'uart', origin = 16, cycles_per_byte = 30, console = true }";

#[test]
fn a_console_takes_the_place_of_the_host() {
    let source = r#"#include <errno.h>
        #include <stdio.h>
        int main(int argc, char **argv) {
            int first, second, count = scanf("%d %d", &first, &second);
            printf("%d %d %d %d\n", count, first * second, argc, argv[0] == NULL);
            while (getchar() != EOF) putchar('.');
            return fopen("a.c", "r") == NULL && errno == ENOSYS ? 0 : 1;
        }"#;
    for preset in ["z32", "z24", "z16"] {
        let sandbox = Sandbox::with("core.toml", format!("extends = '{preset}'\n{CONSOLE}"));
        sandbox.write("a.c", source).zsim("cc -O2 --machine core.toml a.c -o a.elf").succeeds();
        let outcome = sandbox.zsim_with_input("run --quiet a.elf", "6 7 ab").prints("2 42 0 1\n...");
        assert_eq!(outcome.stderr, "");
        assert!(!sandbox.zsim("objdump -d a.elf").succeeds().stdout.contains(" host "));
    }
}

#[test]
fn a_machine_needs_no_host_instruction() {
    let sandbox = Sandbox::with("core.toml", format!("extends = 'z16'\nremove = ['host']\n{CONSOLE}"));
    let source = "#include <assert.h>\n#include <time.h>\nint main(void) { assert(clock() != -1); }";
    let outcome = sandbox.write("a.c", source).zsim("run --machine core.toml a.c").exits(134);
    outcome.stdout_has("clock() != -1");

    sandbox.write("a.c", "#include <zsim.h>\nint main(void) { return zsim_cycles(); }");
    sandbox.zsim("cc --machine core.toml a.c").exits(1).stderr_has("machine 'core' has no instruction for that");
}

#[test]
fn a_program_s_own_routines_take_over_the_standard_streams() {
    let routines = r#"#include <ctype.h>
        #include <unistd.h>
        int _write(int file, const char *bytes, int count) {
            char first = (char)toupper(*bytes);
            return count > 0 ? write(file, &first, 1) : 0;
        }
        int _read(int file, char *bytes, int count) {
            static const char *rest = "typed";
            return *rest ? *bytes = *rest++, 1 : 0;
        }"#;
    let main = r#"#include <stdio.h>
        int main(void) {
            char word[8], stored[8];
            FILE *file = tmpfile();
            fputs("filed", file), rewind(file);
            printf("%s %s", fgets(word, sizeof word, stdin), fgets(stored, sizeof stored, file));
            putchar('a' + (stored[0] == 'f'));
        }"#;
    let sandbox = Sandbox::with("routines.c", routines);
    sandbox.write("main.c", main);
    for command in ["run", "run -O0 --machine z24", "interp"] {
        sandbox.zsim(&format!("{command} main.c routines.c")).prints("TYPED FILEDB");
    }
    sandbox.zsim("cc -c routines.c").succeeds();
    sandbox.zsim("ar r board.a routines.o").succeeds();
    sandbox.zsim("run main.c board.a").prints("TYPED FILEDB");
}
