; Accesses at null, outside memory or misaligned, and stack overflow.
; machines: z32 z24 z16 zv zdsp

#include "../include/test.h"

    begin
    mov m0, 1
#if CASE == 1
    ld r0, [i0]                     ; fault 1: 139 null
#elif CASE == 2
    mov i0, 14
    st.b r0, [i0 += m0]             ; fault 2: 139 null
#elif CASE == 3
    mov i0, cell
    ld.h r0, [i0 += m0]             ; fault 3: 139 misaligned
#elif CASE == 4
    mov i0, cell + WORD_BYTES / 2
    st r0, [i0]                     ; fault 4: 139 misaligned
#elif CASE == 5
    mov sp, __stack_limit
    add sp, -1                      ; fault 5: 139 stack overflow
#elif CASE == 6
    mov sp, __stack_limit
    mov m0, -4
    st r0, [sp += m0]               ; fault 6: 139 stack overflow
#elif CASE == 7
    mov sp, __stack_limit - 4       ; fault 7: 139 stack overflow
#endif
    pass

    .data
cell:
    .word 0, 0
