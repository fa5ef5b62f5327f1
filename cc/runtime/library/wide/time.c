/* Dates as wide text. */
#include <stdint.h>
#include <time.h>
#include <wchar.h>
#include "wide/formats.h"

size_t wcsftime(wchar_t *restrict text, size_t room, const wchar_t *restrict wide_format,
                const struct tm *restrict date) {
    /* UTF-8 takes no more bytes than wide characters do. */
    size_t size = room < SIZE_MAX / sizeof *text ? room * sizeof *text : SIZE_MAX;
    char *format = to_utf8(wide_format), *bytes = malloc(size);
    size_t count = format && bytes && strftime(bytes, size, format, date) ? mbstowcs(text, bytes, room) : 0;
    if (count == 0 && room > 0) *text = 0;
    free(format);
    free(bytes);
    return count < room ? count : 0;
}
