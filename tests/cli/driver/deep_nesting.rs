//! Deeply nested code compiles in memory that grows no faster than the source.

use crate::support::{Sandbox, ZSIM};

#[test]
#[cfg(target_os = "linux")]
fn debug_information_for_400_nested_loops_fits_in_a_gibibyte() {
    let heads: String = (0..400).map(|depth| format!("for (int i{depth} = 0; i{depth} < v; i{depth}++)\n")).collect();
    let sandbox = Sandbox::with("a.c", format!("volatile int v;\nvoid f(void) {{\n{heads}v++;\n}}\n"));
    let mut command = sandbox.command("sh");
    command.args(["-c", "ulimit -v 1048576 && exec \"$0\" cc -O2 -g -c a.c", ZSIM]);

    // Each thread's stack counts against the limit, and the verifiers are not what is measured.
    let output = command.env("RAYON_NUM_THREADS", "1").env_remove("ZSIM_VERIFY").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
