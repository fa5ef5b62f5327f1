//! The parts of `printf` that are linked only where a program shows a need for them.

use crate::support::{Sandbox, run_c};

/// `show` calls a variadic function with a format and 2.5.
fn show(function: &str, format: &str) -> String {
    format!(
        ".globl show\nshow: mov i0, {format}\n mov i1, arguments\n jmp {function}\n\
         .data\n.balign 8\narguments: .long 0, 0x40040000\n"
    )
}

const MAIN: &str = "#include <stdarg.h>\n#include <stdio.h>\nvoid show(void); int main(void) { show(); }\n\
                    void say(const char *f, ...) { va_list a; va_start(a, f); vprintf(f, a); va_end(a); }\n\
                    const char borrowed[] = \"%g\";";

#[test]
fn assembly_prints_floats() {
    let own = "own: .asciz \"%.2f\"\n";
    for (assembly, expected) in
        [(show("printf", "own") + own, "2.50"), (show("say", "own") + own, "2.50"), (show("printf", "borrowed"), "2.5")]
    {
        let sandbox = Sandbox::with("main.c", MAIN);
        sandbox.write("show.s", assembly).zsim("cc -c show.s").succeeds();
        sandbox.zsim("run --quiet main.c show.o").prints(expected);
    }
}

#[test]
fn assembly_scans_floats() {
    let assembly = ".globl get\nget: mov i0, format\n mov i1, arguments\n jmp scanf\n\
                    .data\n.balign 4\narguments: .long value\nformat: .asciz \"%lf\"\n";
    let sandbox = Sandbox::with("main.c", "double value; void get(void); int main(void) { get(); return value * 4; }");
    sandbox.write("get.s", assembly).zsim_with_input("run main.c get.s", "2.25").exits(9);
}

#[test]
fn the_texts_of_errors_are_linked_only_for_their_conversion() {
    let has_texts = |format: &str| {
        let sandbox =
            Sandbox::with("a.c", format!("#include <stdio.h>\nint main(void) {{ printf(\"{format}\", 1); }}"));
        sandbox.zsim("cc -w a.c -o a.elf").succeeds();
        String::from_utf8_lossy(&sandbox.read_bytes("a.elf")).contains("No such file")
    };
    assert!(has_texts("%d %-9m") && !has_texts("%d m"));
}

#[test]
fn a_part_that_is_missing_stops_the_program() {
    let source = "#include <stdio.h>\nint main(int n, char **v) { char f[3] = {'%'}; f[n] = 'm'; printf(f); }";
    run_c(source, "").exits(134).stderr_has("a conversion is not linked");
}
