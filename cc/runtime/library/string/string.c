/* C's functions on byte strings. */
#include <string.h>

typedef char Character;
typedef unsigned char Ordered;
typedef int Wanted;
#define STR(name) str##name
#define MEM(name) mem##name
#define TOKENISE strtok_r
#include "string/text.h"

char *strtok(char *restrict text, const char *restrict separators) {
    static char *rest;
    return strtok_r(text, separators, &rest);
}

void *memchr(const void *block, int wanted, size_t size) {
    const unsigned char *at = block;
    if (size == 0) return NULL;
    for (unsigned char here = *at; here != (unsigned char)wanted; here = *++at)
        if (--size == 0) return NULL;
    return (void *)at;
}
