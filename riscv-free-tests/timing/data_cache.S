; The data cache. Lines A, B and C share a set.
; machines: include/data_cache.toml

#include "../include/timing.h"

    .set MISS, 7
    .set WAIT, 3

    .balign 32
lines:
    .zero 96
    .section .uncached, "aw"
outside:
    .word 0

    begin
    mov i0, lines           ; A
    mov i1, lines + 32      ; B
    mov i2, lines + 64      ; C
    mov i3, lines + 12      ; the end of A
    mov i4, lines + 16      ; a line of the other set

    ; It starts empty. A load pays for a miss and not the wait states, and a hit is free.
    takes LOAD + MISS, ld r1, [i0]
    takes LOAD, ld r1, [i3]
    takes LOAD + MISS, ld r1, [i4]

    ; A store pays the wait states, hit or miss, and fills no line.
    takes 1 + WAIT, st r1, [i0]
    takes 1 + WAIT, st r1, [i1]
    takes LOAD + MISS, ld r1, [i1]

    ; Nor does it count as a use: A is still the older, so C takes its place.
    mov r2, 9
    takes 1 + WAIT, st r2, [i0]
    takes LOAD + MISS, ld r1, [i2]
    takes LOAD, ld r1, [i1]
    takes LOAD + MISS, ld r1, [i0]
    expect r1, 9

    ; A hit does count: B was used after C, so A took the place of C.
    takes LOAD, ld r1, [i1]
    takes LOAD, ld r1, [i4]

    ; A load under a false guard looks nothing up.
    set_true
    takes LOAD, (!p0) ld r1, [i2]
    takes LOAD + MISS, ld r1, [i2]

    ; Other regions go past the cache.
    mov i5, outside
    takes LOAD + 2, ld r1, [i5]
    takes LOAD + 2, ld r1, [i5]
    pass
