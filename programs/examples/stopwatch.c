/* Times two ways to count bits with the cycle counter. The difference of two reads is exact, and the same on
   every run. Try `--set penalty.taken_branch=6`. */
#include <stdint.h>
#include <stdio.h>
#include <zsim.h>

static int one_by_one(uint32_t bits) {
    int count = 0;
    for (; bits; bits >>= 1) count += bits & 1;
    return count;
}

static int in_parallel(uint32_t bits) {
    bits -= bits >> 1 & 0x55555555;
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
    return (int)(((bits + (bits >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24);
}

static void time_it(const char *name, int (*count_bits)(uint32_t)) {
    /* The work lies between two volatile accesses, so the compiler cannot move it out of the timed part. */
    volatile uint32_t input = 0xdeadbeef;
    unsigned long long start = zsim_cycles();
    volatile int count = count_bits(input);
    unsigned long long cycles = zsim_cycles() - start;
    printf("%s: %d bits in %llu cycles\n", name, count, cycles);
}

int main(void) {
    time_it("one by one", one_by_one);
    time_it("in parallel", in_parallel);
    return 0;
}
