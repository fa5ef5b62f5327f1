/* The gamma function, through its logarithm: Stirling's series for large arguments, the recurrence for
   small ones, and reflection for negative ones. */
#include "math/common.h"

enum { STIRLING_START = 12 };
static const double stirling_terms[] = {STIRLING_TERMS};

int signgam;

/* x is positive and at most 2^80. */
static Pair log_gamma_of_positive(double x) {
    if (x < TINY * TINY * TINY) return negated(__z_log(x));
    Pair y = pair(x), climbed = pair(1);
    for (; y.high < STIRLING_START; y = plus(y, pair(1))) climbed = times(climbed, y);
    double inverse = 1 / y.high, square = inverse * inverse;
    Pair series = plus(over(pair(1), times(pair(12), y)),
                       pair(inverse * square * polynomial(square, stirling_terms, COUNT(stirling_terms))));
    Pair leading = minus(times(minus(y, pair(0.5)), log_of_pair(y)), y);
    return minus(plus(plus(leading, (Pair){HALF_LN_TWO_PI}), series), log_of_pair(climbed));
}

/* sin(pi x) / pi, for |x| up to 1/2. */
static Pair sine_over_pi(double x) {
    Pair angle = times(pair(2 * x), (Pair){HALF_PI}), square = times(angle, angle), sum = pair(1);
    for (int n = 28; n > 0; n -= 2) sum = minus(pair(1), over(times(sum, square), pair(n * (n + 1))));
    return times(pair(x), sum);
}

/* ln |gamma(x)|, to an absolute 2^-66 where that is small. x is no pole. */
static Pair log_gamma(double x, int *sign) {
    *sign = x > 0 || fmod(floor(x), 2) == 0 ? 1 : -1;
    if (x > -TINY * TINY * TINY) return log_gamma_of_positive(magnitude(x));
    Pair reflection = times(pair(-x), sine_over_pi(magnitude(x - rint(x))));
    return negated(plus(log_gamma_of_positive(-x), log_of_pair(reflection)));
}

/* Near a zero, the terms cancel. This takes each one's change from its value at the zero instead. */
static double log_gamma_near_zero(double x) {
    static const double zeros[][3] = {LGAMMA_ZEROS};
    const double *zero = zeros[0];
    for (int i = 1; i < COUNT(zeros); i++)
        if (magnitude(x - zeros[i][0]) < magnitude(x - zero[0])) zero = zeros[i];
    Pair fine = {zero[1], zero[2]}, step = minus(pair(x - zero[0]), fine), change = pair(0), y;
    if (step.high == 0) return 0;
    for (int n = 0; (y = plus(exact_sum(zero[0], n), fine)).high < STIRLING_START; n++)
        change = minus(change, __z_log1p(over(step, y)));

    Pair moved = plus(y, step);
    change = plus(change, times(minus(y, pair(0.5)), __z_log1p(over(step, y))));
    change = plus(change, times(step, minus(log_of_pair(moved), pair(1))));
    /* b^n - a^n is b - a times the sum of all a^i b^j with i + j = n - 1. */
    double a = 1 / y.high, b = 1 / moved.high, power = 1, products = 1, series = 1.0 / 12;
    for (int i = 0; i < 2 * COUNT(stirling_terms); i++) {
        products = a * products + (power *= b);
        if (i % 2) series += stirling_terms[i / 2] * products;
    }
    return rounded(minus(change, pair(step.high * a * b * series)));
}

static bool is_pole(double x) { return x <= 0 && floor(x) == x; }

double lgamma(double x) {
    signgam = x == 0 && signbit(x) ? -1 : 1;
    if (!isfinite(x)) return x * x;
    if (is_pole(x)) return range_error(INFINITY);
    if (x > 0x1p80) return scalbn(rounded(times(pair(x * 0x1p-100), minus(__z_log(x), pair(1)))), 100);
    double result = rounded(log_gamma(x, &signgam));
    return magnitude(result) < 0x1p-7 ? log_gamma_near_zero(x) : result;
}

double tgamma(double x) {
    if (!(x < INFINITY)) return x;
    if (is_pole(x)) return x == 0 ? range_error(1 / x) : domain_error();
    if (x > 172) return range_error(INFINITY);
    int sign;
    Pair logarithm = log_gamma(x, &sign);
    return sign * __z_rounded_exp(logarithm.high, logarithm.low);
}

OTHER_WIDTHS(lgamma)
OTHER_WIDTHS(tgamma)
