; A whole program, with no C library: zsim cc -nostdlib programs/assembly/hello.s -o hello.elf

    .section .rodata
greeting:
    .ascii "Hello from assembly.\n"
    .set length, . - greeting

    .text
    .globl _start
_start:
    mov  r0, 1                  ; standard output
    mov  r1, greeting
    mov  r2, length
    host 1                      ; write
    mov  r0, 0
    halt
