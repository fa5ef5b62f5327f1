/* UTF-8, the multibyte encoding. */
#ifndef WIDE_UTF8_H
#define WIDE_UTF8_H

#include <stddef.h>
#include <stdint.h>

/* Writes up to four bytes and gives their number, or gives 0 and sets `errno` if there is no such character. */
size_t __z_encode_utf8(char *bytes, uint32_t character);

/* The length of the sequence that starts with this byte. */
static inline size_t utf8_length(unsigned char first) {
    return first < 0xc0 ? 1 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
}

/* The characters in UTF-8 text. */
static inline size_t count_characters(const void *text, size_t size) {
    const unsigned char *bytes = text;
    size_t count = 0;
    for (size_t i = 0; i < size; i++) count += (bytes[i] & 0xc0) != 0x80;
    return count;
}

static inline int is_scalar_value(uint32_t character) { return character <= 0x10ffff && character >> 11 != 0x1b; }

#endif
