; Bitwise operations, counting and extension.
; machines: z32 z24 z16 zv zdsp

#include "../include/test.h"

    begin
    binary and, 0x0a00, 0xff00, 0x0af0
    binary and, MIN, -1, MIN
    binary and, 0, MAX, MIN
    binary and, 77, 77, 77
    binary or, 0xfff0, 0xff00, 0x0ff0
    binary or, -1, MAX, MIN
    binary or, 77, 77, 77
    binary xor, 0xf0f0, 0xff00, 0x0ff0
    binary xor, MAX, -1, MIN
    binary xor, 0, 77, 77

    unary not, -1, 0
    unary not, MIN, MAX
    unary clz, BITS, 0
    unary clz, BITS - 1, 1
    unary clz, BITS - 9, 0x1ff
    unary clz, 1, MAX
    unary clz, 0, MIN

    unary sext.b, 0x7f, 0x127f
    unary sext.b, -128, 0x1280
    unary sext.h, 0x7fff, 0x12347fff
    unary sext.h, -32768, 0x12348000
    unary zext.b, 0xff, -1
    unary zext.b, 0x80, 0x1280
    unary zext.h, 0xffff, -1
    unary zext.h, 0x8000, 0x12348000
    pass
