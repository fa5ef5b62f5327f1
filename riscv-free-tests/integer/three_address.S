; The DSP's arithmetic on words, with a destination apart from the sources.
; machines: zdsp

#include "../include/test.h"
    .include "../include/dsp.inc"

    begin
    ternary add, 10, 3, 7
    ternary add, MIN, MAX, 1
    ternary sub, -4, 3, 7
    ternary sub, MAX, MIN, 1
    ternary and, 0x0c, 0x3c, 0x0f
    ternary or, 0x3f, 0x3c, 0x0f
    ternary xor, 0x33, 0x3c, 0x0f
    ternary shl, MIN, 3, 31
    ternary shl, 6, 3, 33
    ternary shr, 1, MIN, 31
    ternary sar, -1, MIN, 31
    ternary sar, -4, -7, 1

    ternary min, -7, 3, -7
    ternary min, MIN, MIN, MAX
    ternary max, 3, 3, -7
    ternary max, MAX, MIN, MAX
    on_r1 7, -7, abs r1, r1
    on_r1 MIN, MIN, abs r1, r1
    set r2, 5
    on_r1 5, 99, abs r1, r2

    of_registers mul, -21, -3, 7
    of_registers mulh, -1, -3, 7
    of_registers mulh, MIN / 2, MIN, MIN
    of_registers mulhu, 6, -3, 7

    set r2, 6
    set r4, -7
    on_r1 142, 100, msu r1, r2, r4
    on_r1 -20, 5, msu r1, r1, r1
    on_r1 -42, 99, mulq r1, r2, r4, 0
    on_r1 -6, 99, mulq r1, r2, r4, 3
    on_r1 -1, 99, mulq r1, r2, r4, 63
    ; A half times a half is a quarter.
    on_r1 0x2000, 0x4000, mulq r1, r1, r1, 15
    on_r1 0x20000000, 0x40000000, mulq r1, r1, r1, 31
    pass
