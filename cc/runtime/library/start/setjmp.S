; setjmp and longjmp, for every machine.
;
; The caller of setjmp keeps nothing in registers across the call, so the buffer holds only the stack
; pointer, the return address and the frame register.

    .section .text.setjmp, "ax"
    .weak setjmp
    .type setjmp, @function
setjmp:
    mov  m0, 4
    st   sp, [i0]
    st   lr, [i0 += m0]
    mov  r0, __Z_FRAME_REGISTER
    st   r0, [i0 += m0]
    mov  r0, 0
    ret
    .size setjmp, . - setjmp

    .section .text.longjmp, "ax"
    .weak longjmp
    .type longjmp, @function
longjmp:
    mov  m0, 4
    ld   i1, [i0]
    ld   lr, [i0 += m0]
    ld   r1, [i0 += m0]
    mov  __Z_FRAME_REGISTER, r1
    mov  sp, i1
    cmp.ne p0, r0, 0
    (p0) jmp 1f
    mov  r0, 1
1:  ret
    .size longjmp, . - longjmp
