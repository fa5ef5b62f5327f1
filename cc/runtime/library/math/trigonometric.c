/* Sine, cosine and tangent: take out a multiple of pi/2, then use a polynomial. */
#include "math/common.h"

static const double sine_terms[] = {SINE_TERMS}, cosine_terms[] = {COSINE_TERMS}, half_pi[] = {HALF_PI_PARTS};

/* The method of Payne and Hanek: an exact product with only those words of 2/pi that reach the
   quadrant and the fraction. */
__attribute__((noinline)) static int reduce_exactly(double size, Pair *rest) {
    enum { WORDS = 8 };
    static const uint32_t two_over_pi[] = {TWO_OVER_PI_WORDS};
    int exponent;
    uint64_t significand = integer_significand(size, &exponent), shifted = significand << (exponent & 31);
    uint32_t factor[] = {(uint32_t)shifted, (uint32_t)(shifted >> 32),
                         (uint32_t)(significand >> 32 >> 1 >> (~exponent & 31))};
    const uint32_t *last = two_over_pi + (exponent >> 5) + WORDS + 1;
    uint32_t turns[WORDS] = {0};
    for (int i = 0; i < COUNT(factor); i++) {
        uint64_t carry = 0;
        for (int j = 0; i + j < WORDS; j++, carry >>= 32) {
            carry += (uint64_t)factor[i] * last[-j] + turns[i + j];
            turns[i + j] = (uint32_t)carry;
        }
    }
    bool rounds_up = turns[WORDS - 2] >> 31;
    Pair fraction = pair(0);
    for (int i = 2; i < WORDS - 1; i++)
        fraction = scaled(plus(fraction, pair(rounds_up ? ~turns[i] : turns[i])), 0x1p-32);
    *rest = times(rounds_up ? negated(fraction) : fraction, (Pair){HALF_PI});
    return (int)(turns[WORDS - 1] & 3) + rounds_up;
}

/* size = result * pi/2 + rest, modulo a whole turn. */
static inline __attribute__((always_inline)) int reduce(double size, Pair *rest) {
    if (size <= M_PI_4) return *rest = pair(size), 0;
    if (size < 0x1p20) {
        double shifted = size * M_2_PI + ROUNDER, n = shifted - ROUNDER;
        Pair near = exact_sum(size - n * half_pi[0], -n * half_pi[1]);
        if (magnitude(near.high) > n * 0x1p-57) {
            *rest = ordered_sum(near.high, near.low - n * half_pi[2]);
            return (int)(double_bits(shifted) & 3);
        }
    }
    Pair exact;
    int quadrant = reduce_exactly(size, &exact);
    *rest = exact;
    return quadrant;
}

/* Six terms in z, in three chains that can overlap. */
static inline double six_terms(double z, const double *terms) {
    double square = z * z;
    return (terms[0] + z * terms[1]) + square * ((terms[2] + z * terms[3]) + square * (terms[4] + z * terms[5]));
}

static inline double sine(Pair x) {
    double z = x.high * x.high, cube = z * x.high;
    double smaller = x.low + z * (cube * six_terms(z, sine_terms + 1) - 0.5 * x.low);
    return x.high + (smaller + cube * sine_terms[0]);
}

/* `z` is the square of `x.high`. */
static inline Pair cosine(Pair x, double z) {
    Pair start = ordered_sum(1, -0.5 * z);
    return (Pair){start.high, start.low + (z * z * six_terms(z, cosine_terms) - x.high * x.low)};
}

static double not_finite(double x) { return isnan(x) ? x : domain_error(); }

/* The sine of size + ahead * pi/2. */
static double turned_sine(double size, int ahead) {
    if (!(size < INFINITY)) return not_finite(size);
    Pair rest;
    int quadrant = reduce(size, &rest) + ahead;
    double result = quadrant & 1 ? rounded(cosine(rest, rest.high * rest.high)) : sine(rest);
    return quadrant & 2 ? -result : result;
}

double sin(double x) { return x == 0 ? x : turned_sine(magnitude(x), x < 0 ? 2 : 0); }

double cos(double x) { return turned_sine(magnitude(x), 1); }

/* The same for a float, which a plain double and four terms serve. */
static float rough_turned_sine(double size, int ahead) {
    if (!(size < 0x1p20)) return (float)turned_sine(size, ahead);
    double shifted = size * M_2_PI + ROUNDER, n = shifted - ROUNDER;
    double x = (size - n * half_pi[0]) - n * (half_pi[1] + half_pi[2]), z = x * x;
    unsigned quadrant = (unsigned)double_bits(shifted) + (unsigned)ahead;
    const double *terms = quadrant & 1 ? cosine_terms : sine_terms;
    double series = (terms[0] + z * terms[1]) + z * z * (terms[2] + z * terms[3]);
    float result = (float)(quadrant & 1 ? (1 - 0.5 * z) + z * z * series : x + x * z * series);
    return quadrant & 2 ? -result : result;
}

float sinf(float x) { return x == 0 ? x : rough_turned_sine(magnitude(x), x < 0 ? 2 : 0); }

float cosf(float x) { return rough_turned_sine(magnitude(x), 1); }

double tan(double x) {
    if (magnitude(x) < TINY) return x;
    if (!isfinite(x)) return not_finite(x);
    Pair rest;
    int quadrant = reduce(magnitude(x), &rest);
    /* A quotient adds the errors of both sides, so their leading terms are kept exact. */
    Pair z = exact_product(rest.high, rest.high), square = {z.high, z.low + 2 * rest.high * rest.low};
    Pair factor = ordered_sum(sine_terms[0], z.high * six_terms(z.high, sine_terms + 1));
    Pair opposite = plus(rest, times(times(square, rest), factor)), adjacent = cosine(rest, z.high);
    adjacent = ordered_sum(adjacent.high, adjacent.low - 0.5 * z.low);
    double result = quadrant & 1 ? -rounded(over(adjacent, opposite)) : rounded(over(opposite, adjacent));
    return x < 0 ? -result : result;
}

LONG_WIDTH_OF(sin)
LONG_WIDTH_OF(cos)
OTHER_WIDTHS(tan)
