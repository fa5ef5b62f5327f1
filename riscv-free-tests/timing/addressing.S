; Addressing modes from the machine file: the address, the update, and when each is ready.
; machines: include/modes.toml

#include "../include/timing.h"

    .balign 16
words:
    .word 10, 11, 12, 13, 14, 15

    begin
    mov m0, 4

    ; Post-increment uses the old base.
    mov i0, words
    ld r1, [i0], m0
    expect r1, 10
    ld r1, [i0], 8
    expect r1, 11
    expect_symbol i0, words + 12

    ; An offset and an index leave the base alone.
    ld r1, [i0 + -12]
    expect r1, 10
    mov r2, 2
    ld r1, [ i0+r2*4 ]
    expect r1, 15
    expect_symbol i0, words + 12
    ld r1, @words + 16
    expect r1, 14
    mov r5, words
    ld r1, (2 * 4)(r5)
    expect r1, 12

    ; The circular step wraps from the block's last word to its first.
    ld r1, [i0] % m0
    expect r1, 13
    expect_symbol i0, words

    ; A store of its own base stores the old value, and a load into its own base keeps what it loaded.
    mov i1, cell
    st i1, [i1], 4
    expect_symbol i1, cell + 4
    mov r1, words
    st r1, [i1 + 4]
    mov i1, cell + 8
    ld i1, [i1], m0
    expect_symbol i1, words
    ld r1, @cell
    expect_symbol r1, cell

    ; Under a false guard there is no update.
    set_true
    (!p0) ld r1, [i0], m0
    expect_symbol i0, words

    ; The update is ready for the next instruction, while the data takes the load's four cycles.
    timed
    ld r1, [i0], m0     ; starts at 0
    mov i2, i0          ; 1
    mov r2, r1          ; 4
    took 5

    ; An immediate in an address can be long, and a general register in one can be far.
    takes 1, st r1, [i0 + 4]
    takes 2, st r1, [i0 + 4096]
    takes 2, st r1, @cell
    mov r8, 0
    takes 2, st r1, [i0 + r8 * 4]

    ; An address waits for its registers.
    mov r2, 0
    timed
    mul r2, r2              ; 0
    st r1, [i0 + r2 * 4]    ; 3
    took 4
    pass
