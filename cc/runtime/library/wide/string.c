/* C's functions on wide strings. */
#include <string.h>
#include <wchar.h>

typedef wchar_t Character, Ordered, Wanted;
#define STR(name) wcs##name
#define MEM(name) wmem##name
#define TOKENISE wcstok
#include "string/text.h"

size_t wcslen(const wchar_t *text) { return (size_t)(wcschr(text, 0) - text); }

wchar_t *wmemcpy(wchar_t *restrict to, const wchar_t *restrict from, size_t count) {
    return memcpy(to, from, count * sizeof *to);
}

wchar_t *wmemmove(wchar_t *to, const wchar_t *from, size_t count) { return memmove(to, from, count * sizeof *to); }

wchar_t *wmemset(wchar_t *block, wchar_t value, size_t count) {
    for (size_t i = 0; i < count; i++) block[i] = value;
    return block;
}

int wmemcmp(const wchar_t *a, const wchar_t *b, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (a[i] != b[i]) return order(a[i], b[i]);
    return 0;
}

wchar_t *wmemchr(const wchar_t *block, wchar_t wanted, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (block[i] == wanted) return (wchar_t *)block + i;
    return NULL;
}
