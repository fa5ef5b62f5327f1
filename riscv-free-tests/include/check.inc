; Starting, checking and ending. Checks use p0, and r3 for what is not a general register.

    .macro begin
    .text
    .globl _start
_start:
    .endm

    .macro pass
    mov r0, 0
    halt
    .endm

; Aborts, which reports the line that uses the macro.
    .macro fail
    mov r0, 6
    host 13
    .endm

    .macro expect_true predicate=p0
    (\predicate) jmp .Lheld\@
    fail
.Lheld\@:
    .endm

    .macro expect register, value
    cmp.eq p0, \register, (\value) & MASK
    expect_true
    .endm

    .macro expect_symbol register, value
    mov r3, \register
    cmp.eq p0, r3, \value
    expect_true
    .endm

    .macro expect_address register, value
    mov r3, \register
    expect r3, (\value) & POINTER_MASK
    .endm

    .macro set register, value
    mov \register, (\value) & MASK
    .endm

    .macro set_true
    cmp.eq p0, r0, r0
    .endm

; Runs an instruction on r1 = a, and checks r1 = result: plainly, then under each guard.
    .macro on_r1 result, a, instruction:vararg
    set r1, \a
    \instruction
    expect r1, \result
    .if GUARDS
    set r1, \a
    set_true
    (!p0) \instruction
    expect r1, \a
    (p0) \instruction
    expect r1, \result
    .endif
    .endm

    .macro unary op, result, a
    on_r1 \result, \a, \op r1
    .endm

; With a near source, a far one, an immediate and, if the values allow, the destination itself.
    .macro binary op, result, a, b
    set r2, \b
    on_r1 \result, \a, \op r1, r2
    expect r2, \b
    set_far (\b) & MASK
    set r1, \a
    with_far \op r1
    expect r1, \result
    on_r1 \result, \a, \op r1, (\b) & MASK
    .if ((\a) & MASK) == ((\b) & MASK)
    on_r1 \result, \a, \op r1, r1
    .endif
    .endm
