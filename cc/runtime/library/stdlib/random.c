/* Pseudo-random numbers: the high half of a 64-bit linear congruential generator, with Knuth's multiplier. */
#include <stdint.h>
#include <stdlib.h>

static uint64_t state = 1;

static uint32_t next(void) {
    state = state * 6364136223846793005ULL + 1;
    return (uint32_t)(state >> 32);
}

int rand(void) { return (int)(next() & RAND_MAX); }

long random(void) { return (long)(next() & 0x7fffffff); }

void srand(unsigned seed) { state = seed; }

void srandom(unsigned seed) { state = seed; }
