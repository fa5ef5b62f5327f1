; Division by zero.
; machines: z32 zv

#include "../include/test.h"

    begin
    mov r1, 7
#if CASE == 1
    div r1, r2                      ; fault 1: 136 division by zero
#elif CASE == 2
    divu r1, 0                      ; fault 2: 136 division by zero
#elif CASE == 3
    rem r2, r2                      ; fault 3: 136 division by zero
#elif CASE == 4
    remu r1, r15                    ; fault 4: 136 division by zero
#endif
    pass
