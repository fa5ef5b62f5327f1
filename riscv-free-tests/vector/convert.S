; Conversions round to nearest even. Those to integers truncate and saturate, and NaN gives 0.
; machines: z32 zv

#include "../include/test.h"
    .include "../include/vector.inc"

    .macro converted to, from, result, value
    put v1, \from, \value
    fcvt.\to\().\from v1, v1
    holds v1, \to, \result
    .endm

    .macro to_float to, sources:vararg
    .irp from, \sources
    put v1, \from, 3, 6, 12, 5
    scaled fcvt.\to\().\from, \to, v1
    .endr
    .endm

    begin
    to_float f32, f64, i32, u32
    to_float f64, f32, i32, u32
    to_float f32x2, f64x2
    to_float f32x4, i32x4, u32x4
    to_float f64x2, f32x2, i32x2, u32x2

    converted f32, i32, 16777216, 16777217
    converted f32, i32, 16777220, 16777219
    converted f32, i32, -2147483648, 0x80000000
    converted f32, u32, 4294967296, 0xffffffff
    converted f64, i32, -1, 0xffffffff
    converted f64, u32, 4294967295, 0xffffffff
    converted f32x4, u32x4, "2147483648, 0, 1, 4294967296", "0x80000000, 0, 1, -1"
    converted f32, f64, 16777216, 16777217
    converted f32, f64, inf, 1e39
    converted f32, f64, -0.0, -1e-60

    put v1, i32, 0xff800001
    fcvt.f64.f32 v0, v1
    holds v0, i64, 0x7ff8000000000000
    put v1, i64, -1
    fcvt.f32.f64 v0, v1
    holds v0, i32, 0x7fc00000

    .irp from, f32, f64
    converted i32, \from, -2, -2.75
    converted i32, \from, 0x7fffffff, 2147483648
    converted i32, \from, 0x80000000, -inf
    converted i32, \from, 0, nan
    converted u32, \from, 2, 2.75
    converted u32, \from, 0x80000000, 2147483648
    converted u32, \from, 0xffffffff, 4294967296
    converted u32, \from, 0, -1
    converted u32, \from, 0, nan
    .endr
    converted i32, f64, 2147483646, 2147483646.5
    converted i32x4, f32x4, "-1, 0x7fffffff, 0, 8388607", "-1.5, inf, nan, 8388607.5"
    converted u32x4, f32x4, "0, 0xffffffff, 0, 0xc0000000", "-1.5, inf, nan, 3221225472"
    converted i32x2, f64x2, "0x80000000, 7", "-3e9, 7.9"
    converted u32x2, f64x2, "3000000000, 0", "3e9, -7.9"
    pass
