; Accesses that a memory map refuses.
; machines: include/memory.toml

#include "../include/test.h"

    begin
#if CASE == 1
    mov i0, 4096 + 268435456
    ld.b r0, [i0]                   ; fault 1: 139 outside
#elif CASE == 2
    mov i0, -4
    st r0, [i0]                     ; fault 2: 139 outside
#elif CASE == 3
    mov i0, 0x20000000
    ld r0, [i0]
    st r0, [i0]                     ; fault 3: 139 read-only
#elif CASE == 4
    mov i0, 4096 + 8
    ld.8 v0, [i0]
    ld.16 v0, [i0]                  ; fault 4: 139 misaligned
#elif CASE == 5
    mov i0, 4095
    ld.b r0, [i0]                   ; fault 5: 139 null
#endif
    pass
