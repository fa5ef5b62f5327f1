; Broken bank rules.
; machines: z32 z24 z16

#include "../include/test.h"

    begin
    mov i0, cell
#if CASE == 1
    add r8, r0                      ; fault 1: 132 bank
#elif CASE == 2
    cmp.eq p0, r9, r0               ; fault 2: 132 bank
#elif CASE == 3
    ld r4, [i0]                     ; fault 3: 132 bank
#elif CASE == 4
    st r8, [i0]                     ; fault 4: 132 bank
#elif CASE == 5
    bank 1
    neg r0                          ; fault 5: 132 bank
#elif CASE == 6
    bank 1
    ld r12, [i0]                    ; fault 6: 132 bank
#endif
    .if GUARDS
    (p0) add r8, r0
    .endif
    pass

    .data
cell:
    .word 0
