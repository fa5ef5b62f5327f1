/* What a program can ask of the simulator and of the core, beyond the C standard. */
#ifndef _Z_ZSIM_H
#define _Z_ZSIM_H

#ifdef __clang__
/* To clang this is a function, and zsim turns its calls into host calls. Each must keep its own constant number. */
unsigned __builtin_z_host(unsigned, ...) __attribute__((__nomerge__));
#endif

/* The cycles since the run began. It takes a host call. */
static __inline__ unsigned long long zsim_cycles(void) {
    unsigned long long cycles;
    __builtin_z_host(12, (__UINTPTR_TYPE__)&cycles, 0, 0);
    return cycles;
}

/* No access to memory moves across any of the rest. */
#define __Z_BARRIER static __inline__ __attribute__((__always_inline__))

#if defined __Z_INTERRUPT_LINES || defined __clang__

__Z_BARRIER void zsim_enable_interrupts(void) { __asm__ __volatile__("ei" : : : "memory"); }

__Z_BARRIER void zsim_disable_interrupts(void) { __asm__ __volatile__("di" : : : "memory"); }

/* Sleeps until a line is up, whether or not interrupts are enabled. */
__Z_BARRIER void zsim_wait(void) { __asm__ __volatile__("wait" : : : "memory"); }

/* Disables interrupts, and gives 1 if they were enabled and otherwise 0. */
__Z_BARRIER unsigned zsim_save_interrupts(void) {
    unsigned __state;
    __asm__ __volatile__("mov %0, ie\ndi" : "=r"(__state) : : "memory");
    return __state;
}

/* Takes what zsim_save_interrupts gave. */
__Z_BARRIER void zsim_restore_interrupts(unsigned __state) {
    __asm__ __volatile__("mov ie, %0" : : "r"(__state) : "memory");
}

#else

/* Where there are no interrupts, code can still hold them off. */
__Z_BARRIER void zsim_disable_interrupts(void) { __asm__ __volatile__("" : : : "memory"); }
__Z_BARRIER unsigned zsim_save_interrupts(void) { return zsim_disable_interrupts(), 0; }
__Z_BARRIER void zsim_restore_interrupts(unsigned __state) { (void)__state, zsim_disable_interrupts(); }

#define __Z_NEEDS_INTERRUPTS __attribute__((__unavailable__("the machine file has no table [interrupts]")))
void zsim_enable_interrupts(void) __Z_NEEDS_INTERRUPTS;
void zsim_wait(void) __Z_NEEDS_INTERRUPTS;

#endif

#endif
