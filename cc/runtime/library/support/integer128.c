/* Integer routines for 128 bits, which serve every `_BitInt` wider than 64, and their float conversions. */
#include "number/ieee.h"

typedef unsigned _BitInt(128) Unsigned;
typedef signed _BitInt(128) Signed;
typedef uint64_t Half;
#define BITS 128
#define MODE ti

static int leading_zeros(Unsigned value) {
    return value >> 64 ? __builtin_clzll((Half)(value >> 64)) : 64 + __builtin_clzll((Half)value);
}
#define LEADING_ZEROS leading_zeros
#include "support/integer.h"

/* The value as a significand times 2^exponent, with the lowest bit set if any was dropped. */
static Half significand_of(Unsigned value, int *exponent) {
    *exponent = value >> 64 ? 64 - leading_zeros(value) : 0;
    Half significand = (Half)(value >> *exponent);
    return significand | ((Unsigned)significand << *exponent != value);
}

uint64_t __floatuntidf(Unsigned value) {
    int exponent;
    Half significand = significand_of(value, &exponent);
    return __z_round_double(significand, exponent);
}

uint32_t __floatuntisf(Unsigned value) {
    int exponent;
    Half significand = significand_of(value, &exponent);
    uint32_t narrow = narrow_significand(significand, &exponent);
    return __z_round_float(narrow, exponent);
}

uint64_t __floattidf(Signed value) { return __floatuntidf(magnitude(value)) | (value < 0 ? DOUBLE_SIGN : 0); }

uint32_t __floattisf(Signed value) { return __floatuntisf(magnitude(value)) | (value < 0 ? FLOAT_SIGN : 0); }

Unsigned __fixunsdfti(uint64_t bits) {
    if (bits > DOUBLE_INFINITY) return 0;
    int exponent;
    Unsigned significand = integer_significand(double_from(bits), &exponent);
    if (exponent < 0) return exponent < -52 ? 0 : significand >> -exponent;
    return exponent > 127 - 52 ? (Unsigned)-1 : significand << exponent;
}

Signed __fixdfti(uint64_t bits) {
    Unsigned most = ((Unsigned)-1 >> 1) + (bits >> 63), size = __fixunsdfti(bits & ~DOUBLE_SIGN);
    if (size > most) size = most;
    return (Signed)(bits >> 63 ? -size : size);
}

Unsigned __fixunssfti(uint32_t bits) { return __fixunsdfti(double_bits(float_from(bits))); }

Signed __fixsfti(uint32_t bits) { return __fixdfti(double_bits(float_from(bits))); }
