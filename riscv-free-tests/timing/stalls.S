; Each stall goes under its own name.
; machines: include/memory.toml
; stalls: data=4 far=3 immediate=2 branch=2 bank_switch=1 busy=16 memory=5

#include "../include/timing.h"

    .section .rodata
slow:
    .word 1

    begin
    mov i0, slow        ; immediate 1
    ld r1, [i0]         ; memory 5
    div r1, r1          ; data 1, busy 15
    mov r8, r16         ; far 2
    mov r9, 4096        ; far 1, immediate 1
    bank 0              ; bank_switch 1
    jmp 1f              ; branch 2
1:  mul r1, r1          ; busy 1
    mov i1, r1          ; data 1
    fadd.f32 v0, v0, v0
    halt                ; data 2
