//! The standard streams and links, as the world outside the program sees them.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::os::unix::fs::symlink;

use crate::support::{Sandbox, run_c};

fn program(body: &str) -> String {
    let headers = ["errno", "stdio", "stdlib", "unistd", "wchar"].map(|name| format!("#include <{name}.h>\n"));
    format!("{}int main(void) {{ {body} }}\n", headers.concat())
}

/// What the program prints with a file as standard input, and where it leaves that file.
fn with_file_as_input(command: &str, body: &str) -> (String, u64) {
    let sandbox = Sandbox::with("a.c", program(body));
    sandbox.write("input", "12 34\n56\n");
    let mut input = File::open(sandbox.path("input")).unwrap();
    let mut zsim = sandbox.command(env!("CARGO_BIN_EXE_zsim"));
    let output = zsim.args([command, "a.c"]).stdin(input.try_clone().unwrap()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    (String::from_utf8(output.stdout).unwrap(), input.stream_position().unwrap())
}

#[test]
fn a_file_on_standard_input_can_seek() {
    let body = r#"fseek(stdin, -3, SEEK_END); putchar(getchar()); printf(" %ld ", ftell(stdin));
                  rewind(stdin); putchar(getchar());"#;
    for command in ["run", "interp"] {
        assert_eq!(with_file_as_input(command, body).0, "5 7 1");
    }
}

#[test]
fn a_pipe_on_standard_input_cannot() {
    let source =
        program("return getchar() != 'a' || fseek(stdin, 0, SEEK_SET) != -1 || errno != ESPIPE || getchar() != 'b';");
    Sandbox::with("a.c", source).zsim_with_input("run a.c", "ab").succeeds();
}

#[test]
fn a_run_takes_only_what_the_program_read() {
    for (body, taken) in [
        ("int n; scanf(\"%d\", &n);", 2),
        ("char line[9]; fgets(line, 9, stdin); ungetc(getchar(), stdin);", 6),
        ("getchar(); fclose(stdin);", 1),
        ("char bytes[4]; read(0, bytes, 4); _exit(0);", 4),
    ] {
        assert_eq!(with_file_as_input("run", body).1, taken, "{body}");
    }
}

#[test]
fn a_read_leaves_the_rest_of_a_pipe() {
    let sandbox = Sandbox::with("a.c", program("char bytes[2]; return read(0, bytes, 2);"));
    let (mut reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(b"abcde").unwrap();
    drop(writer);
    let mut zsim = sandbox.command(env!("CARGO_BIN_EXE_zsim"));
    let output = zsim.args(["run", "a.c"]).stdin(reader.try_clone().unwrap()).output().unwrap();
    let mut rest = String::new();
    reader.read_to_string(&mut rest).unwrap();
    assert_eq!((output.status.code(), rest.as_str()), (Some(2), "cde"));
}

#[test]
fn a_fault_loses_nothing_that_went_to_standard_output() {
    let body = r#"putchar('a'); setvbuf(stdout, 0, _IOFBF, 99); printf("%d", 1); putc('b', stdout); putwchar('c');
                  fputc('d', fdopen(1, "w")); return *(volatile int *)0;"#;
    assert_eq!(run_c(&program(body), "").exits(139).stdout, "a1bcd");
}

#[test]
fn links_are_followed_within_the_folders() {
    let body = r#"char *names[] = {"absolute", "folder/back", "chain", "loop", "outside", "absolute/"};
                  for (int i = 0; i < 6; i++) printf("%d ", fopen(names[i], "r") ? 0 : errno);
                  printf("%d ", unlink("inner") ? errno : 0);
                  printf("%d", remove("absolute") == 0 && fopen("target", "r"));"#;
    let sandbox = Sandbox::with("a.c", program(body));
    sandbox.write("box/target", "").write("box/inner/file", "");
    for (target, link) in [
        (sandbox.path("box/target"), "absolute"),
        (sandbox.path("box/inner"), "folder"),
        ("../target".into(), "inner/back"),
        ("absolute".into(), "chain"),
        ("loop".into(), "loop"),
        (sandbox.path("a.c"), "outside"),
    ] {
        symlink(target, sandbox.path(&format!("box/{link}"))).unwrap();
    }
    // ELOOP, EACCES, ENOTDIR and EISDIR.
    sandbox.zsim("run --quiet --dir box a.c").prints("0 0 0 40 13 20 21 1");
}
