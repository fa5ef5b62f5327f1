/* The layout of a float or a double. The including file defines BITS as 32 or 64. */
#include "number/ieee.h"

#if BITS == 32
typedef uint32_t Bits;
enum { FRACTION_BITS = 23, TOP_FIELD = 255 };
#define MODE sf
#define LEADING_ZEROS __builtin_clzl
#define ROUND __z_round_float
#else
typedef uint64_t Bits;
enum { FRACTION_BITS = 52, TOP_FIELD = 2047 };
#define MODE df
#define LEADING_ZEROS __builtin_clzll
#define ROUND __z_round_double
#endif

/* A normal number is its significand, as an integer, times 2^(field - SCALE). */
enum { SCALE = TOP_FIELD / 2 + FRACTION_BITS };

#define SIGN ((Bits)1 << (BITS - 1))
#define UNIT ((Bits)1 << FRACTION_BITS)
#define INFINITE ((Bits)TOP_FIELD << FRACTION_BITS)
#define CANONICAL_NAN (INFINITE | UNIT >> 1)

/* Shifts right, and sets the lowest bit if that loses any. */
static inline Bits shift_sticky(Bits value, int count) {
    if (count >= BITS) return value != 0;
    Bits kept = value >> count;
    return kept | (kept << count != value);
}
