; Addition and subtraction wrap at the word.
; machines: z32 z24 z16 zv zdsp

#include "../include/test.h"

    begin
    binary add, 0, 0, 0
    binary add, 10, 3, 7
    binary add, MIN, MAX, 1
    binary add, 0, -1, 1
    binary add, 0, MIN, MIN
    binary add, -2, MAX, MAX
    binary add, 2053, 5, 2048
    binary add, -2044, 5, -2049

    binary sub, -4, 3, 7
    binary sub, MAX, MIN, 1
    binary sub, MIN, 0, MIN
    binary sub, 0, MAX, MAX
    binary sub, 1, 0, -1

    unary neg, 0, 0
    unary neg, -5, 5
    unary neg, MIN, MIN
    unary neg, MIN + 1, MAX
    pass
