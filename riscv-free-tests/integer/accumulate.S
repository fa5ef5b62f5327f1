; Accumulators of 64 bits, each given as its high word and its low one.
; machines: zdsp

#include "../include/test.h"
    .include "../include/dsp.inc"

    begin
    set r2, -7
    on_a1 -1, -7, 1, 2, mov a1, r2
    on_a1 -1, MIN, 1, 2, mov a1, -0x80000000
    set_wide a3, 3, -4
    on_a1 3, -4, 1, 2, mov a1, a3

    set r4, MIN
    on_a1 3, MIN, 1, 2, mpy a1, r2, r4
    on_a1 MIN / 2, 0, 1, 2, mpy a1, r4, r4
    on_a1 5, 0, 1, MIN, mac a1, r2, r4
    on_a1 MIN, 48, MAX, -1, mac a1, r2, r2
    on_a1 0, -48, 1, 1, msu a1, r2, r2

    on_a1 5, 1, 1, 5, add a1, a3
    on_a1 3, 0, 1, MIN, add a1, a1
    on_a1 0, -2, 1, 5, add a1, r2
    on_a1 2, 1, 1, -1, add a1, 2
    on_a1 -3, 9, 1, 5, sub a1, a3
    on_a1 2, 6, 1, -1, sub a1, r2
    on_a1 0, -1, 1, 1, sub a1, 2
    ; a3 is 2^34 - 4, and a quarter of it is 2^32 - 1.
    on_a1 2, 4, 1, 5, add a1, a3, 2
    on_a1 0, 6, 1, 5, sub a1, a3, 2
    on_a1 MAX, -1, MIN, 0, add a1, a1, 63

    set r4, 4
    on_a1 0x18, 0x10, 1, MIN + 1, shl a1, r4
    on_a1 2, 0, 1, 1, shl a1, 33
    on_a1 -1, 0xf0000002, -1, 0x20, sar a1, r4
    on_a1 -1, -2, MIN, 0, sar a1, 62

    set_wide a0, 0x12, 0x3456789a
    on_r1 0x23456789, 99, ext r1, a0, r4
    on_r1 0x1234, 99, ext r1, a0, 24
    on_r1 0x3456789a, 99, ext.r r1, a0, 0
    on_r1 0x12345679, 99, ext.r r1, a0, 8
    on_r1 0x1234, 99, ext.r r1, a0, 24
    on_r1 0x12345678, 99, ext.s r1, a0, 8
    on_r1 MAX, 99, ext.s r1, a0, 4
    on_r1 0x12345679, 99, ext.rs r1, a0, 8
    on_r1 0x48d1, 99, ext.sh r1, a0, 22
    on_r1 32767, 99, ext.sh r1, a0, 21
    on_r1 0x91a, 99, ext.rsh r1, a0, 25

    ; A half goes up, which may be what saturates.
    mov a0, -3
    on_r1 -1, 99, ext.r r1, a0, 1
    on_r1 -2, 99, ext.sh r1, a0, 1
    mov a0, 65535
    on_r1 32767, 99, ext.rsh r1, a0, 1
    set_wide a0, 0, -1
    on_r1 MAX, 99, ext.rs r1, a0, 1
    set_wide a0, -2, 0
    on_r1 MIN, 99, ext.s r1, a0, 1
    on_r1 -32768, 99, ext.rsh r1, a0, 1
    pass
