; Moves within and between files, which truncate or zero-extend, and index arithmetic.
; machines: z32 z24 z16 zv zdsp

#include "../include/test.h"

    begin
; Every register starts as zero.
    .irp register, r1, r7, i0, sp, m0, m1, lr
    expect_address \register, 0
    .endr

    .irp value, 0, 1, -1, 127, 128, 2047, 2048, -2049, 0x8000, MAX, MIN
    on_r1 \value, 99, mov r1, (\value) & MASK
    set r2, \value
    on_r1 \value, 99, mov r1, r2
    .endr
    on_r1 99, 99, mov r1, r1

; Either operand may be far.
    set_far 1234
    with_far mov r1
    expect r1, 1234
    mov r8, r1
    mov r9, r8
    mov i0, r9
    mov r10, i0
    mov r2, r10
    expect r2, 1234

    .irp from, i0, m0, lr
    set r1, -2
    mov \from, r1
    mov r2, \from
    expect r2, POINTER_MASK - 1
    .irp to, i1, m1, lr
    mov \from, -3
    mov \to, \from
    expect_address \to, -3
    mov \to, 0
    .endr
    .endr

    mov i0, 100
    mov m0, -104
    add i0, m0
    expect_address i0, -4
    add i0, 5
    expect_address i0, 1
    add i0, 0x7fff
    expect_address i0, 0x8000
    expect_address m0, -104
    .if GUARDS
    (!p0) add i0, m0
    (!p0) add i0, 1
    (!p0) mov i0, r1
    expect_address i0, 0x8000
    .endif
    pass
