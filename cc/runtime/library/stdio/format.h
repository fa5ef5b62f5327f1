/* The state of one call of `printf`, shared with the code that prints floats. */
#ifndef STDIO_FORMAT_H
#define STDIO_FORMAT_H

#include <stdarg.h>
#include "stdio/stream.h"

enum { LEFT = 1, ZEROS = 2, ALTERNATE = 4, PLUS = 8, SPACE = 16 };

typedef struct {
    FILE *stream;
    const char *format;
    va_list first_argument;
    unsigned long count;
    bool failed;
    /* The conversion in hand. A precision that is not given is negative. */
    unsigned flags;
    int width, precision;
    char letter;
} Printer;

/* With `wide`, widths and precisions of text count characters, not bytes. */
int __z_format(FILE *, const char *format, va_list, bool wide);

void __z_print(Printer *, const char *text, size_t size);
void __z_print_repeated(Printer *, char, int count);

/* Starts a field that will hold `prefix` and `size` more bytes. Gives the spaces that are due after them. */
int __z_begin_field(Printer *, const char *prefix, size_t prefix_size, long size);

/* The sign that the flags call for, or 0. */
static inline char sign_for(const Printer *printer, bool negative) {
    return negative ? '-' : printer->flags & PLUS ? '+' : printer->flags & SPACE ? ' ' : 0;
}

#endif
