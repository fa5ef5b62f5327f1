/* The length of a string. It reads whole aligned words, which cannot cross the end of a region. */
#include <string.h>
#include "string/word.h"

size_t strlen(const char *text) {
    const char *at = text;
    if (WORD > 2) {
        for (; !is_aligned(at); at++)
            if (!*at) return (size_t)(at - text);
        /* Only a zero byte can both borrow and have its top bit clear. */
        for (Word word; word = *(const Word *)at, !((word - ONES) & ~word & ONES << 7);) at += WORD;
    }
    while (*at) at++;
    return (size_t)(at - text);
}
