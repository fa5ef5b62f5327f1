/* String functions from POSIX, BSD and GNU. */
#define _GNU_SOURCE
#include <ctype.h>
#include <stdint.h>
#include <string.h>

size_t strnlen(const char *text, size_t most) {
    const char *end = memchr(text, 0, most);
    return end ? (size_t)(end - text) : most;
}

char *stpcpy(char *restrict to, const char *restrict from) {
    while ((*to = *from++)) to++;
    return to;
}

char *stpncpy(char *restrict to, const char *restrict from, size_t size) {
    return strncpy(to, from, size) + strnlen(from, size);
}

void *mempcpy(void *restrict to, const void *restrict from, size_t size) {
    return (char *)memcpy(to, from, size) + size;
}

void *memccpy(void *restrict to, const void *restrict from, int last, size_t size) {
    const char *found = memchr(from, last, size);
    void *end = mempcpy(to, from, found ? (size_t)(found - (const char *)from + 1) : size);
    return found ? end : NULL;
}

void *memrchr(const void *block, int wanted, size_t size) {
    for (const unsigned char *bytes = block; size > 0; size--)
        if (bytes[size - 1] == (unsigned char)wanted) return (void *)(bytes + size - 1);
    return NULL;
}

void *memmem(const void *block, size_t size, const void *wanted, size_t wanted_size) {
    if (wanted_size == 0) return (void *)block;
    for (const char *at = block; size >= wanted_size; size--, at++)
        if (*at == *(const char *)wanted && memcmp(at, wanted, wanted_size) == 0) return (void *)at;
    return NULL;
}

char *strchrnul(const char *text, int wanted) {
    while (*text && *text != (char)wanted) text++;
    return (char *)text;
}

char *strsep(char **restrict rest, const char *restrict separators) {
    char *field = *rest;
    if (field && (*rest = strpbrk(field, separators))) *(*rest)++ = '\0';
    return field;
}

int strncasecmp(const char *a, const char *b, size_t most) {
    for (; most > 0; most--, a++, b++) {
        int difference = tolower((unsigned char)*a) - tolower((unsigned char)*b);
        if (difference || !*a) return difference;
    }
    return 0;
}

int strcasecmp(const char *a, const char *b) { return strncasecmp(a, b, SIZE_MAX); }

int bcmp(const void *a, const void *b, size_t size) { return memcmp(a, b, size); }

void bcopy(const void *from, void *to, size_t size) { memmove(to, from, size); }

void bzero(void *block, size_t size) { memset(block, 0, size); }
