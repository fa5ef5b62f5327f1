; int dot(const int *a, const int *b, int count), for z32. The count is even and at least 2.
;
; Each pass loads the next pair before it multiplies the last one, so no load is waited for.

    .text
    .globl dot
    .type dot, @function
dot:                            ; a in i0, b in i1, count in r0
    mov  r4, r0
    mov  r5, 0
    mov  m0, 4
    ld   r0, [i0]
    ld   r1, [i1]
1:  ld   r2, [i0 += m0]
    ld   r3, [i1 += m0]
    mac  r5, r0, r1
    sub  r4, 2
    cmp.ne p0, r4, 0
    (p0) ld r0, [i0 += m0]      ; the guard keeps the last pass inside the arrays
    (p0) ld r1, [i1 += m0]
    mac  r5, r2, r3
    (p0) jmp 1b
    mov  r0, r5
    ret
    .size dot, . - dot
