; Values in vector registers. A type takes as many of the four values as it has lanes.

    .macro define_lanes type, directive
    .macro lanes_\type a, b, c, d
    \directive \a
    .endm
    .macro lanes_\type\()x2 a, b, c, d
    \directive \a, \b
    .endm
    .macro lanes_\type\()x4 a, b, c, d
    \directive \a, \b, \c, \d
    .endm
    .endm
    define_lanes f32, .float
    define_lanes f64, .double
    define_lanes i32, .long
    define_lanes u32, .long
    define_lanes i64, .quad

; Points i0 at 16 bytes: the lanes, and then a filler.
    .macro constant filler, type, values:vararg
    .pushsection .rodata
    .balign 16
.Lconstant\@:
    lanes_\type \values
    .balign 16, \filler
    .popsection
    mov i0, .Lconstant\@
    .endm

; The bits above the lanes get a filler, which no instruction may use.
    .macro put register, type, values:vararg
    constant 0x55, \type, \values
    ld.16 \register, [i0]
    .endm

; The bits above the lanes must be zero.
    .macro holds register, type, values:vararg
    constant 0, \type, \values
    mov i1, spilled
    st.16 \register, [i1]
    call difference
    expect r0, 0
    .endm

    .section .text.difference
; Gives 0 in r0 if the 16 bytes at i0 and at i1 are the same.
difference:
    mov r0, 0
    mov m0, 0
    .rept 4
    ld r1, [i0 += m0]
    ld r2, [i1 += m0]
    xor r1, r2
    or r0, r1
    mov m0, 4
    .endr
    ret

    .bss
    .balign 16
spilled:
    .zero 16

; Checks an instruction whose result is 3, 6, 12, 5 with each scale, and under guards.
    .macro scaled op, type, sources:vararg
    put v0, i32x4, 1, 2, 3, 4
    set_true
    (!p0) \op v0, \sources
    holds v0, i32x4, 1, 2, 3, 4
    (p0) \op v0, \sources
    holds v0, \type, 3, 6, 12, 5
    \op\().x2 v0, \sources
    holds v0, \type, 6, 12, 24, 10
    \op\().x4 v0, \sources
    holds v0, \type, 12, 24, 48, 20
    \op\().d2 v0, \sources
    holds v0, \type, 1.5, 3, 6, 2.5
    .endm
