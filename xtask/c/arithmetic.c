/* Integer and float arithmetic on awkward operands, which a small machine does in support routines.
   The output must equal a native build's. The argument is the number of samples. */
#include "samples.h"

#define INTEGERS(bits)                                                                                      \
    static void integers##bits(uint##bits##_t a, uint##bits##_t b, int count) {                             \
        int##bits##_t x = (int##bits##_t)a, y = (int##bits##_t)b;                                           \
        printf("%llx %llx:", (unsigned long long)a, (unsigned long long)b);                                 \
        uint##bits##_t results[] = {1u * a * b, 1u * a << count, a >> count, x >> count, b ? a / b : 0,     \
                                    b ? a % b : 0, y && y != -1 ? x / y : 0, y && y != -1 ? x % y : 0};     \
        for (int i = 0; i < 8; i++) printf(" %llx", (unsigned long long)results[i]);                        \
        putchar('\n');                                                                                      \
    }

INTEGERS(16)
INTEGERS(32)
INTEGERS(64)

#define REALS(type)                                                                                         \
    static void type##s(type a, type b, uint64_t n) {                                                       \
        printf("%llx %llx %llx:", bits_of(a), bits_of(b), (unsigned long long)n);                           \
        double results[] = {a + b, a - b, a * b, a / b, (float)a, (type)n, (type)(int64_t)n,                \
                            (type)(uint32_t)n, (type)(int32_t)n};                                           \
        for (int i = 0; i < 9; i++) printf(" %llx", bits_of(results[i]));                                   \
        printf(" %d%d%d%d%d%d", a == b, a != b, a < b, a <= b, a > b, a >= b);                              \
        if (a > -0x1p63 && a < 0x1p63) printf(" %lld", (long long)a);                                       \
        if (a > -1 && a < 0x1p64) printf(" %llu", (unsigned long long)a);                                   \
        if (a > -0x1p31 && a < 0x1p31) printf(" %ld", (long)(int32_t)a);                                    \
        if (a > -1 && a < 0x1p32) printf(" %lu", (unsigned long)(uint32_t)a);                               \
        putchar('\n');                                                                                      \
    }

REALS(float)
REALS(double)

static double real(void) {
    static const int ranges[][2] = {{-1023, 1024}, {-1023, -1020}, {1022, 1024}, {-152, -124},
                                    {125, 128},    {-3, 65},       {-2, 2}};
    const int *range = ranges[below(7)];
    return with_exponent(range[0], range[1]);
}

int main(int argc, char **argv) {
    for (long left = argc > 1 ? atol(argv[1]) : 100; left > 0; left--) {
        uint64_t a = awkward64(), b = awkward64();
        int count = below(64);
        integers16((uint16_t)a, (uint16_t)b, count % 16);
        integers32((uint32_t)a, (uint32_t)b, count % 32);
        integers64(a, b, count);
        double x = real(), y = below(4) ? real() : double_of(bits_of(x) ^ (uint64_t)count >> 3);
        doubles(x, y, a);
        floats((float)x, (float)y, b);
    }
    return 0;
}
