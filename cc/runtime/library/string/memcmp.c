/* Comparing blocks of bytes. */
#include <string.h>
#include "string/word.h"

int memcmp(const void *first, const void *second, size_t size) {
    const unsigned char *a = first, *b = second;
    if (size >= 2 * WORD && is_aligned(a) && is_aligned(b))
        for (; size >= WORD && *(const Word *)a == *(const Word *)b; size -= WORD) a += WORD, b += WORD;
    for (; size > 0; size--, a++, b++)
        if (*a != *b) return *a - *b;
    return 0;
}
