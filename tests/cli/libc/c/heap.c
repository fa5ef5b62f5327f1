#include <stdint.h>
#include "check.h"

enum { SLOTS = 40, ITEMS = 300 };

static int compare(const void *a, const void *b) { return *(const short *)a - *(const short *)b; }

/* Blocks keep their contents, so none overlaps another or the allocator's own data. */
static void churn(void) {
    unsigned char *blocks[SLOTS] = {0};
    size_t sizes[SLOTS] = {0};
    for (int step = 0; step < 1500; step++) {
        int slot = rand() % SLOTS, action = rand() % 4;
        size_t size = 1 + rand() % (rand() % 3 ? 40 : 900), kept = action == 0 ? sizes[slot] : 0;
        for (size_t i = 0; i < sizes[slot]; i += 1 + i / 4)
            CHECK(blocks[slot][i] == slot && blocks[slot][sizes[slot] - 1 - i] == slot);
        if (action != 0) free(blocks[slot]);
        blocks[slot] = action == 0 ? realloc(blocks[slot], size) : action == 1 ? aligned_alloc(64, size) : malloc(size);
        CHECK((uintptr_t)blocks[slot] % (action == 1 ? 64 : _Alignof(long long)) == 0);
        if (size > kept) memset(blocks[slot] + kept, slot, size - kept);
        sizes[slot] = size;
    }
    for (int slot = 0; slot < SLOTS; slot++) free(blocks[slot]);
}

static void sort(int kind) {
    static short items[ITEMS];
    long sum = 0;
    for (int i = 0; i < ITEMS; i++) sum += items[i] = kind == 0 ? rand() % 999 : kind == 1 ? ITEMS - i : i % (kind - 1);
    qsort(items, ITEMS, sizeof *items, compare);
    for (int i = 0; i < ITEMS; sum -= items[i++]) {
        CHECK(i == 0 || items[i - 1] <= items[i]);
        CHECK(*(short *)bsearch(&items[i], items, ITEMS, sizeof *items, compare) == items[i]);
    }
    CHECK(sum == 0 && !bsearch(&(short){-1}, items, ITEMS, sizeof *items, compare));
}

int main(void) {
    churn();
    for (int kind = 0; kind < 5; kind++) sort(kind);
    srand48(1);
    CHECK(lrand48() == 89400484 && mrand48() == 1952030186 && drand48() == 0x1.ab6d29945446p-1);
    volatile size_t half = SIZE_MAX / 2 + 1;
    void *volatile refused;
    SETS(ENOMEM, !(refused = calloc(half, 2)));
    CHECK(!(refused = malloc(half + (half - 1))));
    long *zeros = calloc(9, sizeof *zeros);
    CHECK(zeros[0] == 0 && zeros[8] == 0);
    return failures;
}
