; Each class's latency, and what waits for a result.
; machines: z32
; also: --machine include/odd.toml -DODD

#include "../include/timing.h"

    begin
    mov i0, cell
    mov r2, 1
    mov i3, 0

    takes 0
    .irp op, add, sub, and, or, xor, shl, shr, sar, rol, addc, adc, subc, sbc, mov
    takes 1, \op r1, r2
    .endr
    .irp op, neg, not, clz, sext.b, sext.h, zext.b, zext.h
    takes 1, \op r1
    .endr
    .irp op, mul, mulh, mulhu
    takes MULTIPLY, \op r1, r2
    .endr
    takes MULTIPLY, mac r1, r2, r2
    takes MULTIPLY, vmul v0, v1, v2
    .irp op, div, divu, rem, remu
    takes DIVIDE, \op r1, r2
    .endr
    takes DIVIDE, fdiv.f64 v0, v1, v2
    takes DIVIDE, fsqrt.f32x4 v0, v1
    .irp op, fadd.f32, fsub.f64, fmul.f32x4.x2, fmin.f64x2, fmax.f32, fcmp.lt.f32x4
    takes FLOAT, \op v0, -v1, |v2|
    .endr
    takes FLOAT, fmad.f32 v0, v1, v2, v3
    takes FLOAT, fcvt.i32.f32 v0, v1
    takes 1, fmov.f32 v0, -v1
    takes 1, vadd v0, v1, v2
    takes LOAD, ld.16 v0, [i0]
    .irp register, i1, m1, lr
    takes LOAD_ADDRESS, ld \register, [i0]
    takes TRANSFER, mov \register, r2
    takes 1, mov r1, \register
    takes 1, mov \register, i0
    takes 1, mov \register, 0
    .endr
    takes TRANSFER, splat.i32 v0, r2
    takes TRANSFER, insert.i32 v0, r2, 1
    takes TRANSFER, extract.i32 r1, v0, 1
    takes 1, st r1, [i0 += m0]
    st i0, [i0]

; Reading, writing again, storing, and guarding on a result all wait for it.
    forwards LOAD, "ld r1, [i0]", "add r3, r1"
    forwards LOAD, "ld r1, [i0]", "mov r1, 0"
    forwards LOAD, "ld r1, [i0]", "st r1, [i0]"
    forwards MULTIPLY, "mul r1, r2", "cmp.eq p1, r2, r1"
    forwards LOAD_ADDRESS, "ld i1, [i0]", "st i0, [i1]"
    forwards TRANSFER, "mov m1, r2", "add i3, m1"
    forwards FLOAT, "fadd.f32 v0, v1, v2", "vmov v3, v0"
    forwards FLOAT, "fcmp.eq.f32 p1, v1, v2", "(p1) nop"
    forwards FLOAT, "fcmp.eq.f32 p1, v1, v2", "(!p1) nop"
    forwards 1, "addc r1, r2", "adc r3, r2"

; An incremented index register is ready after one cycle, unless it is also loaded.
    timed
    ld r1, [i0 += m0]
    ld r3, [i0 += m0]
    took 1 + LOAD
    forwards LOAD_ADDRESS, "ld i0, [i0 += m0]", "add i0, 0"

; An immediate is not a register, whatever its bits.
    timed
    ld r1, [i0]
    add r3, 1
    took LOAD

; A false guard changes no timing.
    set_true
    forwards MULTIPLY, "(!p0) mul r1, r2", "add r3, r1"
    takes DIVIDE, (!p0) div r1, r2

; A division holds the pipeline, and other results overlap.
    timed
    div r1, r2
    nop
    took DIVIDE + 1
    timed
    mul r1, r2
    mul r3, r2
    took 1 + MULTIPLY
    pass
