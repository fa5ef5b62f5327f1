//! Assembly as users write it, in files and in C.

use crate::support::Sandbox;

const LOST: &str = "';' starts a comment";

fn with_inline(template: &str) -> Sandbox {
    Sandbox::with("a.c", format!("int main(void) {{ int r = 1; asm(\"{template}\" : \"+r\"(r)); return r; }}"))
}

#[test]
fn a_statement_after_a_semicolon_is_not_lost_in_silence() {
    for second in ["add %0, 2", "neg %0; nop", "nop", "(!p0) jmp 1f", "jmp 1f", "1:", "x: not %0", ".balign 4"] {
        let sandbox = with_inline(&format!("add %0, 1; {second}"));
        sandbox.zsim("cc -c a.c").exits(1).stderr_has("a.c:1:").stderr_has(LOST);
    }
    Sandbox::with("a.s", "nop\nnop; mov r0, 2\r\n").zsim("cc -c a.s").succeeds().stderr_has("a.s:2:").stderr_has(LOST);
}

#[test]
fn comments_stay_comments() {
    for rest in [";", "; add one", "; add r0 to it", "; call it twice", "; note: none", "// nop", "\\n; add %0, 2"] {
        assert_eq!(with_inline(&format!("add %0, 1 {rest}")).zsim("run --quiet a.c").exits(2).stderr, "");
    }
}

#[test]
fn warnings_reach_the_user() {
    let sandbox = Sandbox::with("a.s", ".warning \"careful\"\n_start: halt\n");
    sandbox.write("b.c", "int main(void) { asm(\".warning \\\"careful\\\"\"); }");
    for command in ["cc -c a.s", "cc a.s", "run a.s", "cc -c b.c", "cc -O2 b.c"] {
        sandbox.zsim(command).succeeds().stderr_has("warning: careful");
        assert!(!sandbox.zsim(&format!("{command} -Wno-assembler")).succeeds().stderr.contains("careful"));
    }
}

#[test]
fn a_variable_among_the_code_draws_a_warning() {
    Sandbox::with("a.s", "halt\nx:\n.word 4\n").zsim("cc -c a.s").succeeds().stderr_has("a.s:3:").stderr_has("in code");
    assert_eq!(Sandbox::with("a.s", "x: .short 4\n.data\ny: .word 4\n").zsim("cc -c a.s").succeeds().stderr, "");
}

#[test]
fn the_start_need_not_be_global() {
    let sandbox = Sandbox::with("a.s", "halt\n_start: mov r0, 4\nhalt\n");
    sandbox.zsim("run a.s").exits(4).stderr_has("2 cycles");
    sandbox.write("b.s", ".globl _start\n_start: mov r0, 5\nhalt\n").zsim("run a.s b.s").exits(5);
}
