; Late operands. `mac` has a latency of 3, and needs its sum two cycles after it starts.
; machines: include/dsp.toml

#include "../include/timing.h"

    begin
    mov r1, 0
    mov r2, 3
    timed
    mac r1, r2, r2          ; starts at 0
    mac r1, r2, r2          ; 1
    mac r1, r2, r2          ; 2
    took 2 + MULTIPLY
    expect r1, 27

    ; Its other operands are not late, even where one is the same register.
    timed
    mul r2, r2              ; 0
    mac r1, r2, r2          ; 3
    took 3 + MULTIPLY
    timed
    mac r1, r2, r2          ; 0
    mac r1, r1, r2          ; 3
    took 3 + MULTIPLY

    ; Nor is the sum early for anything else.
    forwards MULTIPLY, "mac r1, r2, r2", "add r1, 1"

    ; It helps after any instruction.
    mov i0, cell
    timed
    ld r1, [i0]             ; 0
    mac r1, r2, r2          ; 1
    took 1 + MULTIPLY

    ; A bundle waits in full if another part needs the register on time.
    timed
    mac r1, r2, r2                      ; 0
    mac r1, r2, r2 || st r1, [i0]       ; 3
    took 3 + MULTIPLY
    pass
