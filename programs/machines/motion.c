/* Finds how far a picture has scrolled, as a video encoder would. It prints the same on z32 and on video.toml,
   whose `sad` instruction does the inner loop's work. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { WORDS = 16, ROWS = 96, WINDOW = 32, SCROLL = 21 };
static uint32_t before[ROWS * WORDS], after[WINDOW * WORDS];

static uint32_t add_differences(uint32_t sum, uint32_t a, uint32_t b) {
#ifdef __Z_HAS_SAD
    return __builtin_z_sad(sum, a, b);
#else
    for (int shift = 0; shift < 32; shift += 8) sum += abs((int)(a >> shift & 255) - (int)(b >> shift & 255));
    return sum;
#endif
}

int main(void) {
    for (uint32_t i = 0; i < ROWS * WORDS; i++) before[i] = i * i * 2654435761u;
    for (int i = 0; i < WINDOW * WORDS; i++) after[i] = before[SCROLL * WORDS + i] ^ 0x00010001;

    /* The cost goes above the row, so that one minimum keeps both. */
    uint32_t best = UINT32_MAX;
    for (int row = 0; row <= ROWS - WINDOW; row++) {
        uint32_t cost = 0;
        for (int i = 0; i < WINDOW * WORDS; i++) cost = add_differences(cost, before[row * WORDS + i], after[i]);
        uint32_t candidate = cost << 8 | row;
        best = candidate < best ? candidate : best;
    }
    printf("scrolled by %d rows, at a cost of %ld\n", (int)(best & 255), (long)(best >> 8));
    return 0;
}
