/* What the conversions of `printf` and `scanf` share: their length modifiers. */
#ifndef STDIO_CONVERSION_H
#define STDIO_CONVERSION_H

#include <stddef.h>

typedef enum { AS_CHAR, AS_SHORT, AS_INT, AS_LONG, AS_LONG_LONG } Length;

static inline Length parse_length(const char **format) {
    const char *at = *format;
    Length length;
    switch (*at++) {
    case 'h': length = *at == 'h' ? (at++, AS_CHAR) : AS_SHORT; break;
    case 'l': length = *at == 'l' ? (at++, AS_LONG_LONG) : AS_LONG; break;
    case 'j': case 'L': case 'q': length = AS_LONG_LONG; break;
    case 'z': length = sizeof(size_t) == sizeof(short) ? AS_SHORT : AS_INT; break;
    case 't': length = sizeof(ptrdiff_t) == sizeof(short) ? AS_SHORT : AS_INT; break;
    default: return AS_INT;
    }
    *format = at;
    return length;
}

static inline void store_integer(void *target, Length length, long long value) {
    switch (length) {
    case AS_CHAR: *(signed char *)target = (signed char)value; break;
    case AS_SHORT: *(short *)target = (short)value; break;
    case AS_INT: *(int *)target = (int)value; break;
    case AS_LONG: *(long *)target = (long)value; break;
    case AS_LONG_LONG: *(long long *)target = value; break;
    }
}

#endif
