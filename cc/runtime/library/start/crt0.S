; The entry point: everything but the stack pointer is set up in C.

    .section .text._start, "ax"
    .weak _start
    .type _start, @function
_start:
    mov  sp, __stack_top
#ifdef __Z_LOADED_REGIONS
    call __z_load_regions
#endif
    call __z_start
    .size _start, . - _start
