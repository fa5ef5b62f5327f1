; Bundles: parts read before any writes, and are timed as one instruction.
; machines: include/dsp.toml

#include "../include/timing.h"

words:
    .word 10, 11, 12, 13
    .section .slow, "aw"
slow:
    .word 20, 21

    begin
    mov m0, 4

    ; All parts read the old values, of registers and of memory.
    mov r1, 1
    mov r2, 2
    takes 1, mov r1, r2 || mov r2, r1
    expect r1, 2
    expect r2, 1
    mov i0, words
    st r1, [i0] || ld r2, [i0] || add r1, 5
    expect r2, 10
    ld r2, [i0]
    expect r2, 2

    ; Each part has its own guard, which sees the old predicate.
    set_true
    cmp.ne p0, r0, r0 || (p0) mov r1, 8 || (!p0) ld r2, [i0], m0
    expect r1, 8
    expect_symbol i0, words

    ; It waits for the registers of every part, and each result has its own part's latency.
    timed
    mul r1, r1                          ; starts at 0
    add r2, 1 || st r1, [i0]            ; 3
    took 4
    timed
    mul r1, r1 || ld r2, [i0], m0       ; 0
    mov i1, i0                          ; 1
    add r2, 1                           ; 2
    add r1, 1                           ; 3
    took 4

    ; Far operands, long immediates and wait states add up.
    takes 1 + 3 * FAR, mov r8, r9 || add r1, r10
    takes 1 + 2 * LONG, mov r1, 5000 || mov r2, 6000
    mov i1, slow
    mov i2, slow + 4
    takes LOAD + 2 * 5, ld r1, [i1] || ld r2, [i2]
    expect r1, 20
    expect r2, 21

    ; What follows the issue overlaps, and the longest counts.
    timed
    div r1, r1 || jmp 1f
1:  took DIVIDE
    timed
    bank 0 || jmp 1f
1:  took 1 + BRANCH
    timed
    bank 0 || blt r1, 0, wrong
    took 1 + SWITCH

    ; The parts of a bundle that changes the bank are in the old one.
    timed
    bank 1 || mov r1, 3
    bank 0
    took 2 * (1 + SWITCH)
    expect r1, 3

    ; A call returns to the end of its bundle, and a loop's body starts there.
    mov r1, 0
    call leaf || add r1, 1
    expect r1, 1
    timed
    loop 4, 1f || add r1, 10
    add r1, 1 || ld r2, [i0] || st r1, [i0]     ; 1, 3, 5, 7: each load waits for the one before
1:  took 7 + LOAD
    expect r1, 15
    expect r2, 13

    ; The line may end in the middle of a bundle.
    timed
    mov r1, 4 ||
    mov r2, 1 || 0                      ; This is the operator.
    took 1
    expect r2, 1
    pass

wrong:
    fail
leaf:
    ret
