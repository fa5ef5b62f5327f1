; Entering an interrupt, waiting for one and returning. In the comments a stretch starts at cycle 0.
; machines: include/interrupts.toml
; stalls: interrupt=11 idle=28

#include "../include/timing.h"

    .set ENTRY, 3
    .set PINS_WAIT, 4
; The store, the load and its latency, and the return.
    .set HANDLER, 1 + LOAD + 1 + BRANCH

    begin
    mov i0, __Z_DEVICE_TICK
    mov i1, __Z_DEVICE_TICK + 4
    mov i2, __Z_DEVICE_PINS
    mov r2, 0

    takes 1, mov r1, ie
    expect r1, 0
    takes 1, ei
    takes 1, di
    mov r1, 1
    takes 1, mov ie, r1
    takes 1 + PINS_WAIT, st r1, [i2]
    takes LOAD + PINS_WAIT, ld r3, [i2]
    expect r3, 1

; The store ends at 1, so the timer expires at 21. The wait ends at 2, and is idle for 19.
    mov r1, 20
    timed
    st r1, [i0]
    wait
    took 21 + ENTRY + HANDLER
    expect r3, 1

; The timer expires at 2, as the multiplication ends. That is ready at 4, so the entry stalls for 2 + 3. The
; handler's store ends at 8, by when the timer has expired 7 times.
    mov r1, 1
    timed
    st r1, [i0]
    mul r4, r5
    took 1 + MULTIPLY + ENTRY + HANDLER
    expect r3, 7

; With interrupts disabled, a line ends the wait after 9 idle cycles, and is taken as soon as they are enabled.
    di
    mov r1, 10
    timed
    st r1, [i0]
    wait
    took 11
    takes 1, wait
    takes 1 + ENTRY + HANDLER, ei
    pass

    .globl __interrupt_1
__interrupt_1:
    st r2, [i0]
    ld r3, [i1]
    reti
