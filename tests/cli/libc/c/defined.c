/* Idioms that look like overruns, stale pointers or broken promises, and are none. */
#include <setjmp.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

#define CONTAINER(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))

struct link { struct link *next; };
struct item { int first; char name[4]; struct link link; short counts[2]; int last; };
struct flexible { int length; char text[]; };
struct old_flexible { int length; char text[1]; };
struct sized_tail { int length; char text[4]; };

static void copy_bytes(void *to, const void *from, size_t size) {
    for (size_t i = 0; i < size; i++) ((unsigned char *)to)[i] = ((const unsigned char *)from)[i];
}

static void members(void) {
    struct item item = {1, "abc", {0}, {2, 3}, 4}, other;
    char *name = item.name;
    int *first = &item.first, *last = &item.last;
    void *opaque = item.counts;
    CHECK(CONTAINER(name, struct item, name)->last == 4);
    CHECK(CONTAINER(last, struct item, last)->first == 1);
    CHECK(CONTAINER(&item.link, struct item, link)->counts[1] == 3);
    CHECK(CONTAINER(opaque, struct item, counts)->name[2] == 'c');
    CHECK(((struct item *)first)->last == 4);
    copy_bytes(&other.first, &item.first, sizeof item);
    CHECK(other.last == 4);
    memset(&other.counts, 0, sizeof other - offsetof(struct item, counts));
    CHECK(other.last == 0 && other.first == 1);
    int sum = 0;
    for (short *count = item.counts; count != &item.counts[2]; count++) sum += *count;
    short *end = &item.counts[2];
    CHECK(sum == 5 && end[-1] == 3);

    struct item *block = malloc(sizeof *block);
    free(&block->first);
}

static void tails(void) {
    struct flexible *a = malloc(sizeof *a + 20);
    struct old_flexible *b = malloc(sizeof *b + 20);
    struct sized_tail *c = malloc(sizeof *c + 20);
    union { struct old_flexible head; char room[40]; } d;
    strcpy(a->text, "a long string");
    strcpy(b->text, a->text);
    strcpy(c->text, b->text);
    strcpy(d.head.text, c->text);
    CHECK(a->text[12] == 'g' && b->text[12] == 'g' && c->text[12] == 'g' && d.head.text[12] == 'g');
}

static void rows(int n) {
    int grid[3][2] = {{1, 2}, {3, 4}, {5, 6}}, varying[n][n], sum = 0;
    for (int *cell = &grid[0][0], i = 0; i < 6; i++) sum += cell[i] + ((int *)grid)[i];
    CHECK(sum == 42);
    memmove(grid[0], grid[1], 2 * sizeof grid[0]);
    CHECK(grid[1][1] == 6);
    for (int i = 0; i < n * n; i++) (&varying[0][0])[i] = i;
    CHECK(varying[n - 1][n - 1] == n * n - 1);
}

static jmp_buf landing;

static void lifetimes(int n) {
    int total = 0, *kept = NULL;
    for (int i = 0; i < n; i++) {
        int local = i, *pointer = &local;
        if (i == 1) continue;
        total += *pointer;
    }
    CHECK(total == 2);
    {
        int passes = 0;
    again:;
        int local = passes;
        if (kept) CHECK(*kept == 1);
        kept = &local;
        if (passes++ == 0) goto again;
    }
    for (int i = 0; i < 2; i++) {
        switch (i) {
            int skipped[2];
        default:
            kept = skipped;
            kept[1] = i;
            CHECK(skipped[1] == i);
        }
    }
    void *inside = &&label;
    goto *inside;
    {
        int entered;
    label:
        kept = &entered;
        *kept = 5;
        CHECK(entered == 5);
    }
    {
        volatile int outer[1] = {7};
        if (!setjmp(landing)) {
            int inner[1] = {1};
            longjmp(landing, inner[0]);
        }
        CHECK(outer[0] == 7);
    }
    kept = (int[]){8, 9};
    if (n) total = 0;
    CHECK(kept[1] == 9 && ({ struct item item = {.last = 6}; item; }).last == 6);
}

static void add(int *restrict to, const int *restrict a, const int *restrict b, int n) {
    for (int i = 0; i < n; i++) to[i] = a[i] + b[i];
}

__attribute__((const)) static int square(int x) {
    int scratch[1] = {x};
    return scratch[0] * x;
}

static void promises(void) {
    union { float real; uint32_t bits; } pun = {1.0f};
    uint32_t bits;
    memcpy(&bits, &pun.real, 4);
    CHECK(pun.bits == 0x3f800000 && bits == pun.bits);
    void *block = malloc(8);
    *(float *)block = 2;
    *(int32_t *)block = 3;
    CHECK(*(uint32_t *)block == 3 && *(unsigned char *)block == 3);
    int numbers[4] = {1, 2};
    add(numbers + 2, numbers, numbers, 2);
    add(numbers, numbers + 2, numbers + 2, 2);
    CHECK(square(numbers[1]) == 64);
}

static void conversions(void) {
    volatile double high = 255.9, low = -0.9, least = -2147483648.9;
    CHECK((unsigned char)high == 255 && (unsigned)low == 0 && (int32_t)least == INT32_MIN);
    CHECK((signed char)(int)high == -1);
}

int main(void) {
    members();
    tails();
    rows(3);
    lifetimes(3);
    promises();
    conversions();
    return failures;
}
