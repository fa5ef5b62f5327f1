; What an interrupt saves and its return restores.
; machines: include/interrupts.toml

#include "../include/test.h"

    begin
    mov i0, __Z_DEVICE_TICK
    mov i1, __Z_DEVICE_TICK + 4

; Interrupts start disabled, so the line rises and stays up. The timer runs for two cycles.
    mov r1, 1
    st r1, [i0]
    mov r1, 0
    st r1, [i0]
    mov r6, 0

; The carry, p1 and bank 2 are set when the interrupt is taken.
    mov r1, -1
    addc r1, 1
    cmp.ne p0, r0, r0
    cmp.eq p1, r0, r0
    bank 2
    ei
interrupted:
    add r16, 1
    bank 0
    expect_true p1
    mov r1, 0
    adc r1, 0
    expect r1, 1
    expect r6, 2
    mov r1, ie
    expect r1, 1

; A return goes wherever the registers say, as a switch of tasks needs.
    di
    mov r1, elsewhere
    mov epc, r1
    mov r1, 0
    mov es, r1
    mov r1, 1
    mov ep, r1
    reti
    fail
elsewhere:
    expect_true p0
    (p1) jmp wrong
    pass
wrong:
    fail

    .globl __interrupt_1
__interrupt_1:
    ld r2, [i1]
    mov r6, r2
    mov r1, ie
    expect r1, 0
    mov r1, es
    expect r1, 2 | 1 << 3
    mov r1, ep
    expect r1, 1 << 1
    expect_symbol epc, interrupted
    mov r1, 0
    addc r1, 0
    cmp.ne p1, r0, r0
    reti
