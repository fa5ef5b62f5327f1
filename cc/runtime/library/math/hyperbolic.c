/* Hyperbolic functions and their inverses. */
#include "math/common.h"

/* Above this, e^-x is lost beside e^x. */
#define FAR 22

static double half_exp(double size) {
    if (!isfinite(size)) return size;
    Pair lowered = minus(pair(size), (Pair){LN2});
    return __z_rounded_exp(lowered.high, lowered.low);
}

double sinh(double x) {
    double size = magnitude(x);
    if (size < TINY) return x;
    if (!(size < FAR)) return with_sign(half_exp(size), x);
    Pair growth = __z_expm1(size);
    return with_sign(0.5 * rounded(plus(growth, over(growth, plus(growth, pair(1))))), x);
}

double cosh(double x) {
    if (!(magnitude(x) < FAR)) return half_exp(magnitude(x));
    int scale;
    Pair power = __z_exp(pair(x), &scale);
    power = scaled(power, power_of_two(scale));
    return 0.5 * rounded(plus(power, over(pair(1), power)));
}

double tanh(double x) {
    double size = magnitude(x);
    if (!(size >= TINY)) return x;
    if (size > FAR) return with_sign(1, x);
    Pair growth = __z_expm1(2 * size);
    return with_sign(rounded(over(growth, plus(growth, pair(2)))), x);
}

/* ln(x + sqrt(x^2 + offset)) */
static double area(double x, double offset) {
    if (!isfinite(x)) return x;
    if (x > 1 / TINY) return rounded(plus(__z_log(x), (Pair){LN2}));
    return rounded(__z_log1p(plus(exact_sum(x, -1), root(plus(exact_product(x, x), pair(offset))))));
}

double asinh(double x) { return magnitude(x) < TINY ? x : with_sign(area(magnitude(x), 1), x); }

double acosh(double x) { return x < 1 ? domain_error() : area(x, -1); }

double atanh(double x) {
    double size = magnitude(x);
    if (!(size >= TINY)) return x;
    if (size >= 1) return size == 1 ? range_error(with_sign(INFINITY, x)) : domain_error();
    return with_sign(0.5 * rounded(__z_log1p(over(pair(2 * size), exact_sum(1, -size)))), x);
}

OTHER_WIDTHS(sinh)
OTHER_WIDTHS(cosh)
OTHER_WIDTHS(tanh)
OTHER_WIDTHS(asinh)
OTHER_WIDTHS(acosh)
OTHER_WIDTHS(atanh)
