/* Exact remainders, by long division of the significands. */
#include "math/common.h"

/* Neither is negative, x is finite and y is not zero. Gives the quotient's lowest bits too. */
static double divide(double x, double y, unsigned *quotient) {
    *quotient = 0;
    if (x < y) return x;
#ifdef __Z_HARD_FLOAT
    /* The rounded ratio may be one too high. Either way, the remainder is a double, so each step is exact. */
    if (x < y * 0x1p31 && x < 0x1p900 && y > 0x1p-900) {
        uint32_t whole = (uint32_t)(x / y);
        Pair taken = exact_product(whole, y);
        double rest = x - taken.high - taken.low;
        *quotient = (unsigned)whole - (rest < 0);
        return rest < 0 ? rest + y : rest;
    }
#endif
    int exponent, unit;
    uint64_t rest = integer_significand(x, &exponent), divisor = integer_significand(y, &unit);
    /* A short divisor lets each step take more bits, and lets whole numbers divide in a word. */
    int zeros = __builtin_ctzll(divisor), spare = __builtin_ctzll(rest);
    divisor >>= zeros, unit += zeros;
    rest >>= spare, exponent += spare;
    if (exponent < unit) divisor <<= unit - exponent, unit = exponent;
    for (int left = exponent - unit;;) {
        int step = __builtin_clzll(rest) < left ? __builtin_clzll(rest) : left;
        uint64_t digit = (rest <<= step) / divisor;
        rest -= digit * divisor;
        *quotient = (step < 8 ? *quotient << step : 0) + (unsigned)digit;
        if ((left -= step) == 0) break;
        if (rest == 0) {
            *quotient = left < 8 ? *quotient << left : 0;
            break;
        }
    }
    return double_from(__z_round_double(rest, unit));
}

static bool is_defined(double x, double y) { return magnitude(x) < INFINITY && magnitude(y) > 0; }

static double undefined(double x, double y) { return isnan(x) || isnan(y) ? x + y : domain_error(); }

double fmod(double x, double y) {
    unsigned quotient;
    return is_defined(x, y) ? with_sign(divide(magnitude(x), magnitude(y), &quotient), x) : undefined(x, y);
}

double remquo(double x, double y, int *low_bits) {
    *low_bits = 0;
    if (!is_defined(x, y)) return undefined(x, y);
    unsigned quotient;
    double rest = divide(magnitude(x), magnitude(y), &quotient), missing = magnitude(y) - rest;
    if (rest > missing || (rest == missing && quotient & 1)) rest = -missing, quotient++;
    *low_bits = !signbit(x) == !signbit(y) ? (int)(quotient & 7) : -(int)(quotient & 7);
    return signbit(x) ? -rest : rest;
}

float remquof(float x, float y, int *low_bits) { return (float)remquo(x, y, low_bits); }

long double remquol(long double x, long double y, int *low_bits) { return remquo(x, y, low_bits); }

double remainder(double x, double y) {
    int low_bits;
    return remquo(x, y, &low_bits);
}

OTHER_WIDTHS_OF_TWO(fmod)
OTHER_WIDTHS_OF_TWO(remainder)
