; Shifts use five bits of the count, which can empty a narrow word. A rotation reduces them modulo the word.
; machines: z32 z24 z16 zv zdsp

#include "../include/test.h"

    begin
    binary shl, 1, 1, 0
    binary shl, 24, 3, 3
    binary shl, MIN, 1, BITS - 1
    binary shl, -2, -1, 1
    binary shl, 1 << 31, 1, 31
    binary shl, 1 << 24, 1, 24
    binary shl, 5, 5, 32
    binary shl, 10, 5, 33

    binary shr, MAX, -1, 1
    binary shr, 1, MIN, BITS - 1
    binary shr, MASK >> 31, -1, 31
    binary shr, MASK >> 31, -1, -1
    binary shr, 20, 40, 33

    binary sar, -1, MIN, BITS - 1
    binary sar, -1, MIN, 31
    binary sar, 0, MAX, 31
    binary sar, -4, -7, 1
    binary sar, -7, -7, 64
    binary sar, 0, 2, 2

    binary rol, 3, MIN + 1, 1
    binary rol, MIN + 1, MIN + 1, 0
    binary rol, MIN, 1, BITS - 1
    binary rol, 1, 1, BITS
    binary rol, 1 << (31 % BITS), 1, 31
    binary rol, 2, 1, 33
    binary rol, 8, 2, 2
    pass
