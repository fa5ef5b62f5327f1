; Start-up code of the program's own, so that a link takes nothing from the C library.
    .globl _start
_start:
    mov sp, __stack_top
    call main
    halt
