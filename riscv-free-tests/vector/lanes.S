; Integer lanes, and moving values into and out of lanes.
; machines: z32 zv

#include "../include/test.h"
    .include "../include/vector.inc"

    .macro lanewise op, result:vararg
    \op v0, v1, v2
    holds v0, i32x4, \result
    (!p0) \op v0, v0, v0
    holds v0, i32x4, \result
    vmov v3, v1
    \op v3, v3, v2
    holds v3, i32x4, \result
    .endm

    begin
    holds v15, i32x4, 0, 0, 0, 0
    put v1, i32x4, -1, MAX, MIN, 12
    put v2, i32x4, 1, 1, 31, 34
    lanewise vadd, 0, MIN, MIN + 31, 46
    lanewise vsub, -2, MAX - 1, MIN - 31, -22
    lanewise vmul, -1, MAX, MIN, 408
    lanewise vand, 1, 1, 0, 0
    lanewise vor, -1, MAX, MIN + 31, 46
    lanewise vxor, -2, MAX - 1, MIN + 31, 46
    lanewise vshl, -2, -2, 0, 48
    lanewise vshr, MAX, MAX >> 1, 1, 3
    lanewise vsar, -1, MAX >> 1, -1, 3
    vneg v0, v1
    holds v0, i32x4, 1, -MAX, MIN, -12
    vnot v0, v1
    holds v0, i32x4, 0, MIN, MAX, -13

    mov r4, -7
    splat.i32 v0, r4
    holds v0, i32x4, -7, -7, -7, -7
    .irp lane, 0, 1, 2, 3
    mov r4, 10 + \lane
    insert.i32 v0, r4, \lane
    extract.i32 r5, v0, \lane
    expect r5, 10 + \lane
    .endr
    holds v0, i32x4, 10, 11, 12, 13

    put v1, f32x4, 1, 2, 3, 4
    extract.f32 v2, v1, 2
    holds v2, f32, 3
    insert.f32 v1, v1, 3
    holds v1, f32x4, 1, 2, 3, 1
    splat.f32 v2, v2
    holds v2, f32x4, 3, 3, 3, 3
    put v1, f64x2, 5, 6
    extract.f64 v2, v1, 1
    holds v2, f64, 6
    splat.f64 v3, v1
    holds v3, f64x2, 5, 5
    insert.f64 v3, v2, 0
    holds v3, f64x2, 6, 5
    pass
