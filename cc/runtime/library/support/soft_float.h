/* IEEE 754 arithmetic in integers, bit for bit as the machine's instructions: round to nearest even, one
   canonical NaN, and conversions that saturate. Operands and results travel as integers. */
#include "support/format.h"

#define JOIN(a, b, c) a##b##c
#define EXPAND_AND_JOIN(a, b, c) JOIN(a, b, c)
#define ROUTINE(before, after) EXPAND_AND_JOIN(__##before, MODE, after)

static inline int field_of(Bits magnitude) { return (int)(magnitude >> FRACTION_BITS); }

/* A finite magnitude as a significand times 2^exponent. */
static inline Bits unpack(Bits magnitude, int *exponent) {
    int field = field_of(magnitude);
    *exponent = (field ? field : 1) - SCALE;
    return field ? (magnitude & (UNIT - 1)) | UNIT : magnitude;
}

/* The same for one that is not zero, with the leading bit at UNIT even if it is subnormal. */
static inline __attribute__((always_inline)) Bits unpack_normalised(Bits magnitude, int *exponent) {
    Bits significand = unpack(magnitude, exponent);
    for (; !(significand & UNIT); significand <<= 1) --*exponent;
    return significand;
}

Bits ROUTINE(add, 3)(Bits a, Bits b) {
    enum { EXTRA = BITS - 2 - FRACTION_BITS };
    if ((a & ~SIGN) < (b & ~SIGN)) {
        Bits held = a;
        a = b, b = held;
    }
    Bits sign = a & SIGN, large = a & ~SIGN, small = b & ~SIGN;
    int subtracts = (a ^ b) >> (BITS - 1), exponent, small_exponent;
    if (field_of(large) == TOP_FIELD) return large != INFINITE || (subtracts && small == INFINITE) ? CANONICAL_NAN : a;
    if (subtracts && large == small) return 0;
    if (small == 0) return a;
    large = unpack(large, &exponent) << EXTRA;
    small = unpack(small, &small_exponent) << EXTRA;
    int distance = exponent - small_exponent;
    if (distance > 0) small = distance <= EXTRA ? small >> distance : shift_sticky(small, distance);
    return sign | ROUND(subtracts ? large - small : large + small, exponent - EXTRA);
}

Bits ROUTINE(sub, 3)(Bits a, Bits b) { return ROUTINE(add, 3)(a, b ^ SIGN); }

/* The product of two significands over 2^DROPPED, with the lowest bit set if that is inexact. */
#if defined __Z_HAS_MUL && BITS == 32
enum { DROPPED = 17 };
static inline Bits multiply(Bits a, Bits b) {
    uint64_t product = (uint64_t)a * b;
    return (Bits)(product >> DROPPED) | (((Bits)product & (((Bits)1 << DROPPED) - 1)) != 0);
}
#elif defined __Z_HAS_MUL
enum { DROPPED = 43 };
static inline Bits multiply(Bits a, Bits b) {
    uint32_t a_low = (uint32_t)a, a_high = (uint32_t)(a >> 32), b_low = (uint32_t)b, b_high = (uint32_t)(b >> 32);
    Bits low = (Bits)a_low * b_low, middle = (Bits)a_low * b_high + (Bits)a_high * b_low + (low >> 32);
    Bits lost = (uint32_t)low | ((uint32_t)middle & ((1u << (DROPPED - 32)) - 1));
    return (((Bits)a_high * b_high << (64 - DROPPED)) + (middle >> (DROPPED - 32))) | (lost != 0);
}
#else
/* Four bits of `b` a step, with a table of the multiples of `a`. */
enum { SPARE = 3, DROPPED = FRACTION_BITS / 4 * 4 - SPARE };
static inline Bits multiply(Bits a, Bits b) {
    Bits multiples[16], product = 0;
    a <<= SPARE;
    for (int i = 0; i < 16; i++, product += a) multiples[i] = product;
    product = multiples[b & 15];
    unsigned lost = 0;
    while (b >>= 4) {
        lost |= (unsigned)product;
        product = (product >> 4) + multiples[b & 15];
    }
    return product | ((lost & 15) != 0);
}
#endif

Bits ROUTINE(mul, 3)(Bits a, Bits b) {
    Bits sign = (a ^ b) & SIGN;
    a &= ~SIGN, b &= ~SIGN;
    if (field_of(a) == TOP_FIELD || field_of(b) == TOP_FIELD)
        return a > INFINITE || b > INFINITE || a == 0 || b == 0 ? CANONICAL_NAN : sign | INFINITE;
    if (a == 0 || b == 0) return sign;
    int a_exponent, b_exponent;
    a = unpack_normalised(a, &a_exponent);
    b = unpack_normalised(b, &b_exponent);
    return sign | ROUND(multiply(a, b), a_exponent + b_exponent + DROPPED);
}

Bits ROUTINE(div, 3)(Bits a, Bits b) {
    enum { STEPS = FRACTION_BITS + 4 };
    Bits sign = (a ^ b) & SIGN;
    a &= ~SIGN, b &= ~SIGN;
    if (field_of(a) == TOP_FIELD || field_of(b) == TOP_FIELD) {
        if (a > INFINITE || b > INFINITE || a == b) return CANONICAL_NAN;
        return a == INFINITE ? sign | INFINITE : sign;
    }
    if (b == 0) return a == 0 ? CANONICAL_NAN : sign | INFINITE;
    if (a == 0) return sign;
    int a_exponent, b_exponent;
    a = unpack_normalised(a, &a_exponent);
    b = unpack_normalised(b, &b_exponent);
    /* The quotient's bits gather in a word, and join the rest a byte at a time. */
    Bits quotient = 0;
    for (int left = STEPS; left > 0; left -= 8) {
        unsigned byte = 0;
        int bits = left < 8 ? left : 8;
        for (int i = 0; i < bits; i++, a += a) {
            byte += byte;
            if (a >= b) a -= b, byte++;
        }
        quotient = (left < 8 ? quotient << STEPS % 8 : quotient << 8) | byte;
    }
    return sign | ROUND(quotient | (a != 0), a_exponent - b_exponent - (STEPS - 1));
}

/* Below, at or above zero as `a` is to `b`, or `unordered` if either is NaN. */
static inline int compare(Bits a, Bits b, int unordered) {
    if ((a & ~SIGN) > INFINITE || (b & ~SIGN) > INFINITE) return unordered;
    if (a == b || ((a | b) & ~SIGN) == 0) return 0;
    return ((a | b) & SIGN ? a > b : a < b) ? -1 : 1;
}

static int nan_is_above(Bits a, Bits b) { return compare(a, b, 1); }
static int nan_is_below(Bits a, Bits b) { return compare(a, b, -1); }

int ROUTINE(eq, 2)(Bits, Bits) __attribute__((alias("nan_is_above")));
int ROUTINE(ne, 2)(Bits, Bits) __attribute__((alias("nan_is_above")));
int ROUTINE(lt, 2)(Bits, Bits) __attribute__((alias("nan_is_above")));
int ROUTINE(le, 2)(Bits, Bits) __attribute__((alias("nan_is_above")));
int ROUTINE(gt, 2)(Bits, Bits) __attribute__((alias("nan_is_below")));
int ROUTINE(ge, 2)(Bits, Bits) __attribute__((alias("nan_is_below")));

Bits ROUTINE(floatunsi, )(uint32_t value) { return ROUND(value, 0); }

Bits ROUTINE(floatsi, )(int32_t value) {
    return value < 0 ? SIGN | ROUND(-(uint32_t)value, 0) : ROUND((uint32_t)value, 0);
}

Bits ROUTINE(floatundi, )(uint64_t value) {
    int exponent = 0;
    Bits significand = BITS == 32 ? narrow_significand(value, &exponent) : (Bits)value;
    return ROUND(significand, exponent);
}

Bits ROUTINE(floatdi, )(int64_t value) {
    return value < 0 ? SIGN | ROUTINE(floatundi, )(-(uint64_t)value) : ROUTINE(floatundi, )((uint64_t)value);
}

/* Defines the conversions to the unsigned and signed integers of one width. */
#define TO_INTEGERS(mode, width)                                                            \
    uint##width##_t ROUTINE(fixuns, mode)(Bits value) {                                     \
        if (value > INFINITE) return 0; /* negative, or NaN */                              \
        int exponent;                                                                       \
        Bits significand = unpack(value, &exponent);                                        \
        if (exponent < -FRACTION_BITS) return 0;                                            \
        if (exponent + FRACTION_BITS >= width) return UINT##width##_MAX;                    \
        if (exponent < 0) return (uint##width##_t)(significand >> -exponent);               \
        return (uint##width##_t)significand << exponent;                                    \
    }                                                                                       \
    int##width##_t ROUTINE(fix, mode)(Bits value) {                                         \
        uint##width##_t size = ROUTINE(fixuns, mode)(value & ~SIGN);                        \
        if (size > INT##width##_MAX) return value & SIGN ? INT##width##_MIN : INT##width##_MAX; \
        return value & SIGN ? -(int##width##_t)size : (int##width##_t)size;                 \
    }

TO_INTEGERS(si, 32)
TO_INTEGERS(di, 64)
