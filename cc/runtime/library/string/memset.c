/* Filling blocks of bytes. Short runs and tails take a step for each bit of their size, with no loop. */
#include <string.h>
#include "string/word.h"

#define PUT_TWO(to, value) (to[0] = value, to[1] = value, to += 2)
#define PUT_FOUR(to, value) (to[0] = value, to[1] = value, to[2] = value, to[3] = value, to += 4)

void *memset(void *target, int value, size_t size) {
    unsigned char *to = target, byte = (unsigned char)value;
    if (size >= 8) {
        for (; __builtin_expect(!is_aligned(to), 0); size--) *to++ = byte;
        Word pattern = (Word)(byte | (unsigned)byte << 8), *words = (Word *)to;
        if (WORD > 2) pattern |= pattern << 4 * WORD;
        for (Word *end = words + size / (16 * WORD) * 16; words != end;) {
            PUT_FOUR(words, pattern), PUT_FOUR(words, pattern);
            PUT_FOUR(words, pattern), PUT_FOUR(words, pattern);
        }
        if (size & 8 * WORD) PUT_FOUR(words, pattern), PUT_FOUR(words, pattern);
        if (size & 4 * WORD) PUT_FOUR(words, pattern);
        if (size & 2 * WORD) PUT_TWO(words, pattern);
        if (size & WORD) *words++ = pattern;
        to = (unsigned char *)words;
        size %= WORD;
        if (size == 0) return target;
    } else if (size & 4) {
        PUT_FOUR(to, byte);
    }
    if (size & 2) PUT_TWO(to, byte);
    if (size & 1) *to = byte;
    return target;
}

/* What the compiler calls in place of a loop, which may itself be part of a program's own memset. */
void *__z_memset(void *, int, size_t) __attribute__((alias("memset")));
