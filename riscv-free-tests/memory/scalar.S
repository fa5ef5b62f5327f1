; Loads and stores of general, index and modify registers and lr.
; machines: z32 z24 z16 zv zdsp
; also: --machine zv -DSPACE

#include "../include/test.h"

; Loads at an offset in the table: with no increment, stepping up and stepping down.
    .macro loaded op, result, offset
    mov i0, table + \offset
    on_r1 \result, 99, \op r1, [i0]
    .irp step, 6, -6
    mov i0, table + \offset - (\step)
    mov m0, \step
    set r1, 99
    \op r1, [i0 += m0]
    expect r1, \result
    expect_symbol i0, table + \offset
    .endr
    .endm

    .macro bytes_are values:vararg
    mov i1, scratch - 1
    mov m1, 1
    .irp value, \values
    IN_SPACE(ld.bu) r2, [i1 += m1]
    expect r2, \value
    .endr
    .endm

; Stores in the middle of twelve bytes of 0xee, and checks its neighbours too.
    .macro stored op, register, values:vararg
    .irp address, [i0], [i0 += m0]
    mov i1, scratch - 1
    mov m1, 1
    mov r2, 0xee
    .rept 12
    IN_SPACE(st.b) r2, [i1 += m1]
    .endr
    mov m0, 4
    mov i0, scratch
    .ifc \address, [i0]
    add i0, m0
    .endif
    IN_SPACE(\op) \register, \address
    expect_symbol i0, scratch + 4
    bytes_are 0xee, 0xee, 0xee, 0xee, \values, 0xee
    .endr
    .endm

    .section DATA
    .balign 16
table:
    .byte 0x01, 0x7f, 0x80, 0xff, 0x11, 0x22, 0x93, 0x44
scratch:
    .zero 12

    begin
    loaded IN_SPACE(ld.b), 0x7f, 1
    loaded IN_SPACE(ld.b), -128, 2
    loaded IN_SPACE(ld.bu), 0x80, 2
    loaded IN_SPACE(ld.bu), 0xff, 3
    loaded IN_SPACE(ld.h), 0x7f01, 0
    loaded IN_SPACE(ld.h), -128, 2
    loaded IN_SPACE(ld.hu), 0xff80, 2
; A 24-bit word ignores its fourth byte.
    loaded IN_SPACE(ld), 0x44932211, 4

    .irp register, i2, m1, lr
    mov i0, table + 4
    IN_SPACE(ld) \register, [i0]
    expect_address \register, 0x44932211
    mov m0, -4
    IN_SPACE(ld) \register, [i0 += m0]
    expect_address \register, 0xff807f01
    expect_symbol i0, table
    .endr

    set r1, 0x44932211
    stored st.b, r1, 0x11
    stored st.h, r1, 0x11, 0x22
    .if BITS == 16
    stored st, r1, 0x11, 0x22
    .elseif BITS == 24
    stored st, r1, 0x11, 0x22, 0x93, 0xff
    set r1, 0x732211
    stored st, r1, 0x11, 0x22, 0x73, 0
    .else
    stored st, r1, 0x11, 0x22, 0x93, 0x44
    .endif

    mov i2, r1
    mov lr, r1
    .irp register, i2, lr
    .if POINTER_BITS == 16
    stored st, \register, 0x11, 0x22
    .else
    stored st, \register, 0x11, 0x22, 0x93, 0x44
    .endif
    .endr
    mov m1, -5
    mov i0, scratch
    mov m0, 4
    IN_SPACE(st) m1, [i0 += m0]
    IN_SPACE(ld) i1, [i0]
    expect_address i1, -5
    mov i0, scratch
    IN_SPACE(st) m0, [i0]
    bytes_are 4, 0

; A load into its own index register keeps the loaded value, and a store of it stores the old one.
    mov i0, table
    mov m0, 4
    IN_SPACE(ld) i0, [i0 += m0]
    expect_address i0, 0x44932211
    mov i0, scratch
    IN_SPACE(st) i0, [i0 += m0]
    IN_SPACE(ld) i1, [i0]
    expect_symbol i1, scratch
    mov i0, table
    IN_SPACE(ld) m0, [i0 += m0]
    expect_address m0, 0x44932211
    expect_symbol i0, table + 4

; A false guard suppresses the access, the increment and any fault.
    .if GUARDS
    mov i0, 0
    mov m0, 1
    (!p0) IN_SPACE(ld) r1, [i0 += m0]
    (!p0) IN_SPACE(st) r1, [i0 += m0]
    expect_address i0, 0
    .endif

#ifdef SPACE
; The spaces are apart.
    mov i0, table
    mov r1, 0x55
    st r1, [i0]
    ld.s11 r2, [i0]
    expect r2, 0xff807f01
#endif
    pass
