/* Copying blocks of bytes. */
#include <string.h>
#include "string/word.h"

/* Below this many bytes, getting ready for words costs more than it saves. */
enum { FEW = 8 };

static inline void copy_bytes(unsigned char *to, const unsigned char *from, size_t size) {
    for (; size > 0; size--) *to++ = *from++;
}

static inline void copy_words(Word *to, const Word *from, size_t count) {
    for (size_t groups = count / 4; groups > 0; groups--, to += 4, from += 4) {
        Word a = from[0], b = from[1];
        to[0] = a, to[1] = b;
        a = from[2], b = from[3];
        to[2] = a, to[3] = b;
    }
    for (count %= 4; count > 0; count--) *to++ = *from++;
}

/* Each word stored is cut from two aligned words, each of which holds a byte of the source. */
static inline void copy_skewed_words(Word *to, const unsigned char *bytes, size_t count) {
    unsigned down = 8 * misalignment(bytes), up = 8 * WORD - down;
    const Word *from = (const Word *)(bytes - misalignment(bytes));
    for (unsigned low = *from++; count > 0; count--) {
        unsigned high = *from++;
        *to++ = (Word)(low >> down | high << up);
        low = high;
    }
}

static inline void *copy_upwards(void *target, const void *source, size_t size) {
    unsigned char *to = target;
    const unsigned char *from = source;
    if (size >= FEW) {
        for (; !is_aligned(to); size--) *to++ = *from++;
        if (is_aligned(from)) copy_words((Word *)to, (const Word *)from, size / WORD);
        else copy_skewed_words((Word *)to, from, size / WORD);
        to += size & -WORD;
        from += size & -WORD;
        size %= WORD;
    }
    copy_bytes(to, from, size);
    return target;
}

void *memcpy(void *target, const void *source, size_t size) { return copy_upwards(target, source, size); }

void *memmove(void *target, const void *source, size_t size) {
    if ((uintptr_t)((uintptr_t)target - (uintptr_t)source) >= size) return copy_upwards(target, source, size);
    unsigned char *to = (unsigned char *)target + size;
    const unsigned char *from = (const unsigned char *)source + size;
    if (size >= FEW && misalignment(to) == misalignment(from)) {
        for (; !is_aligned(to); size--) *--to = *--from;
        for (; size >= WORD; size -= WORD) *(Word *)(to -= WORD) = *(const Word *)(from -= WORD);
    }
    for (; size > 0; size--) *--to = *--from;
    return target;
}
