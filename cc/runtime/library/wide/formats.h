/* Wide formats become UTF-8 for the narrow functions to read. */
#ifndef WIDE_FORMATS_H
#define WIDE_FORMATS_H

#include <stdlib.h>

/* A copy on the heap, or null. */
static inline char *to_utf8(const wchar_t *text) {
    size_t size = wcstombs(NULL, text, 0);
    char *bytes = size == (size_t)-1 ? NULL : malloc(size + 1);
    if (bytes) wcstombs(bytes, text, size + 1);
    return bytes;
}

#endif
