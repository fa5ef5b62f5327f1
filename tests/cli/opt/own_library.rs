//! A program may define the routines that the compiler calls for itself, and they never call themselves.

use crate::support::{Outcome, Sandbox};

const LIMIT: &str = "--max-cycles 1000000";

const HELPERS: &str = "
    __attribute__((noinline)) void fill(char *to, int byte, unsigned long size) { while (size--) *to++ = byte; }
    __attribute__((noinline)) void copy(char *restrict to, const char *restrict from, unsigned long size) {
        while (size--) *to++ = *from++;
    }";

const ROUTINES: &str = "#include <stddef.h>
    void fill(char *, int, unsigned long), copy(char *restrict, const char *restrict, unsigned long);
    void *memset(void *to, int byte, size_t size) { fill(to, byte, size); return to; }
    void *memcpy(void *to, const void *from, size_t size) { copy(to, from, size); return to; }";

const USER: &str = "#include <string.h>
    char first[64], second[64];
    volatile int size = 42;
    int main(void) { memset(first, 'x', size); memcpy(second, first, size); return strlen(second); }";

fn run(source: &str, level: &str) -> Outcome {
    Sandbox::with("a.c", source).zsim(&format!("run -q {LIMIT} {level} a.c"))
}

fn three_files() -> Sandbox {
    let sandbox = Sandbox::with("helpers.c", HELPERS);
    sandbox.write("routines.c", ROUTINES).write("user.c", USER);
    sandbox
}

#[test]
fn a_helpers_loop_does_not_become_a_call_to_the_routine_that_it_serves() {
    let sandbox = three_files();
    sandbox.zsim(&format!("run -q {LIMIT} -O2 helpers.c routines.c user.c")).exits(42);
    for flags in ["-O2 -flto", "-O2"] {
        sandbox.zsim(&format!("cc -c {flags} helpers.c routines.c user.c")).succeeds();
        sandbox.zsim(&format!("run -q {LIMIT} helpers.o routines.o user.o")).exits(42);
    }
}

#[test]
fn a_helper_may_be_reached_through_a_pointer() {
    let source = format!(
        "{HELPERS}
        void (*volatile filler)(char *, int, unsigned long) = fill;
        void *memset(void *to, int byte, __SIZE_TYPE__ size) {{ filler(to, byte, size); return to; }}
        {USER}"
    );
    run(&source, "-O2").exits(42);
}

#[test]
fn a_structure_copy_on_behalf_of_memcpy_is_done_in_place() {
    let source = "#include <stddef.h>
        struct chunk { char bytes[100]; };
        __attribute__((noinline)) static void copy_chunk(struct chunk *to, const struct chunk *from) { *to = *from; }
        void *memcpy(void *to, const void *from, size_t size) {
            size_t done = 0;
            for (; size - done >= 100; done += 100) copy_chunk((void *)((char *)to + done), (void *)((char *)from + done));
            for (; done < size; done++) ((char *)to)[done] = ((const char *)from)[done];
            return to;
        }
        char first[250] = { [120] = 30, [230] = 12 }, second[250];
        volatile int size = 250;
        int main(void) { memcpy(second, first, size); return second[120] + second[230]; }";
    for level in ["-O0", "-O2", "-Os"] {
        run(source, level).exits(42);
    }
}

#[test]
fn a_programs_own_strlen_and_calloc_are_ordinary_functions() {
    let source = "#include <stdlib.h>\n#include <string.h>
        int calls;
        size_t strlen(const char *text) { size_t n = 0; calls++; while (text[n]) n++; return n; }
        void *calloc(size_t count, size_t size) { calls++; return memset(malloc(count * size), 0, count * size); }
        int main(void) { char *volatile text = calloc(4, 10); return strlen(text) + 10 * calls; }";
    run(source, "-O2").exits(20);
}
