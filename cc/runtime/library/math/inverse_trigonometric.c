/* Angles from ratios. The point is turned back by the nearest of nine known angles, which leaves a
   slope of at most 1/16 for the series. */
#include "math/common.h"

static const Pair arctangents[] = {ARCTANGENTS};

/* a + factor * b, for a factor of a few bits. */
static inline Pair add_multiple(Pair a, double factor, Pair b) {
    Pair parts = halves(b.high), sum = exact_sum(a.high, factor * parts.high);
    return exact_sum(sum.high, sum.low + factor * parts.low + (a.low + factor * b.low));
}

/* The angle of the point (x, y), or of (-x, y) if `leftwards`. Neither is negative or extreme. */
static double angle(Pair y, Pair x, bool leftwards) {
    static const double terms[] = {-1.0 / 3, 1.0 / 5, -1.0 / 7, 1.0 / 9, -1.0 / 11, 1.0 / 13, -1.0 / 15};
    bool steep = y.high > x.high;
    Pair rise = steep ? x : y, run = steep ? y : x;
    double shifted = 8 * rise.high / run.high + ROUNDER, nearest = (shifted - ROUNDER) * (1.0 / 8);
    Pair slope = over(add_multiple(rise, -nearest, run), add_multiple(run, nearest, rise));
    double square = slope.high * slope.high;
    Pair known = arctangents[(int32_t)double_bits(shifted)], result = ordered_sum(known.high, slope.high);
    result.low += known.low + slope.low + slope.high * square * polynomial(square, terms, COUNT(terms));
    if (!steep && !leftwards) return rounded(result);
    Pair axis = scaled((Pair){HALF_PI}, steep ? 1 : 2);
    return rounded(plus(axis, steep && leftwards ? result : negated(result)));
}

double atan2(double y, double x) {
    if (isnan(x) || isnan(y)) return x + y;
    double rise = magnitude(y), run = magnitude(x), larger = rise > run ? rise : run;
    if (rise == 0) return signbit(x) ? with_sign(M_PI, y) : y;
    if (rise < run * 0x1p-60 && x > 0) return y / x;
    if (larger == INFINITY) {
        rise = rise == INFINITY, run = run == INFINITY;
    } else if (larger > 0x1p400 || larger < 0x1p-400) {
        double factor = larger > 1 ? 0x1p-600 : 0x1p600;
        rise *= factor, run *= factor;
    }
    return with_sign(angle(pair(rise), pair(run), signbit(x)), y);
}

double atan(double x) { return magnitude(x) < TINY ? x : atan2(x, 1); }

/* sqrt(1 - x^2) */
static Pair other_side(double x) { return root(minus(pair(1), exact_product(x, x))); }

double asin(double x) {
    if (!(magnitude(x) >= TINY)) return x;
    return magnitude(x) > 1 ? domain_error() : with_sign(angle(pair(magnitude(x)), other_side(x), false), x);
}

double acos(double x) {
    if (isnan(x)) return x;
    return magnitude(x) > 1 ? domain_error() : angle(other_side(x), pair(magnitude(x)), x < 0);
}

OTHER_WIDTHS(atan)
OTHER_WIDTHS_OF_TWO(atan2)
OTHER_WIDTHS(asin)
OTHER_WIDTHS(acos)
