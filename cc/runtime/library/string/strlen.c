/* The length of a string. It reads whole aligned words, which cannot cross the end of a region. */
#include <string.h>
#include "string/word.h"

/* The top bit of the lowest zero byte, and perhaps of higher bytes: only zero both borrows and lacks that bit. */
static inline Word zero_marks(Word word) { return (word - ONES) & ~word & ONES << 7; }

size_t strlen(const char *text) {
    if (WORD == 2) {
        const char *at = text;
        if (*at)
            while (*++at && *++at) continue;
        return (size_t)(at - text);
    }
    const Word *at = (const Word *)(text - misalignment(text));
    /* The bytes before the string are made not to count. */
    Word marks = zero_marks(*at | (((Word)1 << 8 * misalignment(text)) - 1));
    while (!marks) marks = zero_marks(*++at);
    return (size_t)((const char *)at - text) + (31u - __builtin_clzl(marks & -marks)) / 8;
}
