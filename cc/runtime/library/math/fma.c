/* x * y + z with one rounding. The machine's multiply-add rounds twice, so this works in integers. */
#include "math/common.h"

/* (high * 2^64 + low) * 2^exponent */
typedef struct {
    uint64_t high, low;
    int exponent;
} Wide;

static Wide exact_wide_product(double x, double y) {
    int x_exponent, y_exponent;
    uint64_t a = integer_significand(x, &x_exponent), b = integer_significand(y, &y_exponent);
    uint64_t a_low = (uint32_t)a, b_low = (uint32_t)b, low = a_low * b_low;
    uint64_t middle = a_low * (b >> 32) + (a >> 32) * b_low + (low >> 32);
    return (Wide){(a >> 32) * (b >> 32) + (middle >> 32), middle << 32 | (uint32_t)low, x_exponent + y_exponent};
}

/* Moves the leading bit to two places below the top, or leaves it if it is higher. */
static Wide normalised(Wide a) {
    while (a.high >> 61 == 0) {
        int shift = a.high >> 29 == 0 ? 32 : __builtin_clzll(a.high) - 2;
        a = (Wide){a.high << shift | a.low >> (64 - shift), a.low << shift, a.exponent - shift};
    }
    return a;
}

/* Bits that drop off leave the lowest one set. */
static Wide raised_to(Wide a, int exponent) {
    while (a.exponent < exponent) {
        int shift = exponent - a.exponent < 32 ? exponent - a.exponent : 32;
        uint64_t low = a.high << (64 - shift) | a.low >> shift | (a.low << (64 - shift) != 0);
        a = (Wide){a.high >> shift, low, a.exponent + shift};
    }
    return a;
}

double fma(double x, double y, double z) {
    if (x == 0 || y == 0 || !isfinite(x) || !isfinite(y)) return x * y + z;
    if (!isfinite(z)) return z;
    if (z == 0) return x * y;
    bool product_negative = (x < 0) != (y < 0);
    Wide product = normalised(exact_wide_product(x, y)), addend = normalised(exact_wide_product(z, 1));
    int exponent = product.exponent > addend.exponent ? product.exponent : addend.exponent;
    product = raised_to(product, exponent), addend = raised_to(addend, exponent);
    bool product_leads = product.high != addend.high ? product.high > addend.high : product.low > addend.low;
    Wide sum = product_leads ? product : addend, other = product_leads ? addend : product;
    if (product_negative == (z < 0)) {
        sum.low += other.low;
        sum.high += other.high + (sum.low < other.low);
    } else {
        sum.high -= other.high + (sum.low < other.low);
        sum.low -= other.low;
    }
    if (sum.high == 0 && sum.low == 0) return 0;
    sum = normalised(sum);
    double size = double_from(__z_round_double(sum.high | (sum.low != 0), sum.exponent + 64));
    return (product_leads ? product_negative : z < 0) ? -size : size;
}

/* The product is exact in a double. An inexact sum is made odd, so that it cannot pass for a tie. */
float fmaf(float x, float y, float z) {
    Pair sum = exact_sum((double)x * y, z);
    uint64_t bits = double_bits(sum.high);
    if (isfinite(sum.high) && sum.low != 0 && !(bits & 1)) bits += (sum.low > 0) == (sum.high > 0) ? 1 : -1;
    return (float)double_from(bits);
}

long double fmal(long double x, long double y, long double z) { return fma(x, y, z); }
