; Every condition, on general and index registers, and bit tests.
; machines: z32 z24 z16 zv zdsp

#include "../include/test.h"

    .macro outcome holds, instruction:vararg
    cmp.eq p0, r0, r0
    .if \holds
    cmp.ne p0, r0, r0
    .endif
    \instruction
    .if \holds
    expect_true p0
    .else
    expect_true !p0
    .endif
    .endm

    .macro condition name, holds
    outcome \holds, cmp.\name p0, r1, r2
    outcome \holds, cmp.\name p0, r1, second & MASK
    outcome \holds, with_far cmp.\name p0, r1
    outcome \holds, cmp.\name p0, i0, i1
    outcome \holds, cmp.\name p0, i0, second_address & POINTER_MASK
    .endm

; The order of two values, signed and unsigned, is -1, 0 or 1. Each is a number plus so many top bits.
    .macro ordered signed, unsigned, a, a_top, b, b_top
    .set second, \b + \b_top * MIN
    .set second_address, \b + (\b_top << (POINTER_BITS - 1))
    set r1, \a + \a_top * MIN
    set r2, second
    set_far second & MASK
    mov i0, (\a + (\a_top << (POINTER_BITS - 1))) & POINTER_MASK
    mov i1, second_address & POINTER_MASK
    condition eq, \signed == 0
    condition ne, \signed != 0
    condition lt, \signed < 0
    condition le, \signed <= 0
    condition gt, \signed > 0
    condition ge, \signed >= 0
    condition ltu, \unsigned < 0
    condition leu, \unsigned <= 0
    condition gtu, \unsigned > 0
    condition geu, \unsigned >= 0
    .endm

    .macro tested holds, a, b
    set r1, \a
    set r2, \b
    set_far (\b) & MASK
    outcome \holds, tst p0, r1, r2
    outcome \holds, tst p0, r1, (\b) & MASK
    outcome \holds, with_far tst p0, r1
    .endm

    begin
    ordered 0, 0, 5, 0, 5, 0
    ordered -1, -1, 4, 0, 5, 0
    ordered 1, 1, 5, 0, 4, 0
    ordered -1, 1, -1, 0, 0, 0
    ordered 1, -1, 0, 0, -1, 0
    ordered 1, -1, -1, 1, 0, 1
    ordered -1, 1, 0, 1, -1, 1
    ordered 0, 0, 0, 1, 0, 1
    outcome 1, cmp.le p0, r1, r1
    outcome 0, cmp.ltu p0, i0, i0

    tested 1, 5, 4
    tested 0, 5, 2
    tested 1, MIN, -1
    tested 0, MIN, MAX
    outcome 1, tst p0, r1, r1

    .if GUARDS
; A comparison may guard itself, and leaves other predicates alone.
    set_true
    cmp.ne p1, r0, r0
    (p1) cmp.ne p0, r0, r0
    expect_true p0
    (p0) cmp.ne p0, r0, r0
    expect_true !p0
    expect_true !p1
    .endif
    pass
