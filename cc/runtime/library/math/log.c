/* Logarithms. With x = 2^e m and n the integer nearest to 64/m, r = m n/64 - 1 is small and exact, and
   ln x = e ln 2 + ln(64/n) + ln(1 + r). */
#include "math/common.h"

enum { FIRST_ENTRY = 45 };
static const Pair logarithms[] = {LOGARITHMS};

/* Gives the first two of those terms. */
static inline __attribute__((always_inline)) Pair reduce(double x, double *r) {
    const Pair ln2 = {LN2_PARTS};
    const uint32_t root_half = 0x3fe6a09f;
    int32_t exponent = 0;
    if (x < 0x1p-1022) x *= 0x1p54, exponent = -54;
    uint32_t high = high_word(x);
    int32_t steps = (int32_t)(high - root_half) >> 20;
    high -= (uint32_t)steps << 20;
    double m = double_from((uint64_t)high << 32 | (uint32_t)double_bits(x)), m_high = double_from((uint64_t)high << 32);
    double shifted = 64 / m + ROUNDER, factor = (shifted - ROUNDER) * (1.0 / 64), e = exponent + steps;
    *r = (m_high * factor - 1) + (m - m_high) * factor;
    Pair entry = logarithms[(int32_t)double_bits(shifted) - FIRST_ENTRY];
    return (Pair){e * ln2.high + entry.high, e * ln2.low + entry.low};
}

/* (ln(1 + r) - r + r^2/2) / r^3 */
static inline double series_tail(double r, double square) {
    double first = 1.0 / 3 - r * (1.0 / 4), second = 1.0 / 5 - r * (1.0 / 6);
    double third = 1.0 / 7 - r * (1.0 / 8), fourth = 1.0 / 9 - r * (1.0 / 10);
    return (first + square * second) + square * square * (third + square * fourth);
}

static Pair add_series(Pair base, double r) {
    Pair square = exact_product(r, r), first = ordered_sum(base.high, r);
    Pair second = ordered_sum(first.high, -0.5 * square.high);
    double tail = square.high * r * series_tail(r, square.high);
    return ordered_sum(second.high, (base.low + first.low) + (second.low - 0.5 * square.low) + tail);
}

Pair __z_log(double x) {
    double r;
    Pair base = reduce(x, &r);
    return add_series(base, r);
}

Pair __z_log1p(Pair x) {
    if (magnitude(x.high) < 0x1p-7) return add_series((Pair){0, x.low / (1 + x.high)}, x.high);
    return log_of_pair(plus(x, pair(1)));
}

static bool is_ordinary(double x) { return x > 0 && x < INFINITY; }

static double log_of_special(double x) { return x == 0 ? range_error(-INFINITY) : x < 0 ? domain_error() : x + x; }

double log(double x) {
    if (!is_ordinary(x)) return log_of_special(x);
    double r;
    Pair base = reduce(x, &r), sum = ordered_sum(base.high, r);
    double square = r * r;
    return sum.high + ((base.low + sum.low) + square * (r * series_tail(r, square) - 0.5));
}

double __z_rough_log(double x) {
    double r, base = rounded(reduce(x, &r)), square = r * r;
    return (base + r) + square * ((r * (1.0 / 3) - 0.5) + square * (r * (1.0 / 5) - 0.25));
}

float logf(float x) { return (float)(is_ordinary(x) ? __z_rough_log(x) : log_of_special(x)); }

double log2(double x) { return is_ordinary(x) ? rounded(times(__z_log(x), (Pair){LOG2_E})) : log_of_special(x); }

double log10(double x) { return is_ordinary(x) ? rounded(times(__z_log(x), (Pair){LOG10_E})) : log_of_special(x); }

double log1p(double x) {
    if (magnitude(x) < TINY * TINY) return x;
    return is_ordinary(1 + x) ? rounded(__z_log1p(pair(x))) : log_of_special(1 + x);
}

LONG_WIDTH_OF(log)
OTHER_WIDTHS(log2)
OTHER_WIDTHS(log10)
OTHER_WIDTHS(log1p)
