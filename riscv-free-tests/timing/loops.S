; Hardware loops: how often a body runs, and that going back costs nothing.
; machines: include/dsp.toml

#include "../include/timing.h"

    begin
    mov r1, 0
    timed
    loop 10, 1f
    add r1, 1
1:  took 1 + 10
    expect r1, 10

    ; The count is read once, when it is ready. The register is then free.
    mov r1, 2
    timed
    mul r1, r1              ; starts at 0
    loop r1, 1f             ; 3
    add r1, 5
    nop
1:  took 4 + 4 * 2
    expect r1, 24

    ; A count of 0 is a taken jump, and a count of 1 is not.
    mov r1, 0
    timed
    loop r1, 1f
    fail
1:  took 1 + BRANCH
    timed
    loop 1, 1f
    nop
1:  took 2

    ; A count can be long.
    timed
    loop 5000, 1f
    nop
1:  took 1 + LONG + 5000

    ; Results stay in flight from one trip to the next.
    timed
    loop 4, 1f              ; 0
    mul r1, r1              ; 1, 4, 7, 10
1:  took 10 + MULTIPLY

    ; Loops nest, with an end each or with one for both.
    mov r1, 0
    timed
    loop 3, 2f
    loop 4, 1f
    add r1, 1
1:  add r1, 100
2:  took 1 + 3 * (1 + 4 + 1)
    expect r1, 312
    mov r1, 0
    timed
    loop 3, 1f
    loop 4, 1f
    add r1, 1
1:  took 1 + 3 * (1 + 4)
    expect r1, 12

    ; An inner loop that is skipped ends the outer one's trip, if they share an end.
    timed
    loop 3, 1f
    loop 0, 1f
    fail
1:  took 1 + 3 * (1 + BRANCH)

    ; A jump to the end finishes a trip. Here the first two trips take it, and the last three do not.
    mov r1, 0
    mov r2, 0
    timed
    loop 5, 1f
    add r1, 1
    blt r1, 3, 1f
    add r2, 1
1:  took 1 + 2 * (2 + BRANCH) + 3 * 3
    expect r2, 3

    ; A jump back within the body does not.
    mov r2, 0
    loop 2, 2f
    mov r1, 3
1:  add r2, 1
    djnz r1, 1b
2:  expect r2, 6

    ; A finished loop leaves nothing behind: its end is an ordinary address, and calls are allowed again.
    mov r1, 2
    mov r2, 0
    loop 2, 2f
1:  add r2, 1
2:  call leaf
    djnz r1, 1b
    expect r2, 3
    pass

leaf:
    ret
