//! A store changes the type of allocated memory (C17 6.5p6), so it keeps its place among other accesses.

use crate::support::Sandbox;

/// Each function gets the same memory through every pointer. `main` gives the number of the first wrong case.
const RETYPING: &str = r#"
#include <stdlib.h>
#include <string.h>
#define APART __attribute__((noinline, used))
struct first { long value; };
struct second { long value; };

APART void stored_again(long *l, float *f) { *l = 5; *f = 1; *l = 5; }
APART void put_back(long *l, float *f) { long old = *l; *f = 1; *l = old; }
APART void other_member(struct first *a, struct second *b) { a->value = 5; b->value = 6; a->value = 5; }
APART void set_float(float *f) { *f = 1; }
APART void around_call(long *l, float *f) { *l = 5; set_float(f); *l = 5; }
APART void last_in_loop(long *l, float *f, int n) { for (int k = 0; k < n; k++) { *f = k; *l = k; } }
APART void first_in_loop(float *f, long *l, int n) { for (int k = 0; k < n; k++) { *f = k; l[k - 3 ? 1 : 0] = k; } }
APART void call_in_loop(long *l, float *f, int n) { for (int k = 0; k < n; k++) { *l = k; set_float(f); } }
APART long load_then_store(long **l, float *f) { long old = **l; *f = 1; return old; }
APART void slow_store_first(long *l, float *f, long a, long b) { *l = a / b; *f = 1; }
APART long laundered(float *f, void *same, long *l) {
    long bytes;
    *l = 0;
    *f = 1;
    memcpy(&bytes, same, sizeof bytes);
    *(long *)same = bytes;
    return *l;
}

static union { long l; float f; } shared;
APART void seldom_stored(float *f, int n, int when) {
    long *l = &shared.l;
    for (int k = 0; k < n; k++) { if (k != when) *l = k; *f = 1; }
}

int main(void) {
    void *volatile memory = malloc(16);
    long *l = memory, one;
    float *f = memory, unit = 1;
    memcpy(&one, &unit, sizeof unit);

    stored_again(l, f);
    if (*l != 5) return 1;
    put_back(l, f);
    if (*l != 5) return 2;
    other_member(memory, memory);
    if (((struct first *)memory)->value != 5) return 3;
    around_call(l, f);
    if (*l != 5) return 4;
    last_in_loop(l, f, 4);
    if (*l != 3) return 5;
    first_in_loop(f, l, 4);
    if (*l != 3) return 6;
    call_in_loop(l, f, 4);
    if (*f != 1) return 7;
    *l = 9;
    if (load_then_store(&l, f) != 9) return 8;
    slow_store_first(l, f, 77, 7);
    if (*f != 1) return 9;
    if (laundered(f, memory, l) != one) return 10;
    seldom_stored(&shared.f, 4, 9);
    return shared.f != 1 ? 11 : 0;
}
"#;

#[test]
fn memory_may_change_its_type() {
    let sandbox = Sandbox::with("a.c", RETYPING);
    for flags in ["-O1", "-O2", "-O3", "-Os", "-O2 --set latency.load=9"] {
        sandbox.zsim(&format!("run -q {flags} a.c")).exits(0);
    }
}
