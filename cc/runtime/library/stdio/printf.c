/* The ways into formatted output. */
#include <stdint.h>
#include "stdio/format.h"

int vfprintf(FILE *restrict stream, const char *restrict format, va_list arguments) {
    int count = __z_format(stream, format, arguments, false);
    return finish_output(stream) ? count : -1;
}

int vsnprintf(char *restrict text, size_t size, const char *restrict format, va_list arguments) {
    FILE stream;
    stream.flags = IN_MEMORY;
    stream.write_at = (unsigned char *)text;
    stream.room = size > 0 ? size - 1 : 0;
    int count = __z_format(&stream, format, arguments, false);
    if (size > 0) *stream.write_at = '\0';
    return count;
}

int vprintf(const char *restrict format, va_list arguments) { return vfprintf(stdout, format, arguments); }

int vsprintf(char *restrict text, const char *restrict format, va_list arguments) {
    return vsnprintf(text, SIZE_MAX, format, arguments);
}

int printf(const char *restrict format, ...) { RETURN_WITH_ARGUMENTS(format, vfprintf(stdout, format, arguments)); }

int fprintf(FILE *restrict stream, const char *restrict format, ...) {
    RETURN_WITH_ARGUMENTS(format, vfprintf(stream, format, arguments));
}

int sprintf(char *restrict text, const char *restrict format, ...) {
    RETURN_WITH_ARGUMENTS(format, vsnprintf(text, SIZE_MAX, format, arguments));
}

int snprintf(char *restrict text, size_t size, const char *restrict format, ...) {
    RETURN_WITH_ARGUMENTS(format, vsnprintf(text, size, format, arguments));
}
