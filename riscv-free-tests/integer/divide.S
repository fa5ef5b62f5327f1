; Division truncates towards zero, and its one overflow wraps.
; machines: z32 zv zdsp

#include "../include/test.h"

    begin
    binary div, 3, 20, 6
    binary div, -3, -20, 6
    binary div, -3, 20, -6
    binary div, 1, -6, -6
    binary div, MIN, MIN, -1
    binary div, 0, MAX, MIN

    binary rem, 2, 20, 6
    binary rem, -2, -20, 6
    binary rem, 2, 20, -6
    binary rem, 0, MIN, -1
    binary rem, 0, 9, 9

    binary divu, MAX, -1, 2
    binary divu, 0, MIN, -1
    binary divu, 1, -1, -1
    binary remu, 1, -1, 2
    binary remu, MIN, MIN, -1
    binary remu, 0, -1, -1

; A false guard suppresses the fault.
    set_true
    (!p0) div r1, 0
    (!p0) remu r1, 0
    pass
