/* Exponentials: x = n ln(2)/32 + r, so e^x is a power of two, an entry of a table, and a short series in r. */
#include "math/common.h"

static const Pair powers[] = {POWERS_OF_TWO};

static inline Pair exponential(Pair x, int *scale) {
    const Pair ln2 = {LN2_PARTS};
    double shifted = x.high * (32 * M_LOG2E) + ROUNDER, n = shifted - ROUNDER;
    int32_t steps = (int32_t)double_bits(shifted);
    double r = (x.high - n * (ln2.high / 32)) + (x.low - n * (ln2.low / 32)), square = r * r;
    double low_terms = 1.0 / 2 + r * (1.0 / 6), middle_terms = 1.0 / 24 + r * (1.0 / 120);
    double high_terms = 1.0 / 720 + r * (1.0 / 5040);
    double series = r + square * (low_terms + square * (middle_terms + square * high_terms));
    Pair power = powers[steps & 31];
    *scale = (int)(steps >> 5);
    return (Pair){power.high, power.low + power.high * series};
}

Pair __z_exp(Pair x, int *scale) {
    Pair result = exponential(x, scale);
    return ordered_sum(result.high, result.low);
}

double __z_rounded_exp(double high, double low) {
    bool usual = magnitude(high) < 700;
    if (!usual && magnitude(high) > 750) return range_error(high > 0 ? INFINITY : 0);
    int scale;
    double result = rounded(exponential((Pair){high, low}, &scale));
    return usual ? result * power_of_two(scale) : scalbn(result, scale);
}

double exp(double x) { return isfinite(x) ? __z_rounded_exp(x, 0) : x < 0 ? 0 : x + x; }

double exp2(double x) {
    if (!(magnitude(x) < 2000)) return exp(x);
    double whole = x + ROUNDER - ROUNDER;
    Pair power = times(pair(x - whole), (Pair){LN2});
    return scalbn(__z_rounded_exp(power.high, power.low), (int)whole);
}

double __z_rough_exp(double x) {
    double shifted = x * (32 * M_LOG2E) + ROUNDER, r = x - (shifted - ROUNDER) * (M_LN2 / 32);
    int32_t steps = (int32_t)double_bits(shifted);
    double power = powers[steps & 31].high * power_of_two((int)(steps >> 5));
    return power * ((1 + r) + r * r * (1.0 / 2 + r * (1.0 / 6)));
}

float expf(float x) { return __builtin_fabsf(x) < FLOAT_EXP_LIMIT ? (float)__z_rough_exp(x) : narrowed(exp(x)); }

Pair __z_expm1(double x) {
    static const double terms[] = {
        1.0 / 6,      1.0 / 24,      1.0 / 120,      1.0 / 720,       1.0 / 5040,       1.0 / 40320,
        1.0 / 362880, 1.0 / 3628800, 1.0 / 39916800, 1.0 / 479001600, 1.0 / 6227020800,
    };
    if (magnitude(x) < 0.25) {
        Pair square = exact_product(x, x), sum = ordered_sum(x, square.high / 2);
        return ordered_sum(sum.high, sum.low + (square.low / 2 + square.high * x * polynomial(x, terms, COUNT(terms))));
    }
    int scale;
    Pair power = __z_exp(pair(x), &scale);
    return minus(scaled(power, power_of_two(scale)), pair(1));
}

double expm1(double x) {
    if (magnitude(x) < TINY * TINY) return x;
    if (x < -40) return -1;
    return x < 80 ? rounded(__z_expm1(x)) : exp(x);
}

LONG_WIDTH_OF(exp)
OTHER_WIDTHS(exp2)
OTHER_WIDTHS(expm1)
