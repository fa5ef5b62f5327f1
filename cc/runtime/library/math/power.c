/* Powers and roots. */
#include "math/common.h"

static bool is_integer(double size) { return size >= 0x1p52 || size + 0x1p52 - 0x1p52 == size; }

static bool is_odd(double size) { return size < 0x1p53 && is_integer(size) && !is_integer(size / 2); }

/* x is not negative, and neither operand is NaN. */
static double power_of_magnitude(double x, double y) {
    if (x == 1) return 1;
    if (x == 0 || x == INFINITY || magnitude(y) > 0x1p70) {
        double limit = (x > 1) == (y > 0) ? INFINITY : 0;
        return x == INFINITY || magnitude(y) == INFINITY || (x == 0 && y > 0) ? limit : range_error(limit);
    }
    Pair logarithm = __z_log(x), exponent = exact_product(y, logarithm.high);
    return __z_rounded_exp(exponent.high, exponent.low + y * logarithm.low);
}

double pow(double x, double y) {
    if (y == 2 && magnitude(x) < 0x1p500 && magnitude(x) > 0x1p-500) return x * x;
    if (y == 0 || x == 1) return 1;
    if (isnan(x) || isnan(y)) return x + y;
    if (!signbit(x)) return power_of_magnitude(x, y);
    if (x < 0 && x > -INFINITY && !is_integer(magnitude(y))) return domain_error();
    double result = power_of_magnitude(-x, y);
    return is_odd(magnitude(y)) ? -result : result;
}

float powf(float x, float y) {
    double exponent = x > 0 && x < INFINITY ? y * __z_rough_log(x) : NAN;
    return magnitude(exponent) < FLOAT_EXP_LIMIT ? (float)__z_rough_exp(exponent) : narrowed(pow(x, y));
}

long double powl(long double x, long double y) { return pow(x, y); }

double cbrt(double x) {
    if (x == 0 || !isfinite(x)) return x + x;
    int exponent;
    double m = frexp(magnitude(x), &exponent);
    int third = (exponent + 1200) / 3 - 400;
    m *= 1 << (exponent - 3 * third);
    /* From a chord over [0.5, 4), Halley's iteration triples the good digits, and Newton's ends it. */
    double y = 0.75 + 0.225 * m;
    for (int i = 0; i < 2; i++) y *= (y * y * y + 2 * m) / (2 * y * y * y + m);
    y -= (y * y * y - m) / (3 * y * y);
    y += rounded(minus(pair(m), times(exact_product(y, y), pair(y)))) / (3 * y * y);
    return with_sign(y * power_of_two(third), x);
}

double hypot(double x, double y) {
    double large = magnitude(x), small = magnitude(y);
    if (large == INFINITY || small == INFINITY) return INFINITY;
    if (large < small) large = small, small = magnitude(x);
    if (!(small > large * TINY)) return isnan(small) ? small : large;
    int scale = large > 0x1p400 ? 600 : large < 0x1p-400 ? -600 : 0;
    large *= power_of_two(-scale), small *= power_of_two(-scale);
    return scalbn(rounded(root(plus(exact_product(large, large), exact_product(small, small)))), scale);
}

OTHER_WIDTHS(cbrt)
OTHER_WIDTHS_OF_TWO(hypot)
