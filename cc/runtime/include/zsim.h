/* What a program can ask the simulator beyond the C standard. */
#ifndef _Z_ZSIM_H
#define _Z_ZSIM_H

#ifdef __clang__
/* To clang this is a function, and zsim turns its calls into host calls. Each must keep its own constant number. */
unsigned __builtin_z_host(unsigned, ...) __attribute__((__nomerge__));
#endif

/* The cycles since the run began. */
static __inline__ unsigned long long zsim_cycles(void) {
    unsigned long long cycles;
    __builtin_z_host(12, (__UINTPTR_TYPE__)&cycles, 0, 0);
    return cycles;
}

#endif
