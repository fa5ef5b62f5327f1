; A host call answers in r0, and leaves its other words alone.
; machines: z32 z24 z16 zv zdsp

#include "../include/test.h"

    begin
    mov r0, 0           ; starts at cycle 0
    host 12             ; waits for that, and reads its own start
    cmp.ge p0, r0, 1
    expect_true
    mov r1, 5
    mov r2, 6
    mov r0, 0
    host 12
    expect r1, 5
    expect r2, 6
    pass
