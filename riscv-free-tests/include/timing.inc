; Timing a stretch of code, which must leave r0 and r7 alone and end in bank 0.
;
; The counter reads as the start of `host`, and that waits for every pending result. So a stretch takes the
; time from its first start until its last instruction has ended and its last result is ready.

    .macro timed
    mov r0, 0
    host 12
    mov r7, r0
    mov r0, 0
    .endm

; The three instructions from the first reading on take a cycle each.
    .macro took cycles
    host 12
    sub r0, r7
    expect r0, 3 + (\cycles)
    .endm

    .macro takes cycles, instruction:vararg
    timed
    \instruction
    took \cycles
    .endm

; A user of a result starts when it is ready, however many instructions stand between.
    .macro forwards latency, producer, user
    .irp between, 0, 1, 2, 3
    timed
    \producer
    .rept \between
    nop
    .endr
    \user
    .if \latency > \between + 1
    took \latency + 1
    .else
    took \between + 2
    .endif
    .endr
    .endm

    .data
    .balign 16
cell:
    .pointer cell, cell, cell, cell
