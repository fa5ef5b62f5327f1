; Wait states freeze the pipeline, so they add to the total and hide nothing. Occupancy holds it.
; machines: include/memory.toml

#include "../include/timing.h"

    .set WAIT, 5

    .section .rodata
slow:
    .word 1

    begin
    mov i0, cell
    mov i1, slow
    takes LOAD, ld r1, [i0]
    takes LOAD + WAIT, ld r1, [i1]
    takes LOAD, (!p0) ld r1, [i1]
    timed
    ld r1, [i1]
    add r1, 1
    took LOAD + WAIT + 1
    timed
    fadd.f32 v0, v1, v2
    ld r1, [i1]
    vmov v1, v0
    took FLOAT + WAIT + 1

    timed
    mul r1, r2
    mul r3, r2
    took 2 + MULTIPLY
    pass
