; A vector load zeroes the rest of its register, and a store writes only its bytes.
; machines: z32 zv
; also: --machine zv -DSPACE

#include "../include/test.h"
    .include "../include/vector.inc"

    .section DATA
    .balign 16
cells:
    .long 1, 0x7f800001, 3, 4
blank:
    .zero 16

    .macro sized bytes, type, stored:vararg
    put v1, i32x4, 9, 9, 9, 9
    mov i2, cells
    IN_SPACE(ld.\bytes) v1, [i2]
    holds v1, \type, 1, 0x7f800001, 3, 4
    mov i2, blank
    mov m2, -16
    IN_SPACE(ld.\bytes) v2, [i2 += m2]
    holds v2, \type, 1, 0x7f800001, 3, 4
    expect_symbol i2, cells

    put v3, i32x4, 9, 9, 9, 9
    mov m2, 16
    .irp address, [i2 += m2], [i2]
    mov i3, blank
    IN_SPACE(st.16\()) v3, [i3]
    IN_SPACE(st.\bytes) v1, \address
    IN_SPACE(ld.16\()) v0, [i3]
    holds v0, i32x4, \stored
    .endr
    .endm

    begin
    sized 4, i32, 1, 9, 9, 9
    sized 8, i32x2, 1, 0x7f800001, 9, 9
    sized 16, i32x4, 1, 0x7f800001, 3, 4
    pass
