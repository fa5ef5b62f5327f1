; The code cache. Lines A, B and C share a set, and each instruction is one parcel unless it says otherwise.
; machines: include/code_cache.toml
; stalls: fetch=25 data=3 immediate=1 branch=10

#include "../include/test.h"

    .balign 32
    begin
    jmp b_first             ; A misses.
a_second:
    jmp c_first             ; A hits.
a_third:
    jmp b_second            ; A hits, since C took the place of B, which had been used less recently.

    .balign 32
b_first:
    jmp a_second            ; B misses.
b_second:
    .rept 5
    nop                     ; B misses again.
    .endr
    mul r2, r2
    mov r1, 0x12345678      ; Three parcels, of which two are in the next line. That misses.
    mov r3, r2              ; The miss froze the product, so it still needs 6 - 3 cycles.
    pass

    .balign 32
c_first:
    jmp a_third             ; C misses.
