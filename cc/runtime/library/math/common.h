/* What the mathematical functions share. They work in pairs of doubles, and round once at the end. */
#ifndef MATH_COMMON_H
#define MATH_COMMON_H

#include <errno.h>
#include <math.h>
#include <stdbool.h>
#include "math/pair.h"
#include "math/tables.h"
#include "number/ieee.h"

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

/* Below this, x^2 is lost beside 1. */
#define TINY 0x1p-28

/* Within this, e^x is a normal float. */
#define FLOAT_EXP_LIMIT 87

/* Adding this rounds a small number to an integer, which is then the sum's low word. */
#define ROUNDER 0x1.8p52

/* e^x as the result times 2^scale, to 2^-59. |x| is below 1,000. */
Pair __z_exp(Pair x, int *scale);

/* The nearest double to e^(high + low), which is not NaN. */
double __z_rounded_exp(double high, double low);

/* For `float` results: e^x to 2^-30 for |x| below 100, and ln x to 2^-35 for a positive float. */
double __z_rough_exp(double x);
double __z_rough_log(double x);

/* e^x - 1, to 2^-57. |x| is below 100. */
Pair __z_expm1(double x);

/* ln x, to 2^-66. x is positive and finite. */
Pair __z_log(double x);

/* ln(1 + x), to 2^-66. */
Pair __z_log1p(Pair x);

static inline double magnitude(double x) { return __builtin_fabs(x); }
static inline double with_sign(double x, double of) { return __builtin_copysign(x, of); }

/* For an exponent from -1022 to 1023. */
static inline double power_of_two(int exponent) {
    return double_from((uint64_t)((uint32_t)(exponent + 1023) << 20) << 32);
}

static inline Pair log_of_pair(Pair x) { return plus(__z_log(x.high), pair(x.low / x.high)); }

static inline double polynomial(double x, const double *terms, int count) {
    double sum = terms[--count];
    while (count > 0) sum = sum * x + terms[--count];
    return sum;
}

static inline double domain_error(void) {
    errno = EDOM;
    return NAN;
}

/* For a pole, an overflow or an underflow. */
static inline double range_error(double result) {
    errno = ERANGE;
    return result;
}

/* A result that rounding to float makes infinite or zero is out of range. */
static inline float narrowed(double result) {
    float narrow = (float)result;
    if ((narrow == 0 || __builtin_fabsf(narrow) == INFINITY) && narrow != result) errno = ERANGE;
    return narrow;
}

/* Define the `float` and `long double` functions from the `double` one. */
#define LONG_WIDTH_OF(name) \
    long double name##l(long double x) { return name(x); }

#define OTHER_WIDTHS(name)                               \
    float name##f(float x) { return narrowed(name(x)); } \
    LONG_WIDTH_OF(name)

#define OTHER_WIDTHS_OF_TWO(name)                                      \
    float name##f(float x, float y) { return narrowed(name(x, y)); } \
    long double name##l(long double x, long double y) { return name(x, y); }

#endif
