; Jumps with conditions, with meanings, and with penalties of their own.
; machines: include/dsp.toml

#include "../include/timing.h"

    begin
    mov r1, -1
    mov r2, 1

    ; One cycle if it is not taken, and the machine's penalty more if it is, even to the next instruction.
    timed
    blt r2, r1, wrong
    took 1
    timed
    blt r1, r2, 1f
1:  took 1 + BRANCH

    ; Its operands can be long or far, and it waits for them.
    timed
    blt r2, -5000, wrong
    took 1 + LONG
    mov r8, 0
    timed
    blt r2, r8, wrong
    took 1 + FAR
    timed
    mul r2, r2              ; starts at 0
    blt r2, 0, wrong        ; 3
    took 4

    ; It needs both its guard and its condition.
    set_true
    timed
    (!p0) blt r1, r2, wrong
    (p0) blt r2, r1, wrong
    (p0) blt r1, r2, 1f
    fail
1:  took 3 + BRANCH

    ; `taken` replaces the penalty.
    timed
    bnez r2, 1f
    fail
1:  took 1 + 5
    mov i1, 1f
    timed
    bnez r2, i1
    fail
1:  took 1 + 5
    timed
    call leaf
    took (1 + BRANCH) + (1 + 4)

    ; A meaning happens whether or not the jump is taken, `when` sees the old value, and the result has its latency.
    mov r1, 3
    mov r2, 0
    timed
1:  add r2, 1               ; 0, 2, 5
    djnz r1, 1b             ; 1, 4, 7
    took 7 + MULTIPLY
    expect r1, 0
    expect r2, 3

    ; Under a false guard it does not.
    set_true
    (!p0) djnz r1, wrong
    expect r1, 0
    pass

wrong:
    fail
leaf:
    ret
