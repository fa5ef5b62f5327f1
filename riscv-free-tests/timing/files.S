; A further register file: two accumulators of 40 bits.
; machines: include/dsp.toml

#include "../include/timing.h"

    begin
    ; They start as zero, hold 40 bits, and wrap there: 2^20 * 2^19 is the sign bit.
    mov r1, 1 << 20
    mov r2, 1 << 19
    amac a0, r1, r2
    aget r3, a0, 32
    expect r3, -128
    aget r3, a1, 0
    expect r3, 0
    aset a1, a0
    amac a0, r1, r2
    aget r3, a0, 8
    expect r3, 0

    ; In memory one takes eight bytes, filled with its sign.
    mov i0, cell
    mov m0, 4
    ast a1, [i0]
    ald a0, [i0], m0
    ld r1, [i0]
    expect r1, -128
    aget r3, a0, 16
    expect r3, -(1 << 23)

    ; Each is timed as a register of its own, and is never far.
    forwards MULTIPLY, "amac a0, r1, r2", "aget r3, a0, 0"
    timed
    amac a0, r1, r2         ; starts at 0
    amac a1, r1, r2         ; 1
    amac a0, r1, r2         ; 3
    took 3 + MULTIPLY
    timed
    bank 1
    aset a0, r8
    bank 0
    took 1 + 2 * (1 + SWITCH)
    pass
