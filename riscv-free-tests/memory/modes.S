; Every load and store of zdsp in each of its addressing modes.
; machines: zdsp

#include "../include/test.h"

; Runs an access at `target` in each mode, between the macros `before` and `after`, and checks the mode's update.
    .macro in_every_mode op, data, before, after
    .macro one start, updated, moved, address:vararg
    mov i0, \start
    \before
    \op \data, \address
    expect_symbol \updated, \moved
    \after
    .endm
    mov m0, 8
    one target, i0, target, [i0]
    one target-8, i0, target, [i0 += m0]
    one target-8, i0, target-8, [i0 + m0]
    one target+16, i0, target+16, [i0 + -16]
    one target, i0, target+8, [i0], m0
    one target, i0, target-24, [i0], -24

    ; `target` is the last of three places in one ring, and the first of three in another.
    mov m1, 24
    mov i1, target - 16
    one target, i0, target-16, [i0], m0 @ i1 % m1
    mov i1, target
    one target, i0, target+8, [i0], m0 @ i1 % m1
    mov m0, -8
    one target, i0, target+16, [i0], m0 @ i1 % m1

    ; Of eight places, 110 comes before 001 in bit-reversed order.
    mov m1, 4 * 8
    mov m2, 6 * 8
    one target-48, m2, 1*8, [i0 + m2], ~m1
    .purgem one
    .endm

    .macro loads op, data, result
    .macro clear
    mov \data, 0
    .endm
    .macro check
    expect_symbol \data, \result
    .endm
    in_every_mode \op, \data, clear, check
    .purgem clear
    .purgem check
    .endm

    .macro wipe
    mov i7, target
    mov r2, 0
    st r2, [i7]
    st r2, [i7 + 4]
    .endm

    .macro stores op, data, low, high=0
    .macro check
    ld r2, [i7]
    expect r2, \low
    ld r2, [i7 + 4]
    expect r2, \high
    .endm
    in_every_mode \op, \data, wipe, check
    .purgem check
    .endm

    .macro clear_accumulator
    mov a1, 0
    .endm

    .macro check_accumulator
    ext r2, a1, 16
    expect r2, 0x33448899
    .endm

    begin
    loads ld, r1, 0x8899aabb
    loads ld.b, r1, 0xffffffbb
    loads ld.bu, r1, 0xbb
    loads ld.h, r1, 0xffffaabb
    loads ld.hu, r1, 0xaabb
    loads ld, i5, 0x8899aabb
    loads ld, m5, 0x8899aabb
    loads ld, lr, 0x8899aabb
    in_every_mode ld, a1, clear_accumulator, check_accumulator

    .irp data, r1, i5, m5, lr
    mov \data, 0x01020304
    stores st, \data, 0x01020304
    .endr
    stores st.b, r1, 0x04
    stores st.h, r1, 0x0304
    stores st, a1, 0x8899aabb, 0x11223344

    ; The whole bit-reversed order of eight bytes.
    mov i0, order
    mov m1, 4
    mov m2, 0
    .irp place, 0, 4, 2, 6, 1, 5, 3, 7
    ld.bu r1, [i0 + m2], ~m1
    expect r1, \place
    .endr
    pass

    .data
order:
    .byte 0, 1, 2, 3, 4, 5, 6, 7
    .balign 8
target:
    .word 0x8899aabb, 0x11223344
