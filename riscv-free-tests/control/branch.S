; zdsp's comparing jumps and hardware loops.
; machines: zdsp

#include "../include/test.h"

; Compares r1 with a register and with an immediate.
    .macro branches op, is_taken, b
    set r2, \b
    .irp second, r2, \b
    mov r3, 1
    \op r1, \second, 1f
    mov r3, 0
1:  expect r3, \is_taken
    .endr
    .endm

; Whether it is taken when 5 is compared with 4, 5, 6 and -1.
    .macro condition op, four, five, six, minus_one
    branches \op, \four, 4
    branches \op, \five, 5
    branches \op, \six, 6
    branches \op, \minus_one, -1
    .endm

    begin
    mov r1, 5
    condition beq, 0, 1, 0, 0
    condition bne, 1, 0, 1, 1
    condition blt, 0, 0, 1, 0
    condition ble, 0, 1, 1, 0
    condition bgt, 1, 0, 0, 1
    condition bge, 1, 1, 0, 1
    condition bltu, 0, 0, 1, 1
    condition bleu, 0, 1, 1, 1
    condition bgtu, 1, 0, 0, 0
    condition bgeu, 1, 1, 0, 0

    mov r2, 0
    loop r1, 1f
    loop 4, 1f
    loop 3, 1f
    loop 2, 1f
    add r2, 1
1:  expect r2, 5 * 4 * 3 * 2
    pass
