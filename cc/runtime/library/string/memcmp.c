/* Comparing blocks of bytes. */
#include <string.h>
#include "string/word.h"

int memcmp(const void *first, const void *second, size_t size) {
    const unsigned char *a = first, *b = second, *end = a + size;
    if (size >= 2 * WORD && ((uintptr_t)a | (uintptr_t)b) % WORD == 0) {
        const unsigned char *last = a + (size & -WORD);
        while (*(const Word *)a == *(const Word *)b && (b += WORD, a += WORD) != last) continue;
    }
    for (; a != end; a++, b++)
        if (*a != *b) return *a - *b;
    return 0;
}
