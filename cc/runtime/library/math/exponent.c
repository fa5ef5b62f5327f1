/* Taking a double's exponent out, and putting one in. */
#include <limits.h>
#include "math/common.h"

static double with_field(double x, int field) {
    uint32_t high = (high_word(x) & 0x800fffff) | (uint32_t)field << 20;
    return double_from((uint64_t)high << 32 | (uint32_t)double_bits(x));
}

double scalbln(double x, long steps) {
    int field = exponent_field(x), near = steps > 3000 ? 3000 : steps < -3000 ? -3000 : (int)steps;
    if (field == 0x7ff || x == 0) return x;
    if (field != 0 && field + near > 0 && field + near < 0x7ff) return with_field(x, field + near);
    int exponent;
    uint64_t significand = integer_significand(x, &exponent);
    double result = with_sign(double_from(__z_round_double(significand, exponent + near)), x);
    return result == 0 || isinf(result) ? range_error(result) : result;
}

double frexp(double x, int *exponent) {
    *exponent = 0;
    if (x == 0 || !isfinite(x)) return x;
    if (exponent_field(x) == 0) x *= 0x1p54, *exponent = -54;
    *exponent += exponent_field(x) - 1022;
    return with_field(x, 1022);
}

int ilogb(double x) {
    int exponent;
    frexp(x, &exponent);
    if (x != 0 && isfinite(x)) return exponent - 1;
    errno = EDOM;
    return x == 0 ? FP_ILOGB0 : isnan(x) ? FP_ILOGBNAN : INT_MAX;
}

double logb(double x) { return x == 0 ? -INFINITY : isfinite(x) ? ilogb(x) : x * x; }

double scalbn(double x, int steps) { return scalbln(x, steps); }
double ldexp(double x, int steps) { return scalbln(x, steps); }

float scalblnf(float x, long steps) { return narrowed(scalbln(x, steps)); }
float scalbnf(float x, int steps) { return scalblnf(x, steps); }
float ldexpf(float x, int steps) { return scalblnf(x, steps); }
float frexpf(float x, int *exponent) { return (float)frexp(x, exponent); }
int ilogbf(float x) { return ilogb(x); }

long double scalblnl(long double x, long steps) { return scalbln(x, steps); }
long double scalbnl(long double x, int steps) { return scalbln(x, steps); }
long double ldexpl(long double x, int steps) { return scalbln(x, steps); }
long double frexpl(long double x, int *exponent) { return frexp(x, exponent); }
int ilogbl(long double x) { return ilogb(x); }

OTHER_WIDTHS(logb)
