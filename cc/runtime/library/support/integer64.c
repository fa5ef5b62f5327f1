/* Integer routines for 64 bits. */
#include <stdint.h>

typedef uint64_t Unsigned;
typedef int64_t Signed;
typedef uint32_t Half;
#define BITS 64
#define MODE di
#define LEADING_ZEROS __builtin_clzll

#if __INT_WIDTH__ == 32 && defined __Z_HAS_DIVU && defined __Z_HAS_MUL
/* One step of Knuth's algorithm D in base 2^16. The divisor's top bit is set, and `*rest` is below it. */
static inline __attribute__((always_inline)) uint32_t next_digit(uint32_t *rest, uint32_t brought_down,
                                                                 uint32_t divisor) {
    uint32_t digit = *rest / (divisor >> 16);
    uint32_t left = (*rest - digit * (divisor >> 16)) << 16 | brought_down, owed = digit * (divisor & 0xffff);
    /* The estimate is at most two too high. */
    if (left < owed) {
        digit--;
        left += divisor;
        if (left >= divisor && left < owed) digit--, left += divisor;
    }
    *rest = left - owed;
    return digit;
}

static inline __attribute__((always_inline)) uint64_t divide_by_digits(uint64_t dividend, uint64_t divisor,
                                                                       uint64_t *rest) {
    uint32_t high = (uint32_t)(dividend >> 32), upper_quotient = 0, top = (uint32_t)(divisor >> 32);
    int shift = __builtin_clz(top ? top : (uint32_t)divisor);
    uint64_t scaled;
    uint32_t leading;
    if (top) {
        if (dividend < divisor) return *rest = dividend, 0;
        leading = (uint32_t)(divisor << shift >> 32);
        scaled = dividend >> 1;
    } else {
        if (high >= (uint32_t)divisor) {
            upper_quotient = high / (uint32_t)divisor;
            high -= upper_quotient * (uint32_t)divisor;
        }
        leading = (uint32_t)divisor << shift;
        scaled = ((uint64_t)high << 32 | (uint32_t)dividend) << shift;
    }
    uint32_t left = (uint32_t)(scaled >> 32);
    uint32_t quotient = next_digit(&left, (uint32_t)scaled >> 16, leading) << 16;
    quotient |= next_digit(&left, (uint32_t)scaled & 0xffff, leading);
    if (!top) {
        *rest = left >> shift;
        return (uint64_t)upper_quotient << 32 | quotient;
    }
    /* Only the divisor's leading word was used, so this is right or one too high. */
    quotient >>= 31 - shift;
    quotient -= quotient != 0;
    *rest = dividend - quotient * divisor;
    if (*rest >= divisor) *rest -= divisor, quotient++;
    return quotient;
}
#define DIVIDE divide_by_digits
#endif

#include "support/integer.h"
