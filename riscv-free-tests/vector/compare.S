; A scalar comparison writes a predicate, and a lane comparison masks. Only ne holds for NaN.
; machines: z32 zv

#include "../include/test.h"
    .include "../include/vector.inc"

    .macro scalar name, type, holds, a, b
    put v1, \type, \a
    put v2, \type, \b
    fcmp.\name\().\type p1, v1, v2
    .if \holds
    expect_true p1
    .else
    expect_true !p1
    .endif
    .endm

; Whether a condition holds when the first value is less, equal, greater, and a NaN.
    .macro condition name, less, equal, greater, unordered
    .irp type, f32, f64
    scalar \name, \type, \less, -inf, -1
    scalar \name, \type, \equal, -0.0, 0
    scalar \name, \type, \greater, 2, 1
    scalar \name, \type, \unordered, nan, nan
    scalar \name, \type, \unordered, 1, nan
    .endr
    put v1, f32x4, -2, 0, 2, nan
    put v2, f32x4, -1, -0.0, 1, 1
    fcmp.\name\().f32x4 v1, v1, v2
    holds v1, i32x4, -\less, -\equal, -\greater, -\unordered
    put v1, f64x2, -2, 1
    put v2, f64x2, 1, -1
    fcmp.\name\().f64x2 v0, v1, |v2|
    holds v0, i64x2, -\less, -\equal
    put v1, f64x2, 2, nan
    fcmp.\name\().f64x2 v0, v1, v2
    holds v0, i64x2, -\greater, -\unordered
    .endm

    begin
    condition eq, 0, 1, 0, 0
    condition ne, 1, 0, 1, 1
    condition lt, 1, 0, 0, 0
    condition le, 1, 1, 0, 0
    condition gt, 0, 0, 1, 0
    condition ge, 0, 1, 1, 0
    pass
