; setjmp and longjmp, for every machine.
;
; The caller of setjmp keeps nothing in registers across the call, so the buffer holds only the stack
; pointer, the return address and the frame register. Each takes the size of a pointer, so that the
; five pointers of a `__builtin_setjmp` buffer are enough.

    .section .text.setjmp, "ax"
    .weak setjmp
    .type setjmp, @function
setjmp:
    st   sp, __Z_AT(i0)
    add  i0, __SIZEOF_POINTER__
    st   lr, __Z_AT(i0)
    add  i0, __SIZEOF_POINTER__
    mov  r0, __Z_FRAME_REGISTER
    mov  i1, r0
    st   i1, __Z_AT(i0)
    mov  r0, 0
    ret
    .size setjmp, . - setjmp

    .section .text.longjmp, "ax"
    .weak longjmp
    .type longjmp, @function
longjmp:
    ld   i1, __Z_AT(i0)
    add  i0, __SIZEOF_POINTER__
    ld   lr, __Z_AT(i0)
    add  i0, __SIZEOF_POINTER__
    ld   i0, __Z_AT(i0)
    mov  r1, i0
    mov  __Z_FRAME_REGISTER, r1
    mov  sp, i1
    cmp.ne p0, r0, 0
    (p0) jmp 1f
    mov  r0, 1
1:  ret
    .size longjmp, . - longjmp
