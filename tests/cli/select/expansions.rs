//! Switches, vectors and copies, which the legaliser expands. Each program checks itself against plainer C.

use crate::support::{PRESETS, Sandbox, run_c};

#[track_caller]
fn passes(source: &str, flags: &[&str]) {
    for flags in flags {
        run_c(source, &format!("--verify {flags}")).succeeds();
    }
}

#[test]
fn a_switch_agrees_with_comparisons() {
    let source = r#"
        #define DENSE(X) X(-3, 1) X(-2, 2) X(0, 3) X(1, 4) X(2, 5) X(3, 5) X(4, 6) X(6, 7) X(7, 8) X(8, 9) X(9, 1) \
            X(11, 2) X(12, 3) X(13, 4) X(15, 5) X(16, 6) X(100, 7) X(127, 8) X(-128, 9)
        #define BITS(X) X(9, 1) X(11, 1) X(13, 1) X(15, 2) X(17, 1) X(19, 2) X(21, 1) X(23, 2)
        #define FAR(X) X(-0x100000000, 1) X(0x100000000, 2) X(0x100000001, 2) X(5, 3) X(-5, 4) X(0x7fff0000, 5)
        #define CASE(key, result) case key: sink = result; break;
        #define TEST(key, result) x == key ? result :
        #define CHECK(type, cases, key) { \
            volatile type hidden = key; type x = hidden; \
            switch (x) { cases(CASE) default: sink = 0; } \
            x = hidden; if (sink != (cases(TEST) 0)) return __LINE__; }
        volatile int sink;
        int main(void) {
            for (int i = -130; i < 130; i++) {
                CHECK(signed char, DENSE, i)
                CHECK(int, DENSE, i)
                CHECK(long long, DENSE, i)
                CHECK(unsigned char, BITS, i)
                CHECK(unsigned, BITS, i)
                CHECK(long long, FAR, i % 7 + i / 64 * 0x100000000)
            }
        }"#;
    passes(source, &["-O0", "-O2", "-Os", "-O2 --machine z16", "-Os --machine z24"]);
}

#[test]
fn a_vector_agrees_with_its_lanes() {
    let source = r#"
        #define CHECK(lane, lanes) { \
            typedef lane vector __attribute__((vector_size(sizeof(lane) * lanes))); \
            static volatile vector first, second; \
            for (int i = 0; i < lanes; i++) first[i] = 5 * i - 7, second[i] = 3 - 2 * i; \
            vector a = first, b = second, sum = a * b + a / b - 2; \
            __typeof__(a < b) less = a < b; \
            a[index % lanes] = b[(index + 1) % lanes]; \
            for (int i = 0; i < lanes; i++) { \
                lane x = first[i], y = second[i]; \
                if (sum[i] != (lane)(x * y + x / y - 2) || less[i] != -(x < y)) return __LINE__; \
                if (a[i] != (i == index % lanes ? second[(i + 1) % lanes] : x)) return __LINE__; \
            } }
        volatile int index = 5;
        int main(void) {
            CHECK(signed char, 4)
            CHECK(short, 8)
            CHECK(long, 2)
            CHECK(long, 8)
            CHECK(long long, 2)
            CHECK(float, 4)
            CHECK(double, 4)
        }"#;
    passes(source, &["-O0", "-O2 --machine zv", "-O2 --machine z16", "-O2 --set remove=insert,extract"]);
}

#[test]
fn a_copy_moves_every_byte_and_no_more() {
    let source = r#"
        #define CHECK(size, align) { \
            static struct { _Alignas(align) unsigned char bytes[size + 1]; } from, to; \
            volatile unsigned char *source = from.bytes, *copy = to.bytes; \
            for (int i = 0; i <= size; i++) source[i] = 0x81 + i; \
            __builtin_memcpy(&to, &from, size); \
            __builtin_memmove(from.bytes + 1, from.bytes, size); \
            for (int i = 0; i < size; i++) if (copy[i] != 0x81 + i || source[i + 1] != 0x81 + i) return size; \
            __builtin_memset(&to, source[0], size); \
            for (int i = 0; i <= size; i++) if (copy[i] != (i < size ? 0x81 : 0)) return 100 + size; }
        int main(void) { CHECK(3, 1) CHECK(4, 4) CHECK(7, 2) CHECK(15, 4) CHECK(29, 16) CHECK(70, 4) }"#;
    for machine in PRESETS {
        passes(source, &[&format!("-O2 --machine {machine}")]);
    }
}

#[test]
fn a_large_structure_is_copied_between_data_spaces() {
    let source = r#"
        struct block { char bytes[301]; } near, back;
        __attribute__((address_space(11))) struct block far;
        int main(void) {
            for (int i = 0; i < 301; i++) near.bytes[i] = i * 7;
            far = near;
            __asm__ volatile("" ::: "memory");
            back = far;
            for (int i = 0; i < 301; i++) if (back.bytes[i] != (char)(i * 7)) return 1;
        }"#;
    passes(source, &["-O0 --machine zv", "-O2 --machine zv"]);
}

#[test]
fn an_immediate_that_is_not_constant_is_an_error_with_its_place() {
    let sandbox = Sandbox::with("f.c", "void f(int x) {\n  __asm__(\"add r0, %0\" :: \"i\"(x));\n}");
    sandbox.zsim("cc -O2 -c f.c").exits(1).stderr_has("f.c:2").stderr_has("constant");
}
