/* Arithmetic between a big number and one limb. */
#include "number/bignum.h"

void __z_bignum_set(Bignum *number, uint64_t value) {
    for (number->size = 0; value; value >>= LIMB_BITS) number->limbs[number->size++] = (uint16_t)value;
}

void __z_bignum_multiply_add(Bignum *number, unsigned factor, unsigned addend) {
    uint32_t carry = addend;
    for (int i = 0, size = number->size; i < size; i++, carry >>= LIMB_BITS) {
        carry += (uint32_t)number->limbs[i] * factor;
        number->limbs[i] = (uint16_t)carry;
    }
    if (carry) number->limbs[number->size++] = (uint16_t)carry;
}

void __z_bignum_shift_left(Bignum *number, int bits) {
    int whole = (int)((unsigned)bits / LIMB_BITS);
    __z_bignum_multiply_add(number, 1u << (unsigned)bits % LIMB_BITS, 0);
    if (whole == 0 || number->size == 0) return;
    for (int i = number->size - 1; i >= 0; i--) number->limbs[i + whole] = number->limbs[i];
    for (int i = 0; i < whole; i++) number->limbs[i] = 0;
    number->size += whole;
}

unsigned __z_bignum_divide(Bignum *number, unsigned divisor) {
    uint32_t rest = 0;
    for (int i = number->size - 1; i >= 0; i--) {
        rest = rest << LIMB_BITS | number->limbs[i];
        number->limbs[i] = (uint16_t)(rest / divisor);
        rest -= (uint32_t)number->limbs[i] * divisor;
    }
    trim(number);
    return (unsigned)rest;
}
