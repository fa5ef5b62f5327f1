/* Signs, extremes and neighbours. */
#include "math/common.h"

/* `pick_sign` tells whether the first of two equal operands is the one wanted, which matters for zeros. */
#define EXTREME(type, name, beats, pick_sign)                     \
    type name(type x, type y) {                                   \
        if (isnan(y)) return isnan(x) ? NAN : x;                  \
        return x beats y || (x == y && pick_sign(x)) ? x : y;     \
    }

#define AT_WIDTH(type, suffix)                                                         \
    type fabs##suffix(type x) { return __builtin_fabs##suffix(x); }                    \
    type copysign##suffix(type x, type y) { return __builtin_copysign##suffix(x, y); } \
    type nan##suffix(const char *payload) { return (void)payload, NAN; }               \
    EXTREME(type, fmin##suffix, <, signbit)                                            \
    EXTREME(type, fmax##suffix, >, !signbit)

AT_WIDTH(float, f)
AT_WIDTH(double, )
AT_WIDTH(long double, l)

double fdim(double x, double y) {
    double difference = x <= y ? 0 : x - y;
    return isinf(difference) && isfinite(x) && isfinite(y) ? range_error(difference) : difference;
}

OTHER_WIDTHS_OF_TWO(fdim)

double nextafter(double x, double goal) {
    if (isnan(x) || isnan(goal)) return x + goal;
    if (x == goal) return goal;
    double next = x == 0 ? with_sign(0x1p-1074, goal) : double_from(double_bits(x) + ((x < goal) == (x > 0) ? 1 : -1));
    return isnormal(next) || x == 0 ? next : range_error(next);
}

float nexttowardf(float x, long double goal) {
    if (isnan(x) || isnan(goal)) return (float)(x + goal);
    if (x == goal) return (float)goal;
    float next =
        x == 0 ? (goal < 0 ? -0x1p-149f : 0x1p-149f) : float_from(float_bits(x) + ((x < goal) == (x > 0) ? 1 : -1));
    if (!isnormal(next) && x != 0) errno = ERANGE;
    return next;
}

float nextafterf(float x, float goal) { return nexttowardf(x, goal); }
double nexttoward(double x, long double goal) { return nextafter(x, goal); }
long double nextafterl(long double x, long double goal) { return nextafter(x, goal); }
long double nexttowardl(long double x, long double goal) { return nextafter(x, goal); }
