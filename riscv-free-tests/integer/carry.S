; The carry: set by an addition that overflows or a subtraction that borrows, and by nothing else.
; machines: z32 z24 z16 zv zdsp

#include "../include/test.h"

    .macro set_carry value
    set r4, -1
    addc r4, \value
    .endm

    .macro expect_carry value
    mov r4, 0
    adc r4, 0
    expect r4, \value
    .endm

    .macro carrying op, result, out, a, b, in
    .irp source, r2, (\b) & MASK
    set r2, \b
    set r1, \a
    set_carry \in
    \op r1, \source
    expect r1, \result
    expect_carry \out
    .endr
    set_far (\b) & MASK
    set r1, \a
    set_carry \in
    with_far \op r1
    expect r1, \result
    expect_carry \out
    .if (\a) == (\b)
    set r1, \a
    set_carry \in
    \op r1, r1
    expect r1, \result
    expect_carry \out
    .endif
    .if GUARDS
    set r1, \a
    set_carry \in
    (!p0) \op r1, r2
    expect r1, \a
    expect_carry \in
    .endif
    .endm

    begin
    expect_carry 0
    ;             result, out, a, b, in
    carrying addc, 3, 0, 1, 2, 1
    carrying addc, 0, 1, -1, 1, 0
    carrying addc, 0, 1, MIN, MIN, 1
    carrying addc, MIN, 0, MAX, 1, 0
    carrying adc, 4, 0, 1, 2, 1
    carrying adc, -1, 0, -1, 0, 0
    carrying adc, 0, 1, -1, 0, 1
    carrying adc, -1, 1, -1, -1, 1
    carrying adc, -1, 0, MAX, MAX, 1
    carrying subc, 1, 0, 3, 2, 1
    carrying subc, -1, 1, 2, 3, 0
    carrying subc, 0, 0, 5, 5, 1
    carrying subc, MAX, 0, MIN, 1, 0
    carrying sbc, 0, 0, 3, 2, 1
    carrying sbc, -1, 1, 5, 5, 1
    carrying sbc, 0, 0, 5, 5, 0
    carrying sbc, 0, 1, 0, -1, 1

    .irp kept, 0, 1
    set_carry \kept
    set r1, -1
    add r1, 1
    sub r1, 1
    shl r1, 1
    neg r1
    add i0, -1
    cmp.ltu p0, r1, 5
    expect_carry \kept
    .endr
    pass
