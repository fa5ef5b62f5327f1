/* Filling blocks of bytes. */
#include <string.h>
#include "string/word.h"

void *memset(void *target, int value, size_t size) {
    unsigned char *to = target, byte = (unsigned char)value;
    if (size >= 2 * WORD) {
        for (; !is_aligned(to); size--) *to++ = byte;
        Word pattern = (Word)(byte | (unsigned)byte << 8), *words = (Word *)to;
        if (WORD > 2) pattern |= pattern << 4 * WORD;
        for (size_t groups = size / (8 * WORD); groups > 0; groups--, words += 8) {
            words[0] = pattern, words[1] = pattern, words[2] = pattern, words[3] = pattern;
            words[4] = pattern, words[5] = pattern, words[6] = pattern, words[7] = pattern;
        }
        for (size_t count = size / WORD % 8; count > 0; count--) *words++ = pattern;
        to = (unsigned char *)words;
        size %= WORD;
    }
    for (; size > 0; size--) *to++ = byte;
    return target;
}
