; Far operands, long immediates, bank switches and taken jumps.
; machines: z32
; also: --machine include/odd.toml -DODD

#include "../include/timing.h"

    .set LARGEST, (1 << (IMMEDIATE_BITS - 1)) - 1

    begin
    takes 1 + FAR, add r1, r8
    takes 1 + FAR, mov r8, r1
    takes 1 + 2 * FAR, mov r8, r16
    takes 2 * FAR + MULTIPLY, mac r1, r8, r8
    takes 1 + FAR, (!p0) add r1, r31

    takes 1, add r1, LARGEST
    takes 1, add r1, -LARGEST - 1
    takes 1 + LONG, add r1, LARGEST + 1
    takes 1 + LONG, add r1, -LARGEST - 2
    takes 1, mov r1, 0xffffffff
    takes 1 + LONG, mov r1, MIN
    takes 1 + LONG, (!p0) mov m0, 0x10000
    takes 1 + FAR + LONG, mov r8, 0x10000

; A symbol's address is long however small it is. A distance is an ordinary number.
    takes 1 + LONG, mov i1, _start
    takes 1, mov r1, 2f - 1f
1:  nop
2:

; The penalties come after the wait for operands, and before the latency.
    mov i0, cell
    timed
    ld r1, [i0]
    add r1, r8
    took LOAD + FAR + 1
    takes LONG + MULTIPLY, mul r1, 0x10000

    takes 1 + SWITCH, bank 0
    timed
    bank 1
    add r8, r9
    add r8, r1
    bank 0
    took 2 * (1 + SWITCH) + 2 + FAR

    timed
    jmp 1f
1:  took 1 + BRANCH
    takes 1, (!p0) jmp _start
    takes 1, (!p0) call _start
    takes 1, (!p0) ret
    timed
    (p0) jmp 1f
    .zero 2000
1:  took 1 + BRANCH
    takes 2 * (1 + BRANCH), call distant
    mov i1, distant
    takes 2 * (1 + BRANCH), call i1

; A jump waits for its register, and a result matures while one is taken.
    mov r1, 1f
    timed
    mov lr, r1
    ret
1:  took TRANSFER + 1 + BRANCH
    timed
    mul r1, r2
    jmp 1f
1:  add r1, 1
    took 1 + (1 + BRANCH) + 1

; The example in the manual.
    mov i0, cell
    mov lr, 1f
    timed
    ld r1, [i0]
    mov m0, 4
    ld r2, [i0 += m0]
    mul r1, r2
    ret
1:  took 2 + LOAD + 2 + BRANCH
    pass

    .section .text.distant
    .zero 100000
distant:
    ret
