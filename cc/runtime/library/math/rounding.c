/* Rounding to integers. From 2^52 up, every double is one. */
#include "math/common.h"

static inline double nearest(double x) {
    double size = magnitude(x);
    return size < 0x1p52 ? with_sign(size + 0x1p52 - 0x1p52, x) : x;
}

double rint(double x) { return nearest(x); }

double nearbyint(double x) { return nearest(x); }

double floor(double x) {
    double whole = nearest(x);
    return whole > x ? whole - 1 : whole;
}

double ceil(double x) { return -floor(-x); }

double trunc(double x) { return with_sign(floor(magnitude(x)), x); }

double round(double x) {
    double whole = nearest(x);
    return magnitude(x - whole) == 0.5 ? x + with_sign(0.5, x) : whole;
}

double modf(double x, double *whole) {
    *whole = trunc(x);
    return with_sign(isinf(x) ? 0 : x - *whole, x);
}

float modff(float x, float *whole) {
    double wide_whole, fraction = modf(x, &wide_whole);
    *whole = (float)wide_whole;
    return (float)fraction;
}

long double modfl(long double x, long double *whole) { return modf(x, (double *)whole); }

#define EXACT_WIDTHS(name)                             \
    float name##f(float x) { return (float)name(x); } \
    long double name##l(long double x) { return name(x); }

EXACT_WIDTHS(rint)
EXACT_WIDTHS(nearbyint)
EXACT_WIDTHS(floor)
EXACT_WIDTHS(ceil)
EXACT_WIDTHS(trunc)
EXACT_WIDTHS(round)

#define TO_INTEGER(type, name, rounding)              \
    type name(double x) { return (type)rounding(x); } \
    type name##f(float x) { return name(x); }         \
    type name##l(long double x) { return name(x); }

TO_INTEGER(long, lrint, nearest)
TO_INTEGER(long long, llrint, nearest)
TO_INTEGER(long, lround, round)
TO_INTEGER(long long, llround, round)
