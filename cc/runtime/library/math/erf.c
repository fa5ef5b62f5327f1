/* The error function and its complement, from polynomials fitted piece by piece. */
#include "math/common.h"

/* The two lowest coefficients are pairs. */
enum { FIT_SIZE = 20 };
typedef double Fit[FIT_SIZE];

static Pair precise_polynomial(Pair x, const Fit fit) {
    Pair slope = plus((Pair){fit[2], fit[3]}, pair(x.high * polynomial(x.high, fit + 4, FIT_SIZE - 4)));
    return plus((Pair){fit[0], fit[1]}, times(x, slope));
}

/* |x| is below 1. */
static Pair near_erf(double x) {
    static const Fit fit = {ERF_TERMS};
    return times(pair(x), precise_polynomial(exact_product(x, x), fit));
}

/* erfc(x) as the result times 2^scale, for x from 0.5 to 28. */
static Pair far_erfc(double x, int *scale) {
    static const Fit pieces[] = {ERFC_PIECES}, tail = {ERFC_TAIL};
    Pair square = exact_product(x, x), factor;
    if (x < 4) {
        int half_units = (int)(2 * x);
        factor = precise_polynomial(pair(x - (0.5 * half_units + 0.25)), pieces[half_units - 1]);
    } else {
        factor = over(precise_polynomial(over(pair(1), square), tail), pair(x));
    }
    return times(factor, __z_exp(negated(square), scale));
}

/* whole - erfc(size) */
static double less_erfc(double whole, double size) {
    if (size > 6) return whole;
    int scale;
    Pair complement = far_erfc(size, &scale);
    return rounded(minus(pair(whole), scaled(complement, power_of_two(scale))));
}

double erf(double x) {
    double size = magnitude(x);
    if (!(size > 0)) return x;
    if (size < 0x1p-900) return rounded(near_erf(x * 0x1p200)) * 0x1p-200;
    return size < 1 ? rounded(near_erf(x)) : with_sign(less_erfc(1, size), x);
}

double erfc(double x) {
    if (isnan(x)) return x;
    if (x <= -1) return less_erfc(2, -x);
    if (x < 0.5) return rounded(minus(pair(1), near_erf(x)));
    if (x > 28) return x == INFINITY ? 0 : range_error(0);
    int scale;
    double result = rounded(far_erfc(x, &scale));
    return scalbn(result, scale);
}

OTHER_WIDTHS(erf)
OTHER_WIDTHS(erfc)
