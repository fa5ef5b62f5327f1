; Float arithmetic at every type, with each scale and sign modifier.
; machines: z32 zv

#include "../include/test.h"
    .include "../include/vector.inc"

    .macro two op, type, a, b
    put v1, \type, \a
    put v2, \type, \b
    scaled \op\().\type, \type, v1, v2
    \op\().\type v2, v1, v2
    holds v2, \type, 3, 6, 12, 5
    .endm

    begin
    .irp type, f32, f64, f32x4, f64x2
    two fadd, \type, "1, -2, 11.5, 5", "2, 8, 0.5, 0"
    two fsub, \type, "1, 8, 12.5, 0", "-2, 2, 0.5, -5"
    two fmul, \type, "1.5, -2, 48, 5", "2, -3, 0.25, 1"
    two fdiv, \type, "6, -3, 3, 35", "2, -0.5, 0.25, 7"
    two fmin, \type, "3, 7, nan, 5", "4, 6, 12, inf"
    two fmax, \type, "3, nan, -13, 5", "-4, 6, 12, nan"

    put v1, \type, 9, 36, 144, 25
    scaled fsqrt.\type, \type, v1
    put v1, \type, 3, 6, 12, 5
    scaled fmov.\type, \type, v1
    put v1, \type, 2, -2, 5, 0
    put v2, \type, 2, 3, 2, 9
    put v3, \type, -1, 12, 2, 5
    scaled fmad.\type, \type, v1, v2, v3
    fmad.\type v1, v1, v1, v1
    holds v1, \type, 6, 2, 30, 0

; The absolute value comes before the negation.
    put v1, \type, -3, 6, -12, 5
    fmov.\type v0, -v1
    holds v0, \type, 3, -6, 12, -5
    fmov.\type v0, |v1|
    holds v0, \type, 3, 6, 12, 5
    fmov.\type v0, -|v1|
    holds v0, \type, -3, -6, -12, -5
    fmul.\type\().x2 v15, -v1, |v1|
    holds v15, \type, 18, -72, 288, -50
    holds v0, \type, -3, -6, -12, -5
    .endr
    pass
