/* Seeded operands that are the same on every machine. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint32_t random32(void) {
    static uint32_t state = 88675123;
    state ^= state << 13;
    state ^= state >> 17;
    return state ^= state << 5;
}

static inline int below(int limit) { return (int)((random32() >> 8) % (uint32_t)limit); }

static inline uint64_t random64(void) {
    uint64_t high = random32();
    return high << 32 | random32();
}

/* Of any length, and often with long runs of ones or zeros, where carries and ties go wrong. */
static inline uint64_t awkward64(void) {
    uint64_t bits = random64(), run = ~0ULL << below(64);
    run >>= below(64);
    switch (below(6)) {
    case 0: return bits >> below(64);
    case 1: return bits & run;
    case 2: return bits | run;
    case 3: return run + (uint64_t)below(3) - 1;
    case 4: return -(bits >> below(64));
    default: return bits;
    }
}

static inline double double_of(uint64_t bits) {
    double value;
    return memcpy(&value, &bits, sizeof value), value;
}

static inline float float_of(uint32_t bits) {
    float value;
    return memcpy(&value, &bits, sizeof value), value;
}

/* Every NaN counts as the same. */
static inline unsigned long long bits_of(double value) {
    uint64_t bits;
    return memcpy(&bits, &value, sizeof bits), value != value ? 0x7ff8000000000000 : bits;
}

/* A double of either sign with an exponent in this range. */
static inline double with_exponent(int least, int most) {
    uint64_t field = (uint64_t)(1023 + least + below(most - least + 1)), fraction = below(2) ? random64() : awkward64();
    return double_of((uint64_t)below(2) << 63 | field << 52 | fraction >> 12);
}
