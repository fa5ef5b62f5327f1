/* What a program can ask the simulator beyond the C standard. */
#ifndef _Z_ZSIM_H
#define _Z_ZSIM_H

/* The cycles since the run began. */
static __inline__ unsigned long long zsim_cycles(void) {
    unsigned long long cycles;
    __builtin_z_host(12, (__UINTPTR_TYPE__)&cycles, 0, 0);
    return cycles;
}

#endif
