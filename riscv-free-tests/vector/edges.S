; Rounding ties, signed zeros, infinities and NaNs, bit for bit.
; machines: z32 zv

#include "../include/test.h"
    .include "../include/vector.inc"

    .set NAN32, 0x7fc00000
    .set NAN64, 0x7ff8000000000000

; An operation on bit patterns, at one precision.
    .macro bits width, op, result, a, b
    put v1, i\width, \a
    put v2, i\width, \b
    \op v0, v1, v2
    holds v0, i\width, \result
    .endm

    .macro edges width, fraction, nan
    .set SIGN, 1 << (\width - 1)
    .set INFINITY, (SIGN - 1) >> \fraction << \fraction
    .set ONE, INFINITY >> (\fraction + 1) << \fraction
    .set HALF_STEP, ONE - ((\fraction + 1) << \fraction)
    .set ODD_NAN, SIGN + INFINITY + 1

; Ties go to the even neighbour, among subnormals too.
    bits \width, fadd.f\width, ONE, ONE, HALF_STEP
    bits \width, fadd.f\width, ONE + 2, ONE + 1, HALF_STEP
    bits \width, fmul.f\width\().d2, 0, 1, ONE
    bits \width, fmul.f\width\().d2, 2, 3, ONE
    bits \width, fmul.f\width\().x2, INFINITY, INFINITY - 1, ONE

    bits \width, fadd.f\width, 0, 0, SIGN
    bits \width, fadd.f\width, SIGN, SIGN, SIGN
    bits \width, fsub.f\width, 0, ONE, ONE
    bits \width, fdiv.f\width, SIGN + INFINITY, ONE, SIGN

; Arithmetic gives one NaN.
    bits \width, fadd.f\width, \nan, ODD_NAN, ONE
    bits \width, fsub.f\width, \nan, INFINITY, INFINITY
    bits \width, fmul.f\width, \nan, INFINITY, 0
    bits \width, fdiv.f\width, \nan, 0, 0
    bits \width, fmin.f\width, \nan, ODD_NAN, ODD_NAN
    bits \width, fmax.f\width, \nan, ODD_NAN, ODD_NAN
    put v1, i\width, SIGN + ONE
    fsqrt.f\width v0, v1
    holds v0, i\width, \nan
    put v1, i\width, SIGN
    fsqrt.f\width v0, v1
    holds v0, i\width, SIGN

    bits \width, fmin.f\width, ONE, ODD_NAN, ONE
    bits \width, fmax.f\width, ONE, ONE, ODD_NAN
    bits \width, fmin.f\width, SIGN, 0, SIGN
    bits \width, fmin.f\width, SIGN, SIGN, 0
    bits \width, fmax.f\width, 0, 0, SIGN
    bits \width, fmax.f\width, 0, SIGN, 0

; Moves and sign modifiers keep every bit.
    put v1, i\width, ODD_NAN
    fmov.f\width v0, v1
    holds v0, i\width, ODD_NAN
    fmov.f\width v0, -v1
    holds v0, i\width, INFINITY + 1

; With u the step after 1, (1 + u)(1 + u) rounds to 1 + 2u before the addition. Fused, it would leave u * u.
    put v1, i\width, ONE + 1
    put v2, i\width, ONE + 2
    fmad.f\width v0, v1, v1, -v2
    holds v0, i\width, 0
    .endm

    begin
    edges 32, 23, NAN32
    edges 64, 52, NAN64
    pass
