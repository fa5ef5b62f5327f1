/* Copying blocks of bytes. Short runs and tails take a step for each bit of their size, with no loop. */
#include <string.h>
#include "string/word.h"

/* Below this many bytes, getting ready for words costs more than it saves. */
enum { FEW = 8 };

/* Two at a time, so that neither store waits for its load. */
#define COPY_TWO(type)                                                                    \
    do {                                                                                  \
        type first = ((const type *)from)[0], second = ((const type *)from)[1];           \
        ((type *)to)[0] = first, ((type *)to)[1] = second;                                \
        to += 2 * sizeof(type), from += 2 * sizeof(type);                                 \
    } while (0)

/* Copies `size % FEW` bytes. */
static inline __attribute__((always_inline)) void copy_few(char *to, const char *from, size_t size) {
    if (size & 4) {
        COPY_TWO(char);
        COPY_TWO(char);
    }
    if (size & 2) COPY_TWO(char);
    if (size & 1) *to = *from;
}

/* For an aligned target and a source that is not. Each word stored is cut from two aligned words, each of
   which holds a byte of the source. */
__attribute__((noinline)) static void *copy_askew(char *to, const char *from, size_t size, void *target) {
    unsigned down = 8 * misalignment(from), up = 8 * WORD - down;
    const Word *words = (const Word *)(from - misalignment(from));
    unsigned low = *words;
    for (const Word *last = words + size / (2 * WORD) * 2; words != last; to += 2 * WORD) {
        unsigned middle = *++words, high = *++words;
        ((Word *)to)[0] = (Word)(low >> down | middle << up);
        ((Word *)to)[1] = (Word)(middle >> down | high << up);
        low = high;
    }
    copy_few(to, (const char *)words + down / 8, size % (2 * WORD));
    return target;
}

static void *copy_upwards(void *target, const void *source, size_t size) {
    char *to = target;
    const char *from = source;
    if (size >= FEW) {
        if (__builtin_expect(((uintptr_t)to | (uintptr_t)from) % WORD != 0, 0)) {
            for (; !is_aligned(to); size--) *to++ = *from++;
            if (!is_aligned(from)) return copy_askew(to, from, size, target);
        }
        for (const char *end = from + (size & -(8 * WORD)); from != end;) {
            COPY_TWO(Word);
            COPY_TWO(Word);
            COPY_TWO(Word);
            COPY_TWO(Word);
        }
        if (size & 4 * WORD) {
            COPY_TWO(Word);
            COPY_TWO(Word);
        }
        if (size & 2 * WORD) COPY_TWO(Word);
        if (size % (2 * WORD) == 0) return target;
        if (size & WORD) *(Word *)to = *(const Word *)from, to += WORD, from += WORD;
        size %= WORD;
    }
    copy_few(to, from, size);
    return target;
}

void *memcpy(void *, const void *, size_t) __attribute__((alias("copy_upwards")));

/* What the compiler calls in place of a loop, which may itself be part of a program's own memcpy. */
void *__z_memcpy(void *, const void *, size_t) __attribute__((alias("copy_upwards")));

void *memmove(void *target, const void *source, size_t size) {
    if ((uintptr_t)((uintptr_t)target - (uintptr_t)source) >= size) return copy_upwards(target, source, size);
    char *to = (char *)target + size;
    const char *from = (const char *)source + size;
    if (((uintptr_t)to | (uintptr_t)from | size) % WORD == 0) {
        do *(Word *)(to -= WORD) = *(const Word *)(from -= WORD);
        while (from != source);
        return target;
    }
    if (size & 1) *--to = *--from;
    while (from != source) {
        char last = *--from, before = *--from;
        *--to = last, *--to = before;
    }
    return target;
}
