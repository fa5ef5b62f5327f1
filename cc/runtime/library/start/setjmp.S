; setjmp and longjmp, for every machine.
;
; The caller of setjmp keeps nothing in registers across the call, so the buffer holds only the stack
; pointer, the return address and the frame register. Each takes the size of a pointer, so that the
; five pointers of a `__builtin_setjmp` buffer are enough.

    .section .text.setjmp, "ax"
    .weak setjmp
    .type setjmp, @function
setjmp:
    mov  m0, __SIZEOF_POINTER__
    st   sp, [i0]
    st   lr, [i0 += m0]
    mov  r0, __Z_FRAME_REGISTER
    mov  i1, r0
    st   i1, [i0 += m0]
    mov  r0, 0
    ret
    .size setjmp, . - setjmp

    .section .text.longjmp, "ax"
    .weak longjmp
    .type longjmp, @function
longjmp:
    mov  m0, __SIZEOF_POINTER__
    ld   i1, [i0]
    ld   lr, [i0 += m0]
    ld   i0, [i0 += m0]
    mov  r1, i0
    mov  __Z_FRAME_REGISTER, r1
    mov  sp, i1
    cmp.ne p0, r0, 0
    (p0) jmp 1f
    mov  r0, 1
1:  ret
    .size longjmp, . - longjmp
