/* Unsigned integers wide enough to convert any double to or from decimal exactly. */
#ifndef NUMBER_BIGNUM_H
#define NUMBER_BIGNUM_H

#include <stdbool.h>
#include <stdint.h>

/* The widest is a number of 769 digits, scaled up so that it leaves 64 bits when divided by 5^1093. */
enum { LIMB_BITS = 16, MOST_LIMBS = 172 };

typedef struct {
    int size; /* the highest limb is not zero */
    uint16_t limbs[MOST_LIMBS];
} Bignum;

void __z_bignum_set(Bignum *, uint64_t);
void __z_bignum_multiply_add(Bignum *, unsigned factor, unsigned addend);
void __z_bignum_shift_left(Bignum *, int bits);

/* Gives the remainder. */
unsigned __z_bignum_divide(Bignum *, unsigned divisor);

static inline void trim(Bignum *number) {
    while (number->size > 0 && number->limbs[number->size - 1] == 0) number->size--;
}

#endif
