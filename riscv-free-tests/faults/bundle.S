; A fault in any part of a bundle is the bundle's.
; machines: include/dsp.toml

#include "../include/test.h"

    begin
#if CASE == 1
    add r1, 1 || ld r2, [i0]        ; fault 1: 139 null
#elif CASE == 2
    mov r2, 1 || div r1, r2         ; fault 2: 136 zero
#elif CASE == 3
    bank 1 || add r8, 1             ; fault 3: 132 bank
#endif
    add r1, 1 || (p0) ld r2, [i0]
    pass
