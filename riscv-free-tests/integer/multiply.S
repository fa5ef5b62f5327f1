; The low and high halves of products, and accumulation.
; machines: z32 z24 zv zdsp

#include "../include/test.h"

    begin
    binary mul, 21, 3, 7
    binary mul, -21, -3, 7
    binary mul, 1, -1, -1
    binary mul, 1, MAX, MAX
    binary mul, MIN, MIN, -1
    binary mul, 0, MIN, 2

    binary mulh, 0, 3, 7
    binary mulh, -1, -3, 7
    binary mulh, 0, -1, -1
    binary mulh, MIN / 2, MIN, MIN
    binary mulh, MIN / 2 - 1, MAX, MAX
    binary mulh, 0, MIN, -1

    binary mulhu, 6, -3, 7
    binary mulhu, -2, -1, -1
    binary mulhu, MIN / 2, MIN, MIN
    binary mulhu, MAX, MIN, -1

    set r2, 6
    set r4, -7
    on_r1 58, 100, mac r1, r2, r4
    on_r1 MIN + 35, MAX, mac r1, r2, r2
    on_r1 35, 5, mac r1, r1, r2
    on_r1 30, 5, mac r1, r1, r1
    set_far 3
    set r1, 1
    with_far mac r1, r2
    expect r1, 19
    pass
