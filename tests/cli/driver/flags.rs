//! The command line: stages, outputs, the preprocessor's flags and warnings.

use crate::support::{Outcome, Sandbox, ZSIM};

const SEVEN: &str = "int main(void) { return 7; }\n";

#[test]
fn each_stage_feeds_the_next() {
    let sandbox = Sandbox::with("src/a.c", "#define N 7\nint main(void) { return N; }\n");
    for command in ["cc -E src/a.c -o a.i", "cc -S a.i", "cc -c a.s", "cc a.o"] {
        sandbox.zsim(command).succeeds();
    }
    sandbox.zsim("run a.out").exits(7);
}

#[test]
fn macros_and_folders_apply_in_order() {
    let sandbox = Sandbox::with("a.c", "#include \"h.h\"\nA B C F(2)\n");
    sandbox.write("one/h.h", "one\n#include_next <h.h>\n").write("two/h.h", "two\n").write("first.h", "first A\n");
    sandbox
        .zsim("cc -E -P -isystem two -Ione -Ione/ -include first.h -DA -D B=2 -DC -UC -DF(x)=x+x a.c")
        .prints("first 1\none\ntwo\n1 2 C 2+2\n");
    sandbox.write("macros.h", "dropped\n#undef A\n#define A 5\n#include \"two/h.h\"\n");
    sandbox.zsim_with_input("cc -E -P -include first.h -imacros macros.h -DA -", "").prints("first 5\n");
    sandbox.zsim_with_input("cc -E -dM --machine z24 -", "").stdout_has("#define __Z_WORD_BITS 24\n");
}

#[test]
fn other_commands_take_the_same_flags() {
    let sandbox = Sandbox::with("a.c", "#ifndef B\nint main(void) { return A + __STDC_VERSION__ % 100; }\n#endif\n");
    sandbox.zsim("run -DA=1 -UA -DA=20 -DB -UB -std=c11 -Wall -fwrapv a.c -lm").exits(32);
}

#[test]
fn standard_input_and_response_files() {
    let sandbox = Sandbox::with("flags", "\u{FEFF}-o 'my program'\r\n@more\r\n");
    sandbox.write("more", r#""-DN=3 + 4" -x c -"#).write("loop", "@loop");
    sandbox.zsim_with_input("cc @flags", "int main(void) { return N; }").succeeds();
    sandbox.zsim_args(&["run", "my program"]).exits(7);
    sandbox.zsim("cc @loop").exits(1).stderr_has("does 'loop' name itself?");
}

#[test]
fn make_rules_list_headers_and_the_machine_file() {
    let sandbox = Sandbox::with("a.c", "#include <stddef.h>\n#include \"my h.h\"\n#include <s.h>\n");
    sandbox.write("my h.h", "").write("system/s.h", "").write("m.toml", "extends = \"z32\"\n").write("out/keep", "");
    sandbox.zsim("cc -M -isystem system a.c").prints("a.o: a.c \\\n my\\ h.h \\\n system/s.h\n");
    sandbox.zsim("cc -c -MMD -MP --machine m.toml -isystem system a.c -o out/b.o").succeeds();
    assert_eq!(sandbox.read("out/b.d"), "out/b.o: a.c \\\n my\\ h.h \\\n m.toml\nmy\\ h.h:\nm.toml:\n");
    sandbox.zsim("cc -MM -MG -MT t a.c").prints("t: a.c \\\n my\\ h.h \\\n s.h\n");
    sandbox
        .write("t.s", ".include \"m.inc\"\n.data\n.incbin \"blob\"\n")
        .write("m.inc", "_start: halt")
        .write("blob", "x");
    for (flag, target) in [("-c", "t.o"), ("-o t", "t")] {
        sandbox.zsim(&format!("cc -MMD {flag} t.s")).succeeds();
        assert_eq!(sandbox.read("t.d"), format!("{target}: t.s \\\n m.inc \\\n blob\n"));
    }
}

#[test]
fn warnings_follow_flags_pragmas_and_system_headers() {
    let sandbox = Sandbox::with("a.c", "#include <s.h>\nvoid f(void) { int unused; }\n");
    sandbox.write("system/s.h", "void g(void) { int hidden; }\n");
    let check = |flags: &str| sandbox.zsim(&format!("cc -fsyntax-only -isystem system {flags} a.c"));
    assert_eq!(check("").succeeds().stderr, "");
    assert!(!check("-Wall").succeeds().stderr_has("a.c:2:20: warning:").stderr.contains("hidden"));
    check("-Wall -Werror").exits(1).stderr_has("[-Werror=unused-variable]");
    check("-Wall -Werror -w").succeeds();
    sandbox.write("quiet.h", "#pragma GCC diagnostic ignored \"-Wunused-variable\"\n");
    check("-Wall -Werror -include quiet.h").succeeds();
}

#[test]
fn a_failed_compile_leaves_the_old_output() {
    let sandbox = Sandbox::with("bad.c", "int x = ;\n");
    sandbox.write("bad.o", "old").write("good.c", SEVEN);
    sandbox.zsim("cc -c bad.c good.c").exits(1).stderr_has("bad.c:1:9: error:");
    assert_eq!(sandbox.read("bad.o"), "old");
    assert!(sandbox.read_bytes("good.o").starts_with(b"\x7FELF"));
    sandbox.zsim("cc good.c -o ./good.c").exits(1).stderr_has("is also an input");
    let forgetful = ["cc -o", "cc -S -o", "cc -M -MF", "run --trace", "profile --html", "explore --csv"];
    for command in forgetful {
        sandbox.write("other.c", SEVEN).zsim(&format!("{command} good.c other.c")).stderr_has("is a source file");
    }
    assert_eq!(sandbox.read("good.c"), SEVEN);
}

#[cfg(target_os = "linux")]
#[test]
fn devices_are_written_and_not_replaced() {
    let sandbox = Sandbox::with("a.c", SEVEN);
    sandbox.zsim("cc a.c -o /dev/null").succeeds();
    sandbox.zsim("cc a.c -o /dev/full").exits(1).stderr_has("cannot write '/dev/full'");
}

#[test]
fn flags_that_we_lack_are_named() {
    let sandbox = Sandbox::with("a.c", SEVEN);
    assert_eq!(sandbox.zsim("cc -c -pipe -fPIC -fno-stack-protector -Wno-such -ggdb3 -Og a.c").succeeds().stderr, "");
    for flag in
        ["-fwrap", "-ftrapv", "-fstack-protector-all", "-ftree-vectorize", "-gstabs", "--param=max-unroll-times=2"]
    {
        sandbox.zsim(&format!("cc -c {flag} a.c")).exits(1).stderr_has("is not supported");
    }
    sandbox.zsim("cc -c --mashine z16 a.c").exits(1).stderr_has("did you mean '--machine'?");
    sandbox.zsim("cc a.c -o").exits(1).stderr_has("'-o' needs a value");
    sandbox.zsim("cc a.c -lnone").exits(1).stderr_has("libnone.a");
    sandbox.zsim("cc missing.c").exits(1).stderr_has("cannot read 'missing.c'");
}

#[test]
fn questions_get_answers() {
    let sandbox = Sandbox::new();
    sandbox.zsim("cc --version").succeeds().stdout_has(env!("CARGO_PKG_VERSION"));
    sandbox.zsim("cc --help").succeeds().stdout_has("Examples:");
    sandbox.zsim("completions bash").succeeds().stdout_has("--machine");
    let folder = sandbox.zsim("cc -print-file-name=include").succeeds().stdout;
    assert!(std::path::Path::new(folder.trim_end()).join("stdio.h").is_file());
}

#[test]
fn the_date_is_fixed_unless_the_build_gives_one() {
    let date = |seconds: &str| {
        let sandbox = Sandbox::new();
        Outcome::of(
            sandbox.command(ZSIM).args(["cc", "-E", "-P", "-"]).env("SOURCE_DATE_EPOCH", seconds),
            b"__DATE__ __TIME__",
        )
    };
    date("").prints("\"Jan  1 1970\" \"00:00:00\"\n");
    date("951868799").prints("\"Feb 29 2000\" \"23:59:59\"\n");
}

#[test]
fn no_output_replaces_what_the_user_wrote() {
    let sandbox = Sandbox::with("a.c", SEVEN);
    sandbox.write("b.c", SEVEN).write("core.toml", "extends = \"z32\"");
    sandbox.zsim("cc -o b.c a.c").exits(1).stderr_has("'b.c' is a source file");
    sandbox.zsim("cc -MD -MF b.c b.c").exits(1).stderr_has("also an input");
    sandbox.zsim("cc --machine core.toml a.c -o core.toml").exits(1).stderr_has("also an input");
    assert_eq!(sandbox.read("b.c"), SEVEN);
    sandbox.zsim("cc a.c -o none/a.elf").exits(1).stderr_has("its folder does not exist");
}
