/* The bits of floats and doubles. */
#ifndef NUMBER_IEEE_H
#define NUMBER_IEEE_H

#include <stdint.h>

#define DOUBLE_SIGN (1ULL << 63)
#define DOUBLE_INFINITY 0x7ff0000000000000ULL
#define DOUBLE_UNIT (1ULL << 52) /* the bit that the exponent implies */
#define FLOAT_SIGN 0x80000000UL
#define FLOAT_INFINITY 0x7f800000UL

static inline uint64_t double_bits(double value) { return (union { double value; uint64_t bits; }){value}.bits; }
static inline double double_from(uint64_t bits) { return (union { uint64_t bits; double value; }){bits}.value; }
static inline uint32_t float_bits(float value) { return (union { float value; uint32_t bits; }){value}.bits; }
static inline float float_from(uint32_t bits) { return (union { uint32_t bits; float value; }){bits}.value; }

static inline uint32_t high_word(double value) { return (uint32_t)(double_bits(value) >> 32); }
static inline int exponent_field(double value) { return (int)(high_word(value) >> 20 & 0x7ff); }

/* A finite magnitude as an integer times 2^exponent. */
static inline uint64_t integer_significand(double value, int *exponent) {
    int field = exponent_field(value);
    *exponent = (field ? field : 1) - 1075;
    return (double_bits(value) & (DOUBLE_UNIT - 1)) | (field ? DOUBLE_UNIT : 0);
}

/* The bits nearest to significand * 2^exponent, ties to even. If the significand is inexact, its lowest
   bit must be set and lie at least two places below the result's last. */
uint32_t __z_round_float(uint32_t significand, int exponent);
uint64_t __z_round_double(uint64_t significand, int exponent);

/* A 64-bit significand as one of 32 bits that rounds to the same float. */
static inline uint32_t narrow_significand(uint64_t significand, int *exponent) {
    uint32_t high = (uint32_t)(significand >> 32);
    if (high == 0) return (uint32_t)significand;
    int spare = __builtin_clzl(high);
    significand <<= spare;
    *exponent += 32 - spare;
    return (uint32_t)(significand >> 32) | ((uint32_t)significand != 0);
}

#endif
