//! The optimiser as users meet it, on C.

mod aliasing;
mod own_library;
mod restrictions;

use crate::support::{Sandbox, repository, run_c};

fn optimised(source: &str) -> String {
    Sandbox::with("a.c", source).zsim("cc -O2 --verify --emit ir a.c").succeeds().stdout
}

#[test]
fn debug_information_changes_no_code() {
    for program in ["fft", "orbit", "puzzle"] {
        let (sandbox, source) = (Sandbox::new(), repository(&format!("programs/benchmarks/{program}.c")));
        let [plain, described] = ["-O2", "-g"].map(|flag| {
            sandbox.zsim_args(&["cc", "-O2", flag, "-c", &source, "-o", "a.o"]).succeeds();
            sandbox.zsim("objdump -d a.o").succeeds().stdout
        });
        assert!(plain.contains("main") && plain == described, "{program}");
    }
}

#[test]
fn a_structure_that_is_passed_to_helpers_lives_in_registers() {
    let source = "struct sum { int total, count; };
        static void add(struct sum *s, int x) { if (x > 0) s->total += x, s->count++; }
        int mean(const int *p) { struct sum s = {0, 0}; add(&s, p[0]); add(&s, p[1]); return s.total / s.count; }";
    let text = optimised(source);
    assert!(!text.contains("slot") && !text.contains("call"), "{text}");
}

#[test]
fn a_store_to_one_member_leaves_another_known() {
    let text =
        optimised("struct s { int a, b; }; int f(struct s *p, struct s *q) { p->a = 5; q->b = 6; return p->a; }");
    assert!(text.contains("ret 5"), "{text}");
}

#[test]
fn a_negative_square_root_still_sets_errno() {
    let source = "#include <errno.h>\n#include <math.h>\nvolatile double x = -1;
        int main(void) { double root = sqrt(x); return root != root && errno == EDOM ? 0 : 1; }";
    run_c(source, "-O2").succeeds();
}

#[test]
fn a_switch_whose_cases_all_go_to_its_default_compiles() {
    run_c("int main(int n, char **v) { switch (n) { case 0: case 2: case 5: default: return 0; } }", "-O0").succeeds();
}

#[test]
fn a_global_that_a_loop_keeps_in_a_register_can_be_printed_before_the_loop() {
    let source = "int total, plain, data[100];
        __attribute__((noinline)) void sum(int n) { for (int i = 0; i < n; i++) total += data[i] * i; }
        int main(int argc, char **argv) { plain = data[argc] = argc; sum(argc * 50); return total + *(volatile int *)&plain; }";
    let sandbox = Sandbox::with("main.c", source);
    sandbox.write("commands", "break sum\nrun\nprint total\nprint plain\n");
    sandbox.zsim("debug -O2 main.c --batch -x commands").stdout_has("$1 = 0").stdout_has("$2 = 1");
}

#[test]
fn a_long_loop_is_unrolled_though_it_runs_once() {
    let stores = |count: u32| {
        let source = format!(
            "volatile int port;
            __attribute__((noinline)) static void count(void) {{ for (int i = 0; i < {count}; i++) port = i; }}
            int main(void) {{ count(); }}"
        );
        optimised(&source).matches("store").count()
    };
    assert!(stores(4096) > 1 && stores(200) == 1);
}
