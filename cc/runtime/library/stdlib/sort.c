/* Sorting and searching. Quicksort gives way to heapsort when its pivots are poor, so no input takes
   more than n log n steps, and to insertion for short runs. */
#include <stdlib.h>
#include "string/word.h"

enum { SHORT_RUN = 8 };

typedef struct {
    size_t size;
    int (*compare)(const void *, const void *);
    bool in_words;
} Items;

static inline void swap(const Items *items, char *a, char *b) {
    char *end = a + items->size;
    if (items->in_words) {
        do {
            Word held = *(Word *)a;
            *(Word *)a = *(Word *)b;
            *(Word *)b = held;
        } while (b += WORD, (a += WORD) != end);
    } else {
        do {
            char held = *a;
            *a = *b;
            *b = held;
        } while (b++, ++a != end);
    }
}

static void insertion_sort(const Items *items, char *first, char *end) {
    size_t size = items->size;
    for (char *next = first + size; next < end; next += size)
        for (char *at = next; at != first && items->compare(at - size, at) > 0; at -= size) swap(items, at - size, at);
}

static void sift_down(const Items *items, char *first, size_t root, size_t count) {
    size_t size = items->size;
    while (root < count / 2) {
        size_t child = 2 * root + 1;
        char *larger = first + child * size;
        if (child + 1 < count && items->compare(larger, larger + size) < 0) child++, larger += size;
        if (items->compare(first + root * size, larger) >= 0) return;
        swap(items, first + root * size, larger);
        root = child;
    }
}

static void heap_sort(const Items *items, char *first, size_t count) {
    for (size_t root = count / 2; root > 0; root--) sift_down(items, first, root - 1, count);
    while (--count > 0) {
        swap(items, first, first + count * items->size);
        sift_down(items, first, 0, count);
    }
}

/* Splits around the median of three items, and gives its place. It stays in bounds whatever `compare` says. */
static char *partition(const Items *items, char *first, size_t count) {
    size_t size = items->size;
    int (*compare)(const void *, const void *) = items->compare;
    char *low = first + size, *middle = first + count / 2 * size, *high = first + (count - 1) * size;
    if (compare(low, middle) > 0) swap(items, low, middle);
    if (compare(middle, high) > 0) {
        swap(items, middle, high);
        if (compare(low, middle) > 0) swap(items, low, middle);
    }
    swap(items, first, middle);
    for (;;) {
        do low += size;
        while (low < high && compare(low, first) < 0);
        do high -= size;
        while (high >= low && compare(high, first) > 0);
        if (low >= high) break;
        swap(items, low, high);
    }
    swap(items, first, high);
    return high;
}

static void sort(const Items *items, char *first, size_t count, int splits_left) {
    for (; count > SHORT_RUN; splits_left--) {
        if (splits_left == 0) {
            heap_sort(items, first, count);
            return;
        }
        char *pivot = partition(items, first, count);
        size_t below = (size_t)(pivot - first) / items->size, above = count - below - 1;
        /* Recursion takes the smaller side, which bounds its depth. */
        if (below < above) {
            sort(items, first, below, splits_left - 1);
            first = pivot + items->size;
            count = above;
        } else {
            sort(items, pivot + items->size, above, splits_left - 1);
            count = below;
        }
    }
    if (count > 1) insertion_sort(items, first, first + count * items->size);
}

void qsort(void *first, size_t count, size_t size, int (*compare)(const void *, const void *)) {
    Items items = {size, compare, is_aligned(first) && size % WORD == 0};
    if (count > 1 && size > 0) sort(&items, first, count, 2 * (32 - __builtin_clzl(count)));
}

void *bsearch(const void *key, const void *first, size_t count, size_t size,
              int (*compare)(const void *, const void *)) {
    while (count > 0) {
        const char *middle = (const char *)first + count / 2 * size;
        int order = compare(key, middle);
        if (order == 0) return (void *)middle;
        if (order > 0) first = middle + size, count--;
        count /= 2;
    }
    return NULL;
}
