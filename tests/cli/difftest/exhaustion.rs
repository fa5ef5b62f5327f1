//! When the computer runs out of something, that is one error, and neither a mismatch nor a failing case.

use crate::support::{Outcome, Sandbox, ZSIM};

fn limited(sandbox: &Sandbox, limit: &str, arguments: &str) -> Outcome {
    let script = format!("trap '' XFSZ; ulimit {limit}; exec \"$0\" {arguments}");
    Outcome::of(sandbox.command("sh").args(["-c", &script, ZSIM]).env("RAYON_NUM_THREADS", "2"), b"")
}

#[test]
#[cfg(target_os = "linux")]
fn a_lack_of_memory_fails_no_case() {
    let sandbox = Sandbox::with("main.c", "int main(void) { return 0; }");
    let outcome = limited(&sandbox, "-v 1048576", "fuzz --jobs 2 --cases 200").exits(1).stderr_has("memory");
    assert_eq!((outcome.stdout.as_str(), outcome.stderr.matches("error:").count()), ("", 1));
    assert!(!sandbox.path("fuzz-failures").exists());
    // The machine alone has more memory than the limit, so it does not matter how many runs overlap.
    let arguments = "diff --bare --set memory.data.bytes=1073741824 main.c";
    limited(&sandbox, "-v 1048576", arguments).exits(125).stderr_has("memory");
}

#[test]
fn a_call_that_the_system_refuses_is_no_mismatch() {
    let source = r#"
        #include <fcntl.h>
        #include <unistd.h>
        char block[4096];
        int main(void) {
            int file = open("out", O_WRONLY | O_CREAT, 0666);
            for (int i = 0; i < 8; i++) write(file, block, sizeof block);
            for (int i = 0; i < 40; i++) open("out", O_RDONLY);
        }"#;
    let sandbox = Sandbox::with("main.c", source);
    sandbox.write("files/in", "");
    for limit in ["-f 8", "-n 24"] {
        limited(&sandbox, limit, "diff -O1 --dir files main.c").exits(125).stderr_has("the system refused a call");
    }
}
