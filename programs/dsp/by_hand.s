; The kernels of kernels.h, scheduled by hand for zdsp.
;
; They ask more of their callers than the C does, as such code usually does: lengths and counts are even and at least
; 4, Viterbi's metrics stay positive, and each may read past the end of its input.
;
; The first slot of a bundle is the only one for products and accumulators, so it sets each kernel's pace. Where a
; result is stored during the next trip, p0 keeps the first trip from storing.

    .macro function name
    .section .text.\name, "ax"
    .globl \name
    .type \name, @function
\name:
    .endm

; Two outputs at a time, so that neither waits for its last product: length + 1.5 cycles each.
; i0 in, i1 taps, i2 out, r0 length, r1 count
    function fir_by_hand
    shl r9, r0, 2           || mov m2, 4            || ld r2, [i0]
    mov m1, r9              || mov i3, i1           || ld r3, [i0 += m2]
    mov r10, 4              || shr r1, 1            || ld r8, [i1], m2 @ i3 % m1
    sub r10, r9             || sub r0, 1
    mov m0, r10             || cmp.ne p0, r0, r0
    loop r1, 2f
    mpy a0, r2, r8          || mov r2, r3           || (p0) st r10, [i2], 4
    mpy a1, r3, r8          || ld r3, [i0 += m2]    || ld r8, [i1], m2 @ i3 % m1
    loop r0, 1f             || cmp.eq p0, r0, r0
    mac a0, r2, r8          || mov r2, r3
    mac a1, r3, r8          || ld r3, [i0 += m2]    || ld r8, [i1], m2 @ i3 % m1
1:  ext.s r9, a0, 31        || ld r2, [i0 += m0]
    ext.s r10, a1, 31       || ld r3, [i0 += m2]    || st r9, [i2], 4
2:  ret                     || st r10, [i2]

; One sample, during which the sum of the one before is read out: length + 2 cycles.
    .macro circular_sample sum, earlier
    mpy \sum, r3, r8        || ld r8, [i3], m0 @ i5 % m2    || st r3, [i4], m1 @ i2 % m2
    ext.s r10, \earlier, 31 || ld r9, [i4], m1 @ i2 % m2    || ld r3, [i0], 4
    loop r0, 1f             || cmp.eq p0, r0, r0            || (p0) st r10, [i1], 4
    mac \sum, r9, r8        || ld r9, [i4], m1 @ i2 % m2    || ld r8, [i3], m0 @ i5 % m2
1:  mac \sum, r9, r8        || ld r9, [i4], m0 @ i2 % m2    || ld r8, [i3], m0 @ i5 % m2
    .endm

; i0 in, i1 out, i2 delay, i3 taps, r0 length, r1 count, r2 head
    function circular_fir_by_hand
    shl r9, r0, 2           || shl r2, 2            || ld r3, [i0], 4
    mov m2, r9              || mov i5, i3           || ld r8, [i3], 4
    mov m3, r2              || mov i4, i2
    add i4, m3              || mov m0, 4
    shr r1, 1               || mov m1, -4
    sub r0, 2               || cmp.ne p0, r0, r0
    loop r1, 2f             || mov r11, i2
    circular_sample a0, a1
    circular_sample a1, a0
2:  mov r0, i4
    ext.s r10, a1, 31       || sub r0, r11
    ret                     || shr r0, 2            || st r10, [i1]

; One sample in six cycles. The new input replaces the older, and the last output is read out into `y1`.
    .macro biquad_sample sum, earlier, x1, x2, y1, y2
    mpy \sum, r4, \x2       || ld \x2, [i3], 4
    ext \y1, \earlier, 30
    mac \sum, r3, \x1       || cmp.eq p0, r0, r0    || (p0) st \y1, [i4], 4
    mac \sum, r2, \x2
    mac \sum, r6, \y2
    mac \sum, r5, \y1
    .endm

; i0 coefficients, i1 state, i2 samples, r0 stages, r1 count
    function biquad_by_hand
    mov m0, r4              || shr r1, 1
    mov m1, r5
    mov m2, r6
    loop r0, 2f             || mov r0, 1 << 30
    mov i3, i2              || ld r2, [i0], 4       || ld r10, [i1 + 8]
    mpy a1, r10, r0         || ld r3, [i0], 4       || ld r11, [i1 + 12]
    mov i4, i2              || ld r4, [i0], 4       || ld r8, [i1]
    cmp.ne p0, r0, r0       || ld r5, [i0], 4       || ld r9, [i1 + 4]
    loop r1, 1f             || ld r6, [i0], 4
    biquad_sample a0, a1, r8, r9, r10, r11
    biquad_sample a1, a0, r9, r8, r11, r10
1:  st r8, [i1], 4
    ext r10, a1, 30         || st r9, [i1], 4
    st r10, [i1], 4
    st r11, [i1], 4
    st r10, [i4]
2:  mov r4, m0              || mov r5, m1
    ret                     || mov r6, m2

; Six cycles for each product.
; i0 a, i1 b, i2 out, r0 count
    function complex_multiply_by_hand
    cmp.ne p0, r0, r0       || ld r1, [i0], 4       || ld r3, [i1], 4
    loop r0, 1f             || ld r2, [i0], 4       || ld r8, [i1], 4
    mpy a0, r1, r3          || cmp.eq p0, r0, r0    || (p0) st r10, [i2], 4
    msu a0, r2, r8
    mpy a1, r1, r8
    mac a1, r2, r3          || ld r1, [i0], 4
    ext r9, a0, 31          || ld r2, [i0], 4       || ld r3, [i1], 4
    ext r10, a1, 31         || ld r8, [i1], 4       || st r9, [i2], 4
1:  ret                     || st r10, [i2]

; Eight cycles for each butterfly. A pass has `half` twiddles in each of its groups, and the inner loop runs over
; whichever are more. m0 and m1 are its steps through the data and the twiddles, and m2 and m3 the outer loop's.
; i0 data, i1 twiddles, r0 points
    function fft_by_hand
    mov m5, r4              || shr r1, r0, 1
    mov m6, r5              || mov r0, 1
    mov m7, r6
    mov m8, r7
.Lpass:
    shl r8, r0, 3           || cmp.ge p0, r1, r0
    mov m4, r8              || shl r9, r1, 3
    shl r8, 1               || mov r10, 8
    max r2, r0, r1          || min r3, r0, r1
    (p0) mov r10, r8        || (p0) mov r8, 8
    mov r11, r9             || (!p0) mov r9, 0
    mov m2, r8              || (p0) mov r11, 0
    mov m3, r9              || sub r10, 4
    mov m0, r10             || sub r11, 4
    mov m1, r11             || mov i2, i0
    loop r3, 2f             || mov i3, i1
    mov i5, i2              || mov i6, i3
    mov i4, i2              || ld r3, [i5 += m4]    || ld r5, [i6], 4
    mov i7, i5              || add i5, 4            || ld r6, [i6], m1
    cmp.ne p0, r0, r0       || add i2, m2           || ld r4, [i5], m0
    loop r2, 1f             || add i3, m3
    mpy a0, r3, r5          || ld r8, [i4]          || (p0) st r10, [i7], 4
    msu a0, r4, r6          || ld r9, [i4 + 4]      || (p0) st r11, [i7], m0
    mpy a1, r3, r6          || sar r8, 1
    mac a1, r4, r5          || sar r9, 1            || ld r3, [i5], 4
    ext r10, a0, 32         || ld r4, [i5], m0      || ld r5, [i6], 4
    ext r11, a1, 32         || add r7, r8, r10      || ld r6, [i6], m1
    add r7, r9, r11         || sub r10, r8, r10     || st r7, [i4], 4
    sub r11, r9, r11        || cmp.eq p0, r0, r0    || st r7, [i4], m0
1:  st r10, [i7], 4
    st r11, [i7]
2:  shl r0, 1               || shr r1, 1
    bne r1, 0, .Lpass
    mov r4, m5              || mov r5, m6
    mov r6, m7              || mov r7, m8
    ret

; Two columns at a time: size + 1.5 cycles for each element.
; i0 a, i1 b, i2 product, r0 size
    function matrix_product_by_hand
    shl r9, r0, 2           || mov r10, 8
    msu r10, r9, r0         || shr r1, r0, 1
    mov m0, r9              || mov m1, 4
    mov m2, r10             || cmp.ne p0, r0, r0
    loop r0, 3f             || sub r0, 1
    mov i3, i0              || mov i4, i1           || ld r3, [i1]
    loop r1, 2f             || ld r8, [i1 + 4]      || ld r2, [i3], m1 @ i0 % m0
    mpy a0, r2, r3          || ld r3, [i4 += m0]    || (p0) st r10, [i2], 4
    mpy a1, r2, r8          || ld r8, [i4 + 4]      || ld r2, [i3], m1 @ i0 % m0
    loop r0, 1f             || cmp.eq p0, r0, r0
    mac a0, r2, r3          || ld r3, [i4 += m0]
    mac a1, r2, r8          || ld r8, [i4 + 4]      || ld r2, [i3], m1 @ i0 % m0
1:  ext.s r9, a0, 31        || ld r3, [i4 += m2]
    ext.s r10, a1, 31       || ld r8, [i4 + 4]      || st r9, [i2], 4
2:  add i0, m0
3:  ret                     || st r10, [i2]

; One loop updates each weight and uses it for the next sample: two cycles a tap for both.
; i0 in, i1 desired, i2 weights, i3 errors, r0 length, r1 count, r2 rate
    function lms_by_hand
    mov i4, i0              || mov i5, i2
    mov a0, 0               || ld r8, [i4], 4       || ld r11, [i5], 4
    loop r0, 1f             || shr r0, 1
    mac a0, r11, r8         || ld r8, [i4], 4       || ld r11, [i5], 4
1:  loop r1, 2f
    ext r3, a0, 31          || ld r8, [i1], 4       || ld r9, [i0], 4
    mov i4, i0              || sub r3, r8, r3       || ld r11, [i2]
    mulq r3, r3, r2, 31     || mov i5, i2           || st r3, [i3], 4
    mov a0, 0               || ld r8, [i4], 4
    mulq r10, r3, r9, 31
    loop r0, 2f
    mulq r10, r3, r8, 31    || add r11, r10         || ld r9, [i4], 4
    mac a0, r11, r8         || ld r11, [i5 + 4]     || st r11, [i5], 4
    mulq r10, r3, r9, 31    || add r11, r10         || ld r8, [i4], 4
    mac a0, r11, r9         || ld r11, [i5 + 4]     || st r11, [i5], 4
2:  ret

; Five cycles for each pair of states, with every slot in use. A decision is a borrow, which `adc` shifts into its word.
; The first trip's early store lands on a metric that the last trip writes.
; i0 metrics, i1 branches, i2 decisions, r0 steps
    function viterbi_by_hand
    mov m0, r4              || mov i3, i0
    mov m1, r5              || add i3, 4 * 64
    loop r0, 2f             || ld.h r2, [i1], 2
    mov i4, i0              || ld r0, [i0]          || ld r1, [i0 + 4]
    add i4, 8               || mov i5, i3
    loop 32, 1f             || sub r9, r0, r2
    add r3, r0, r2          || sub r8, r1, r2       || st r11, [i5 + 4 * 31]
    subc r3, r8             || max r10, r3, r8      || ld r0, [i4], 4
    adc r4, r4              || add r8, r1, r2       || ld.h r2, [i1], 2
    subc r9, r8             || max r11, r9, r8      || ld r1, [i4], 4
    adc r5, r5              || sub r9, r0, r2       || st r10, [i5], 4
1:  mov i0, i3              || mov i3, i0           || st r11, [i5 + 4 * 31]
    st r4, [i2], 4
    st r5, [i2], 4
2:  mov r4, m0              || mov r5, m1
    ret
