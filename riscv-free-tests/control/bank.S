; A bank change moves which registers are near, and changes no value.
; machines: z32 z24 z16

#include "../include/test.h"

    begin
    mov r1, 5
    mov r9, 7
    bank 1
    add r9, r1
    expect r9, 12
    mov i0, cell
    st r9, [i0]
    ld r11, [i0]
    expect r11, 12
    bank 1
    neg r15

; The bank stays across calls and jumps, and host calls ignore it.
    call in_bank_one
    expect r9, 13
    host 10
    mov r8, r0
    expect r8, 1
    bank 0
    expect r1, 5
    add r1, r9
    expect r1, 18
    bank 1
    pass

in_bank_one:
    add r9, 1
    ret

    .data
cell:
    .word 0
