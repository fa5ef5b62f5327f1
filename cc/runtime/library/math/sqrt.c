/* Square roots: the machine's instruction, or else one bit at a time. */
#include <errno.h>
#include <math.h>
#include "number/ieee.h"

#if defined __Z_HAS_FSQRT && defined __Z_HARD_FLOAT
#define root __builtin_sqrt
#else
static double root(double x) {
    enum { ROOT_BITS = 56 };
    if (x == 0 || exponent_field(x) == 0x7ff) return x + x;
    int exponent;
    uint64_t rest = integer_significand(x, &exponent), twice_root = 0;
    for (; !(rest & DOUBLE_UNIT); rest <<= 1) exponent--;
    if (exponent & 1) rest <<= 1, exponent--;
    rest <<= ROOT_BITS - 53;
    for (uint64_t bit = 1ULL << (ROOT_BITS - 1); bit; bit >>= 1, rest += rest) {
        uint64_t trial = twice_root + bit;
        if (rest >= trial) rest -= trial, twice_root = trial + bit;
    }
    return double_from(__z_round_double(twice_root | (rest != 0), exponent / 2 + 26 - ROOT_BITS));
}
#endif

double sqrt(double x) {
    if (!(x < 0)) return root(x);
    errno = EDOM;
    return NAN;
}

/* Twice a float's precision and two bits more make the second rounding harmless. */
float sqrtf(float x) { return (float)sqrt(x); }

long double sqrtl(long double x) { return sqrt(x); }
