; An interrupt with no handler, a wait that nothing can end, and accesses that a device does not take.
; machines: include/interrupts.toml

#include "../include/test.h"

    begin
    mov i0, __Z_DEVICE_TICK
    mov i1, __Z_DEVICE_TICK + 2
    mov r1, 1
#if CASE == 1
    st r1, [i0]
    ei
    nop                             ; fault 1: 132 line 1, which has no handler
#elif CASE == 2
    wait                            ; fault 2: 124 can never come
#elif CASE == 3
    st.h r1, [i1]                   ; fault 3: 139 device
#endif
    pass
