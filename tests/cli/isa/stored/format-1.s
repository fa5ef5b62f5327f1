; The source of format-1.elf, which was built for z16 with encodings that the preset no longer has.
    .globl _start
_start:
    mov i0, cell
    ld r0, [i0]
    add r0, 2
    halt

    .data
cell:
    .word 40
