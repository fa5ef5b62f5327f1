//! `zsim diff` blames the program, and not a pass, for what C leaves undefined.

use crate::support::Sandbox;

const ALIASING: &str = "
    __attribute__((noipa)) int reread(int *whole, short *half) { *whole = 1; *half = 2; return *whole; }
    int main(void) { int x; return reread(&x, (short *)&x); }";

const RESTRICT: &str = "
    __attribute__((noipa)) int reread(int *restrict a, int *restrict b) { *a = 1; *b = 2; return *a; }
    int main(void) { int x; return reread(&x, &x); }";

#[test]
fn a_broken_promise_is_the_programs_fault() {
    for (source, promise) in [(ALIASING, "alias"), (RESTRICT, "restrict")] {
        let sandbox = Sandbox::with("main.c", source);
        let outcome = sandbox.zsim("diff -w --bare -O2 main.c").exits(3).stdout_has(promise).stdout_has("in reread");
        assert!(!outcome.stdout.contains("The cause is"));
        sandbox.zsim("diff -w --bare -O2 --no-promises main.c").exits(1).stdout_has("on `reread`");
        sandbox.zsim("diff -w --bare -O0 main.c").succeeds();

        sandbox.write("idle.s", "idle: ret\n");
        sandbox.zsim("diff -w --bare -O2 main.c idle.s").exits(3).stdout_has(promise);
    }
    Sandbox::with("main.c", ALIASING).zsim("diff -w --bare -O2 -fno-strict-aliasing main.c").succeeds();
}

#[test]
fn a_pass_is_not_blamed_for_copying_the_first_trip_of_a_loop() {
    let source = "
        unsigned hash;
        void clear(float *row, int n) { for (int i = 0; i < n; i++) { row[i] = 0; hash *= 5; } }
        int main(void) { volatile int n = 4; clear(__builtin_malloc(32), n); }";
    let flags = "--set predication=false --set banks.memory_registers=2";
    Sandbox::with("main.c", source).zsim(&format!("diff --bare -O2 {flags} main.c")).succeeds();
}

#[test]
fn an_overrun_into_the_next_member_is_the_programs_fault() {
    let source = "
        struct { char name[3]; char end; } entry;
        volatile int length = 3;
        int main(void) { entry.name[length] = 1; return entry.end; }";
    Sandbox::with("main.c", source).zsim("diff --bare -O2 main.c").exits(3).stdout_has("out-of-bounds");
}
