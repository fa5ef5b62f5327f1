; Jumps, calls and returns, near and far, direct and through index registers.
; machines: z32 z24 z16 zv zdsp

#include "../include/test.h"

    begin
    jmp 1f
    fail
2:  jmp 3f
    fail
1:  jmp 2b
    fail
3:  set_true
    (!p0) jmp wrong
    (p0) jmp 1f
    fail
1:  cmp.ne p0, r0, r0
    (p0) jmp wrong
    (!p0) jmp 1f
    fail
1:  mov i0, 1f
    jmp i0
    fail
1:  set_true
    mov i0, wrong
    (!p0) jmp i0
    nop
    bank 0

; A call leaves the parcel number of the next instruction in lr.
    mov r1, 0
    call count
1:  expect_symbol lr, 1b
    mov i1, count
    call i1
1:  expect_symbol lr, 1b
    call distant
    expect r1, 3

    .if GUARDS
    mov lr, 77
    (!p0) call wrong
    (!p0) call i0
    (!p0) ret
    expect_address lr, 77
    (p0) call count
    (p0) call i1
    expect r1, 5
    mov lr, 1f
    (p0) ret
    fail
1:
    .endif

; Only the low byte of r0 is the exit status.
    mov r0, 0x100
    halt
wrong:
    fail
count:
    add r1, 1
    ret

    .section .text.distant
    .zero 40000
distant:
    jmp count
