; Saturation, and pairs of 16-bit lanes.
; machines: zdsp

#include "../include/test.h"
    .include "../include/dsp.inc"

    begin
    on_r1 127, 128, sat.b r1, r1
    on_r1 -128, -129, sat.b r1, r1
    on_r1 -5, -5, sat.b r1, r1
    on_r1 32767, 32767, sat.h r1, r1
    on_r1 32767, 32768, sat.h r1, r1
    on_r1 -32768, -32769, sat.h r1, r1
    set r2, MIN
    on_r1 -32768, 99, sat.h r1, r2

    of_registers qadd, -4, 3, -7
    of_registers qadd, MAX, MAX, 1
    of_registers qadd, MIN, MIN, -1
    of_registers qsub, 10, 3, -7
    of_registers qsub, MAX, 0, MIN
    of_registers qsub, MIN, MIN, 1

    ; No carry or borrow crosses between the lanes.
    of_registers add.2h, 0x80000001, 0x7fffffff, 0x00010002
    of_registers sub.2h, 0x7fffffff, 0x80000001, 0x00010002
    of_registers qadd.2h, 0x7fff0001, 0x7fffffff, 0x00010002
    of_registers qadd.2h, 0x00038000, 0x00018000, 0x0002ffff
    of_registers qsub.2h, 0x8000ffff, 0x80000001, 0x00010002
    of_registers qsub.2h, 0xffff7fff, 0x00010000, 0x00028000
    of_registers pack, 0xdef05678, 0x12345678, 0x9abcdef0

    ; 2 * 4 + -3 * 5, and then 2^30 twice, which wraps.
    of_registers dot.2h, -7, 0x0002fffd, 0x00040005
    of_registers dot.2h, MIN, 0x80008000, 0x80008000
    set r2, 0x0002fffd
    set r4, 0x00040005
    on_a1 0, -4, 1, 3, mac.2h a1, r2, r4
    pass
