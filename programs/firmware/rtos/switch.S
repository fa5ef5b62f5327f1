; The part of the FreeRTOS port that C cannot say: going from one task's stack to another's.

#include "context.h"

    .section .rodata.uxPortContextBytes
    .globl uxPortContextBytes
uxPortContextBytes:
    .word context_bytes

; void vPortSwitchStacks(StackType_t **from, StackType_t **to)
;
; To its caller this is an ordinary function, which returns once another task has switched back.
    .section .text.vPortSwitchStacks, "ax"
    .globl vPortSwitchStacks
    .type vPortSwitchStacks, @function
vPortSwitchStacks:
    mov  r1, i0
    push_context
    mov  i0, r1
    st   sp, __Z_AT(i0)
    ld   sp, __Z_AT(i1)
    pop_context
    ret
    .size vPortSwitchStacks, . - vPortSwitchStacks

; A new task's first switch returns here, with `sp` at the record of what it is to run.
    .section .text.vPortTaskEntry, "ax"
    .globl vPortTaskEntry
    .type vPortTaskEntry, @function
vPortTaskEntry:
    mov  i0, sp
    call vPortRunTask
    .size vPortTaskEntry, . - vPortTaskEntry
