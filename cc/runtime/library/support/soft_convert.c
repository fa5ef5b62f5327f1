/* Software conversions between floats and doubles, which travel as integers. */
#include "number/ieee.h"

uint64_t __extendsfdf2(uint32_t bits) {
    uint64_t sign = (uint64_t)(bits & FLOAT_SIGN) << 32;
    uint32_t magnitude = bits & ~FLOAT_SIGN;
    if (magnitude > FLOAT_INFINITY) return DOUBLE_INFINITY | DOUBLE_UNIT >> 1;
    if (magnitude == FLOAT_INFINITY) return sign | DOUBLE_INFINITY;
    if (magnitude >> 23 == 0) return sign | __z_round_double(magnitude, -149);
    return sign | (((uint64_t)magnitude << (52 - 23)) + (1023 - 127) * DOUBLE_UNIT);
}

uint32_t __truncdfsf2(uint64_t bits) {
    enum { DROPPED = 22 };
    if ((bits & ~DOUBLE_SIGN) > DOUBLE_INFINITY) return FLOAT_INFINITY | 1UL << 22;
    int exponent;
    uint64_t significand = integer_significand(double_from(bits), &exponent);
    uint32_t narrow = (uint32_t)(significand >> DROPPED) | ((significand & ((1UL << DROPPED) - 1)) != 0);
    return ((uint32_t)(bits >> 32) & FLOAT_SIGN) | __z_round_float(narrow, exponent + DROPPED);
}
