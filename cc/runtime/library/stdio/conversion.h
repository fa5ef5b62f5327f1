/* What the conversions of `printf` and `scanf` share: their numbers and length modifiers. */
#ifndef STDIO_CONVERSION_H
#define STDIO_CONVERSION_H

#include <limits.h>
#include <stddef.h>

typedef enum { AS_CHAR, AS_SHORT, AS_INT, AS_LONG, AS_LONG_LONG } Length;

/* One that does not fit is as large as can be. */
static inline int parse_number(const char **format) {
    int number = 0;
    for (unsigned digit; (digit = (unsigned)(**format - '0')) < 10; ++*format)
        number = number > (INT_MAX - 9) / 10 ? INT_MAX : number * 10 + (int)digit;
    return number;
}

/* POSIX's `N$`, which names an argument. Gives 0 if there is none. */
static inline int parse_position(const char **format) {
    const char *at = *format;
    int position = parse_number(&at);
    if (*at != '$') return 0;
    *format = at + 1;
    return position;
}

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
