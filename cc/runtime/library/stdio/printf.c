/* The ways into formatted output. */
#include <stdint.h>
#include "stdio/format.h"

#ifdef __Z_INTERRUPT_LINES
/* A handler or another task may print at any moment, so each call has a buffer of its own. */
static int print_to_console(FILE *console, const char *format, va_list arguments) {
    unsigned char buffer[64];
    FILE stream = {
        .room = sizeof buffer,
        .write_at = buffer,
        .flush_up_to = UNBUFFERED,
        .buffer = buffer,
        .capacity = sizeof buffer,
        .file = console->file,
        .flags = console->flags & (WRITABLE | CONSOLE),
    };
    int count = __z_format(&stream, format, arguments, false);
    bool drained = __z_drain(&stream);
    console->flags |= stream.flags;
    return drained ? count : -1;
}
#endif

int vfprintf(FILE *restrict stream, const char *restrict format, va_list arguments) {
#ifdef __Z_INTERRUPT_LINES
    if (stream->flags & CONSOLE) return print_to_console(stream, format, arguments);
#endif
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
