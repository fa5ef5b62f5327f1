//! Answers that are gdb 13's for the same program and commands.

use super::{build, debug, expect};
use crate::support::{Sandbox, ZSIM};

#[test]
fn the_formats_for_integers_show_a_floats_bits() {
    let source = "float f = 1.5f, n = -2.75f; double d = -2.5; int i = 0x40200000; short s = 3;\nint main(void) {}\n";
    debug(&build(source, "-g -Wl,--no-gc-sections"), |debugger| {
        expect(
            debugger,
            &[("p/x f", "= 0x3fc00000\n"), ("p/z d", "= 0xc004000000000000\n"), ("p/o f", "= 07760000000\n")],
        );
        expect(
            debugger,
            &[("p/d n", "= -1070596096\n"), ("p/u n", "= 3224371200\n"), ("p/t n", "= 11000000001100000")],
        );
        expect(
            debugger,
            &[("p/c n", "= -2 '\\376'\n"), ("p/a f", "= 0x1\n"), ("p/f i", "= 2.5\n"), ("p/f s", "= 3\n")],
        );
    });
}

const RECURSIVE: &str = "volatile int port;\n__attribute__((noinline)) int down(int n)\n{\nint below = 0;\n\
                         if (n > 0)\nbelow = down(n - 1);\nport = below;\nreturn below + n;\n}\n\
                         int main(void)\n{\nreturn down(port + 4);\n}\n";

#[test]
fn only_advance_stops_in_a_recursive_call() {
    for level in ["-O0", "-O2"] {
        debug(&build(RECURSIVE, &format!("-g {level}")), |debugger| {
            let to_the_call = [("delete", ""), ("tbreak 6 if n == 3", ""), ("run", "down (n=3)")];
            for (command, arrival) in [("until 7", "(n=3) at main.c:7"), ("advance 7", "(n=0) at main.c:7")] {
                expect(debugger, &to_the_call);
                expect(debugger, &[(command, arrival)]);
            }
            for command in ["next", "until"] {
                expect(debugger, &to_the_call);
                expect(debugger, &[(command, "7\t"), ("p n", "= 3\n"), ("reverse-next", "6\t"), ("p n", "= 3\n")]);
            }
            expect(debugger, &[("until 5", "(n=4) at main.c:")]);
            expect(debugger, &to_the_call);
            expect(debugger, &[("finish", "down (n=4)"), ("advance 8", "(n=4) at main.c:8"), ("p below", "= 6\n")]);
            expect(debugger, &to_the_call);
            expect(debugger, &[("up", ""), ("until 8", "(n=4) at main.c:8")]);
        });
    }
}

#[test]
fn a_scripts_lines_may_end_in_any_way() {
    let sandbox = Sandbox::with("main.c", RECURSIVE);
    sandbox.zsim("cc -g main.c -o main.elf").succeeds();
    for end in ["\n", "\r", "\r\n"] {
        let script = ["\u{feff}# first", "break down", "run", "continue", "print n", "prnt"].join(end);
        sandbox.write("script", &script);
        sandbox.zsim("debug main.elf --batch -x script").exits(1).stdout_has("$1 = 3\n").stderr_has("script:6: ");
        sandbox.zsim_with_input("debug main.elf", &script).exits(1).stdout_has("$1 = 3\n");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn answers_that_cannot_be_written_are_an_error() {
    let sandbox = Sandbox::with("main.c", RECURSIVE);
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let output =
        sandbox.command(ZSIM).args(["debug", "main.c", "--batch", "-ex", "p 1"]).stdout(full).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write standard output"));
}
