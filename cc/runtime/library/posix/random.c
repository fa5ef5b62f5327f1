/* POSIX's generators. It fixes the 48-bit one's sequence, so that is the same on every system. */
#include <stdint.h>
#include <stdlib.h>

static uint64_t state;

static uint64_t next(void) { return state = (state * 0x5deece66d + 11) & 0xffffffffffff; }

void srand48(long seed) { state = (uint64_t)(uint32_t)seed << 16 | 0x330e; }

double drand48(void) { return (double)next() * 0x1p-48; }

long lrand48(void) { return (long)(next() >> 17); }

long mrand48(void) { return (int32_t)(next() >> 16); }

/* The state is too short to give out as it is, so it only counts, and the count is scrambled. */
int rand_r(unsigned *seed) {
    uint32_t bits = ++*seed * 2654435761u;
    bits = (bits ^ bits >> 15) * 2246822519u;
    return (int)((bits ^ bits >> 13) & RAND_MAX);
}
