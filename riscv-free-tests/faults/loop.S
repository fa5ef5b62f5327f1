; What the body of a hardware loop may not do.
; machines: include/dsp.toml

#include "../include/test.h"

    begin
    mov lr, outside
    mov i0, outside
    loop 2, end
#if CASE == 1
    call outside                    ; fault 1: 132 loop
#elif CASE == 2
    ret                             ; fault 2: 132 loop
#elif CASE == 3
    jmp outside                     ; fault 3: 132 loop
#elif CASE == 4
    jmp i0                          ; fault 4: 132 loop
#elif CASE == 5
    blt r0, 1, _start               ; fault 5: 132 loop
#elif CASE == 6
    loop 2, outside                 ; fault 6: 132 loop
#elif CASE == 7
    loop 2, end
    loop 2, end                     ; fault 7: 132 loop
#elif CASE == 8
    loop 2, 1f                      ; fault 8: 132 loop
1:
#elif CASE == 9
    loop 2, 1f + 1
1:
    mov r1, 0x12345678              ; fault 9: 132 loop
#endif
    ; What is not taken breaks no rule.
    (p0) call outside
    blt r0, 0, outside
end:
    nop
outside:
    pass
