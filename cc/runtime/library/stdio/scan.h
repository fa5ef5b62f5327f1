/* Formatted input, from a stream or a string. */
#ifndef STDIO_SCAN_H
#define STDIO_SCAN_H

#include "stdio/stream.h"

/* Reads `text` if `stream` is null. With `wide`, widths of text and `%n` count characters, not bytes. */
int __z_scan(FILE *stream, const char *text, const char *format, va_list, bool wide);

#endif
