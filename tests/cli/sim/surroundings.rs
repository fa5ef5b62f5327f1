//! What zsim inherits from whatever starts it must not change a run.

use crate::support::{Outcome, Sandbox, ZSIM};

const RUN: [&str; 5] = ["run", "--quiet", "--translate", "always", "main.s"];

#[test]
fn a_fault_in_translated_code_is_reported_with_all_signals_blocked() {
    // It reads downwards until it leaves memory.
    let source = ".globl _start\n_start: mov i0, 8192\nmov m0, -4\n1: ld r0, [i0 += m0]\njmp 1b\n";
    let sandbox = Sandbox::with("main.s", source);
    // Only GNU's `env` can block signals.
    if !sandbox.command("env").args(["--block-signal", "true"]).output().unwrap().status.success() {
        return;
    }
    let mut command = sandbox.command("env");
    Outcome::of(command.args(["--block-signal", ZSIM]).args(RUN), b"").exits(139).stderr_has("ld r0, [i0 += m0]");
}

#[test]
fn deep_calls_run_on_a_small_host_stack() {
    let source = ".globl _start\n_start: mov sp, __stack_top\nmov m0, -4\nmov r0, 20000\ncall down\nhalt\n\
        .type down, @function\ndown: cmp.eq p0, r0, 0\n(p0) ret\nst lr, [sp += m0]\nadd r0, -1\ncall down\n\
        ld lr, [sp]\nadd sp, 4\nret\n";
    let sandbox = Sandbox::with("main.s", source);
    let mut command = sandbox.command("sh");
    Outcome::of(command.args(["-c", "ulimit -s 256 && exec \"$@\"", "sh", ZSIM]).args(RUN), b"").succeeds();
}
