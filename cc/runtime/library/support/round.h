/* Rounds a significand and an exponent to a float or a double: see `number/ieee.h`. */
#include "support/format.h"

Bits ROUND(Bits significand, int exponent) {
    /* The leading bit goes one below the top, which leaves room for a carry. */
    enum { EXTRA = BITS - 2 - FRACTION_BITS };
    if (significand >> (BITS - 2) != 1) {
        if (significand == 0) return 0;
        int shift = LEADING_ZEROS(significand) - 1;
        if (shift < 0) significand = significand >> 1 | (significand & 1);
        else significand = shift == 1 ? significand << 1 : significand << shift;
        exponent -= shift;
    }
    int field = exponent + SCALE + EXTRA;
    if (field >= TOP_FIELD) return INFINITE;
    if (field < 1) {
        significand = shift_sticky(significand, 1 - field);
        field = 1;
    }
    significand += (1u << (EXTRA - 1)) - 1 + ((unsigned)significand >> EXTRA & 1);
    /* The leading bit, and any carry, add to the exponent. */
    return ((Bits)(field - 1) << FRACTION_BITS) + (significand >> EXTRA);
}
