; Jumps outside the code.
; machines: z32 z24 z16 zv zdsp

#include "../include/test.h"

    begin
#if CASE == 1
    jmp i0                          ; fault 1: 139 outside
#elif CASE == 2
    ret                             ; fault 2: 139 outside
#elif CASE == 3
    call 0x7000                     ; fault 3: 139 outside
#elif CASE == 4
    mov i1, -1
    call i1                         ; fault 4: 139 outside
#endif
    pass
