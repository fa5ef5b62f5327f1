/* Multiplication, division and shifts at one width, for machines that lack them. The including file defines:
 *
 *   Unsigned, Signed   the types
 *   BITS               their width
 *   MODE               libgcc's name for that width
 *   Half               a narrower unsigned type, unless BITS is the word
 *   LEADING_ZEROS      a function that counts them
 *
 * It may also define DIVIDE, a better way than bit by bit. The compiler expands a multiplication or a
 * shift in place within the routine that stands for it. */
#include "start/host.h"

#define JOIN(a, b, c) a##b##c
#define EXPAND_AND_JOIN(a, b, c) JOIN(a, b, c)
#define ROUTINE(name) EXPAND_AND_JOIN(__##name, MODE, 3)

#if BITS > __INT_WIDTH__
Unsigned ROUTINE(ashl)(Unsigned value, int count) { return value << count; }
Unsigned ROUTINE(lshr)(Unsigned value, int count) { return value >> count; }
Signed ROUTINE(ashr)(Signed value, int count) { return value >> count; }
#endif

Unsigned ROUTINE(mul)(Unsigned a, Unsigned b) {
#if BITS > __INT_WIDTH__ && defined __Z_HAS_MUL
    return a * b;
#else
    /* The loop takes a step for each bit of `b`, so that is made the smaller magnitude. */
    if ((Signed)b < 0) a = -a, b = -b;
    if (a < b) {
        Unsigned held = a;
        a = b, b = held;
    }
    Unsigned product = 0;
    for (;;) {
        Unsigned addend = a;
        for (unsigned bits = (unsigned)b; bits; bits >>= 2, addend += addend) {
            if (bits & 1) product += addend;
            addend += addend;
            if (bits & 2) product += addend;
        }
#if BITS > __INT_WIDTH__
        a <<= __INT_WIDTH__;
        if (b >>= __INT_WIDTH__) continue;
#endif
        return product;
    }
#endif
}

#ifndef DIVIDE
/* One subtraction for each bit of the quotient. */
static inline __attribute__((always_inline)) Unsigned divide_by_bits(Unsigned dividend, Unsigned divisor,
                                                                     Unsigned *rest) {
    Unsigned quotient = 0;
    if (dividend >= divisor) {
        int steps = LEADING_ZEROS(divisor) - LEADING_ZEROS(dividend);
        divisor <<= steps;
        do {
            quotient += quotient;
            if (dividend >= divisor) dividend -= divisor, quotient++;
            divisor >>= 1;
        } while (--steps >= 0);
    }
    *rest = dividend;
    return quotient;
}
#define DIVIDE divide_by_bits
#endif

static inline __attribute__((always_inline)) Unsigned divide(Unsigned dividend, Unsigned divisor, int wants_rest) {
#if BITS > __INT_WIDTH__
    if ((dividend | divisor) <= (Half)-1)
        return wants_rest ? (Half)dividend % (Half)divisor : (Half)dividend / (Half)divisor;
#endif
    while (divisor == 0) HOST(HOST_DIVISION_FAULT, 0, 0, 0);
    Unsigned rest, quotient = DIVIDE(dividend, divisor, &rest);
    return wants_rest ? rest : quotient;
}

static inline Unsigned magnitude(Signed value) { return value < 0 ? -(Unsigned)value : (Unsigned)value; }

Unsigned ROUTINE(udiv)(Unsigned dividend, Unsigned divisor) { return divide(dividend, divisor, 0); }

Unsigned ROUTINE(umod)(Unsigned dividend, Unsigned divisor) { return divide(dividend, divisor, 1); }

Signed ROUTINE(div)(Signed dividend, Signed divisor) {
    Unsigned quotient = ROUTINE(udiv)(magnitude(dividend), magnitude(divisor));
    return (Signed)((dividend ^ divisor) < 0 ? -quotient : quotient);
}

Signed ROUTINE(mod)(Signed dividend, Signed divisor) {
    Unsigned rest = ROUTINE(umod)(magnitude(dividend), magnitude(divisor));
    return (Signed)(dividend < 0 ? -rest : rest);
}
