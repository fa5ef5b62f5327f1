/* Formatted wide output. */
#include <wchar.h>
#include "stdio/format.h"
#include "wide/formats.h"
#include "wide/utf8.h"

/* The compiler does not look for `%m` in wide formats. */
const char *__z_last_error(void);
__attribute__((used)) static const char *(*const error_printer)(void) = __z_last_error;

static int format_into(char *bytes, size_t room, const char *format, va_list arguments) {
    FILE stream = {.flags = IN_MEMORY, .buffer = (unsigned char *)bytes, .room = room};
    stream.write_at = stream.buffer;
    va_list copy;
    va_copy(copy, arguments);
    int size = __z_format(&stream, format, copy, true);
    va_end(copy);
    return size;
}

/* The output as UTF-8 on the heap, or null. */
static char *format_to_heap(const wchar_t *wide_format, va_list arguments, size_t *size) {
    char *format = to_utf8(wide_format);
    int needed = format ? format_into(NULL, 0, format, arguments) : -1;
    char *bytes = needed < 0 ? NULL : malloc((size_t)needed + 1);
    if (bytes) format_into(bytes, *size = (size_t)needed, format, arguments);
    free(format);
    return bytes;
}

int vfwprintf(FILE *restrict stream, const wchar_t *restrict format, va_list arguments) {
    size_t size;
    char *bytes = format_to_heap(format, arguments, &size);
    fwide(stream, 1);
    int count = bytes && fwrite(bytes, 1, size, stream) == size ? (int)count_characters(bytes, size) : -1;
    free(bytes);
    return count;
}

int vswprintf(wchar_t *restrict text, size_t room, const wchar_t *restrict format, va_list arguments) {
    size_t size, count = 0, at = 0;
    char *bytes = room > 0 ? format_to_heap(format, arguments, &size) : NULL;
    if (!bytes) return -1;
    for (int used; at < size && count + 1 < room && (used = mbtowc(text + count, bytes + at, size - at)) >= 0; count++)
        at += used ? (size_t)used : 1;
    text[count] = 0;
    free(bytes);
    return at == size ? (int)count : -1;
}

int vwprintf(const wchar_t *restrict format, va_list arguments) { return vfwprintf(stdout, format, arguments); }

int wprintf(const wchar_t *restrict format, ...) { RETURN_WITH_ARGUMENTS(format, vwprintf(format, arguments)); }

int fwprintf(FILE *restrict stream, const wchar_t *restrict format, ...) {
    RETURN_WITH_ARGUMENTS(format, vfwprintf(stream, format, arguments));
}

int swprintf(wchar_t *restrict text, size_t room, const wchar_t *restrict format, ...) {
    RETURN_WITH_ARGUMENTS(format, vswprintf(text, room, format, arguments));
}
