; Checks for instructions with three addresses, and for accumulators.

; With two registers, with each of them as the destination, and with a far one.
    .macro of_registers op, result, a, b
    set r2, \a
    set r4, \b
    on_r1 \result, 99, \op r1, r2, r4
    expect r2, \a
    expect r4, \b
    on_r1 \result, \a, \op r1, r1, r4
    on_r1 \result, \b, \op r1, r2, r1
    set_far (\b) & MASK
    with_far \op r1, r2
    expect r1, \result
    .endm

; Also with an immediate.
    .macro ternary op, result, a, b
    of_registers \op, \result, \a, \b
    on_r1 \result, 99, \op r1, r2, (\b) & MASK
    .endm

    .macro set_wide register, high, low
    set r5, \low
    set r6, \high
    join \register, r5, r6
    .endm

    .macro expect_wide register, high, low
    ext r5, \register, 0
    expect r5, \low
    ext r5, \register, 32
    expect r5, \high
    .endm

; Runs an instruction on a1 = from, under a false guard and then a true one, and checks a1 = result.
    .macro on_a1 result_high, result_low, from_high, from_low, instruction:vararg
    set_wide a1, \from_high, \from_low
    set_true
    (!p0) \instruction
    expect_wide a1, \from_high, \from_low
    (p0) \instruction
    expect_wide a1, \result_high, \result_low
    .endm
